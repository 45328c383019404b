import math
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath, Subset
from grainkg.cli.output import SIMULATED, print_join, print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError

_DESCRIPTORS = {
    "diameter_area_weighted_um": "size (µm)",
    "texture_max_mrd_10deg": "texture (mrd)",
    "basal_tilt_mean_deg": "basal tilt (°)",
    "twin_boundary_share": "twin boundaries",
    "recrystallised_share": "recrystallised",
    "kam_mean_deg": "KAM (°)",
}

Row = dict[Any, Any]


def conditions(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the tables to this folder, as CSV.")] = None,
    subset: Subset = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Show the results for each condition.

    These are the grain size and texture of its maps' pooled grains, the mean of each of its tests, and the Hall-Petch
    line of its alloy.
    """
    opened = grainkg.Study(study)
    rows: list[Row] = [row | {"simulated": opened.simulated} for row in opened.conditions(subset).to_dict("records")]
    if not rows:
        raise GrainKGError("the study has no conditions yet. A sheet gives them: `grainkg ingest --sheet FILE`")
    if out:
        opened.export_conditions(out, subset=subset)
    if as_json:
        print_json(rows)
        return
    if subset:
        print_line(f"Only the grains in the subset {subset!r} count.")
    _print_microstructures(rows)
    _print_tests(rows)
    _print_lines(opened.hall_petch(subset).to_dict("records"))
    print_line()
    for row in rows:
        for name, comparison in row["disagreeing"].items():
            print_line(f"Warning: {name} disagrees with the other maps of {row['condition']}: it has {comparison}.")
    print_join({}, [], opened.status()["samples_without_row"])
    if opened.simulated:
        print_line(SIMULATED)
    print_line(f"The tables are in {out}." if out else "For all the descriptors and each single value, give --out DIR.")


def _print_microstructures(rows: list[Row]) -> None:
    names = {name: heading for name, heading in _DESCRIPTORS.items() if any(_is_known(row.get(name)) for row in rows)}
    if names:
        print_line("The grains of each condition's maps, pooled, with 95% intervals over the maps")
        cells = [row | {name: _with_interval(row, name) for name in names} for row in rows]
        print_table(cells, {"condition": "condition", "samples": "maps", "grains": "grains"} | names)


def _print_tests(rows: list[Row]) -> None:
    """Print a table for each property, with a column for each direction."""
    tables: dict[str, dict[tuple[str, str], Row]] = {}
    for row in rows:
        for result in row["measurements"]:
            keys = {"condition": row["condition"], "test": result["test"]}
            cells = tables.setdefault(result["property"], {}).setdefault((row["condition"], result["test"]), keys)
            cells[result["direction"] or "value"] = _format_mean(result)
    for name, table in tables.items():
        tests = {test for _, test in table}
        only_test = next(iter(tests)) if len(tests) == 1 else None
        print_line(f"\n{name}, {only_test}: mean ± SD (n)" if only_test else f"\n{name}: mean ± SD (n)")
        columns = dict.fromkeys(key for cells in table.values() for key in cells if key != "test" or len(tests) > 1)
        print_table([{key: cells.get(key) for key in columns} for cells in table.values()])


def _print_lines(lines: list[Row]) -> None:
    if not lines:
        return
    print_line("\nHall-Petch, σ0 + k/√d with d the area-weighted diameter in µm, with 95% intervals")
    cells = [line | {name: _with_interval(line, name) for name in ("sigma0", "k")} for line in lines]
    names = [
        name
        for name in ("alloy", "property", "direction", "test")
        if name == "property" or len({str(line[name]) for line in lines}) > 1
    ]
    print_table(cells, {name: name for name in (*names, "conditions")} | {"sigma0": "σ0", "k": "k"})
    if any(line["conditions"] == 2 for line in lines):
        print_line(
            "Two conditions always lie on a line, and it credits size with all that differs between them, texture too."
        )


def _format_mean(result: Row) -> str:
    excluded = f", {result['excluded']} excluded" if result["excluded"] else ""
    if not result["n"]:
        return excluded.lstrip(", ")
    scatter = ""
    if (sd := result["sd"]) is not None:
        scatter = f" ± {sd:.2g}" if sd < 100 else f" ± {sd:.0f}"
    return f"{result['mean']:.4g}{scatter} ({result['n']}{excluded})"


def _is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def _with_interval(row: Row, name: str) -> str | None:
    if not _is_known(row.get(name)):
        return None

    def show(number: float) -> str:
        if name.endswith("share"):
            return f"{number:.2f}"
        return f"{number:.3g}" if abs(number) < 999 else f"{number:.0f}"

    if isinstance(interval := row.get(f"{name}_ci95"), list):
        return f"{show(row[name])} ({show(interval[0])} to {show(interval[1])})"
    return show(row[name])
