from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import SIMULATED, print_join, print_json, print_table, say
from grainkg_kg.errors import GrainKGError

_DESCRIPTORS = {
    "diameter_area_weighted_um": "size (µm)",
    "texture_max_mrd_10deg": "texture (mrd)",
    "basal_tilt_mean_deg": "basal tilt (°)",
    "twin_boundary_share": "twin boundaries",
    "recrystallised_share": "recrystallised",
}

Row = dict[Any, Any]


def conditions(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the tables here, as CSV.")] = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Show each condition's pooled microstructure, the mean of each test, and the Hall-Petch lines."""
    opened = grainkg.Study(study)
    rows: list[Row] = [row | {"simulated": opened.simulated} for row in opened.conditions().to_dict("records")]
    if not rows:
        raise GrainKGError("the study has no conditions yet. A sheet gives them: `grainkg ingest --sheet FILE`")
    if out:
        opened.export_conditions(out)
    if as_json:
        print_json(rows)
        return
    _print_microstructures(rows)
    _print_tests(rows)
    _print_lines(opened.hall_petch().to_dict("records"))
    say()
    for row in rows:
        for name, figure in row["disagreeing"].items():
            say(f"Warning: {name} disagrees with the other maps of {row['condition']}: it has {figure}.")
    print_join({}, [], opened.status()["samples_without_row"])
    if opened.simulated:
        say(SIMULATED)
    say(f"The tables are in {out}." if out else "For all the descriptors and each single value, give --out DIR.")


def _print_microstructures(rows: list[Row]) -> None:
    names = {name: words for name, words in _DESCRIPTORS.items() if any(_known(row.get(name)) for row in rows)}
    if names:
        say("The grains of each condition's maps, pooled, with 95% intervals over the maps")
        cells = [row | {name: _with_interval(row, name) for name in names} for row in rows]
        print_table(cells, {"condition": "condition", "samples": "maps", "grains": "grains"} | names)


def _print_tests(rows: list[Row]) -> None:
    """Print a table for each property, with a column for each direction."""
    tables: dict[str, dict[tuple[str, str], Row]] = {}
    for row in rows:
        for result in row["measurements"]:
            about = {"condition": row["condition"], "test": result["test"]}
            cells = tables.setdefault(result["property"], {}).setdefault((row["condition"], result["test"]), about)
            cells[result["direction"] or "value"] = _mean(result)
    for name, table in tables.items():
        tests = {test for _, test in table}
        say(f"\n{name}{''.join(f', {test}' for test in tests if test and len(tests) == 1)}: mean ± SD (n)")
        columns = dict.fromkeys(key for cells in table.values() for key in cells if key != "test" or len(tests) > 1)
        print_table([{key: cells.get(key) for key in columns} for cells in table.values()])


def _print_lines(lines: list[Row]) -> None:
    if not lines:
        return
    say("\nHall-Petch, σ0 + k/√d with d the area-weighted diameter in µm, with 95% intervals")
    cells = [line | {name: _with_interval(line, name) for name in ("sigma0", "k")} for line in lines]
    names = [
        name
        for name in ("alloy", "property", "direction", "test")
        if name == "property" or len({str(line[name]) for line in lines}) > 1
    ]
    print_table(cells, {name: name for name in (*names, "conditions")} | {"sigma0": "σ0", "k": "k"})
    if any(line["conditions"] == 2 for line in lines):
        say("Two conditions always lie on a line, and it credits size with all that differs between them, texture too.")


def _mean(result: Row) -> str:
    excluded = f", {result['excluded']} excluded" if result["excluded"] else ""
    if not result["n"]:
        return excluded.lstrip(", ")
    scatter = (
        f" ± {result['sd']:.2g}"
        if result["sd"] is not None and result["sd"] < 100
        else f" ± {result['sd']:.0f}"
        if result["sd"]
        else ""
    )
    return f"{result['mean']:.4g}{scatter} ({result['n']}{excluded})"


def _known(value: Any) -> bool:
    return value is not None and value == value


def _with_interval(row: Row, name: str) -> str | None:
    if not _known(value := row.get(name)):
        return None
    shown = (
        "{:.2f}".format
        if name.endswith("share")
        else lambda number: f"{number:.3g}" if abs(number) < 999 else f"{number:.0f}"
    )
    interval = row.get(f"{name}_ci95")
    return shown(value) + (f" ({shown(interval[0])} to {shown(interval[1])})" if isinstance(interval, list) else "")
