from pathlib import Path

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import HOW_TO_ACCEPT, print_fields, print_join, print_json, print_line


def status(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Show what the study holds, and its warnings."""
    contents = grainkg.Study(study).status()
    if as_json:
        print_json(contents)
        return
    keys = ("study", "graph", "samples", "grains", "pairs", "conditions", "measurements", "models")
    fields = {key: contents[key] for key in keys}
    if contents["simulated"]:
        fields["data"] = "simulated"
    print_fields(fields)
    for sheet in contents["sheets"]:
        print_line(f"Sheet: {sheet}")
    print_join(contents["columns"], contents["rows_without_sample"], contents["samples_without_row"])
    for warning in contents["warnings"]:
        print_line(f"Warning: {warning}")
    if contents["notices"]:
        print_line(HOW_TO_ACCEPT)
