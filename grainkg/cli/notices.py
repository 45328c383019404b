from pathlib import Path
from typing import Annotated, Literal

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import print_json, print_line
from grainkg_kg.errors import GrainKGError


def notices(
    action: Annotated[
        Literal["list", "accept", "reopen"], typer.Argument(help="Accept notices to hide them, or reopen them.")
    ] = "list",
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The ids that the list shows, or `all`.")
    ] = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """List what was left out, merged or assumed.

    Once you accept a notice, other commands stop warning of it. It stays in this list and in the report.
    """
    opened = grainkg.Study(study)
    if action != "list":
        if not ids:
            raise GrainKGError(f"name the notices to {action}, by the ids that `grainkg notices` lists, or give `all`")
        opened.accept(*ids, accepted=action == "accept")
    rows = opened.notices().to_dict("records")
    if as_json:
        print_json(rows)
        return
    for row in rows:
        print_line(f"{row['id']}  {'accepted' if row['accepted'] else 'open    '}  {row['text']}")
    if not rows:
        print_line("The study has no notices.")
