from pathlib import Path

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import ACCEPTING, print_fields, print_join, print_json, say


def status(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Show what the study holds."""
    held = grainkg.Study(study).status()
    if as_json:
        print_json(held)
        return
    fields = {
        key: held[key]
        for key in ("study", "graph", "samples", "grains", "pairs", "conditions", "measurements", "models")
    }
    print_fields(fields | ({"data": "simulated"} if held["simulated"] else {}))
    for sheet in held["sheets"]:
        say(f"Sheet: {sheet}")
    print_join(held["columns"], held["rows_without_sample"], held["samples_without_row"])
    for warning in held["warnings"]:
        say(f"Warning: {warning}")
    if held["notices"]:
        say(ACCEPTING)
