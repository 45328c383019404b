from pathlib import Path
from typing import Annotated

import typer

from grainkg.cli.options import AsJson
from grainkg.cli.output import print_json, print_line


def template(
    file: Annotated[Path, typer.Argument(metavar="FILE.csv", help="The file to write.")], as_json: AsJson = False
) -> None:
    """Write an empty sheet for a formability study."""
    from grainkg.demo.formability import write_template

    write_template(file)
    if as_json:
        print_json({"file": str(file)})
    else:
        print_line(f"Wrote {file}. Fill in a row for each test, with Bal. under Mg. Add or delete columns as you need.")
