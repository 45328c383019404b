from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, PhaseName, StudyPath
from grainkg.cli.output import SIMULATED, print_json, print_line, print_table

_HEADINGS = {
    "sample": "sample",
    "condition": "condition",
    "distance": "distance",
    "texture_distance": "in texture",
    "size_distance": "in size",
    "boundaries_distance": "in boundaries",
}


def similar(
    like: Annotated[str, typer.Argument(metavar="MAP|SAMPLE", help="A map's file, or a sample of the study.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many samples to list.")] = 10,
    phase: PhaseName = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """List the stored samples that are most like a map.

    They are compared by texture, grain size and boundaries, and shown with their processing and tests.
    """
    opened = grainkg.Study(study)
    rows: list[dict[Any, Any]] = opened.similar(like, count, phase=phase).to_dict("records")
    if as_json:
        print_json([row | {"simulated": opened.simulated} for row in rows])
        return
    print_table([row | {key: f"{row[key]:.2f}" for key in _HEADINGS if "distance" in key} for row in rows], _HEADINGS)
    for name, row in {row["condition"]: row for row in rows if row["condition"]}.items():
        processing = ", ".join(
            f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in row["processing"].items()
        )
        print_line(f"\n{name}: {processing}" if processing else f"\n{name}")
        tests: dict[tuple[str, str], list[str]] = {}
        for result in row["measurements"]:
            value = f"{result['direction'] or ''} {result['mean']:.4g}".strip()
            tests.setdefault((result["property"], result["test"]), []).append(value)
        for (measured, test), values in tests.items():
            print_line(f"  {measured}: {', '.join(values)}" + (f" ({test})" if test else ""))
    print_line("\nA distance of 1 is a plain difference, such as grains that are half as large again.")
    if opened.simulated:
        print_line(SIMULATED)
