from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson
from grainkg.cli.output import print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError, errors_about


def materials(
    source: Annotated[
        str | None, typer.Argument(metavar="[FILE|NAME]", help="A material to show whole, with its sources.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Write it to a new file, to edit.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the library's materials for `simulate`, or show one."""
    from grainkg_kg._runtime.files import write_text
    from grainkg_mechanics.materials.toml_files import LIBRARY, to_toml

    if source:
        material = grainkg.read_material(source)
        if out:
            if out.exists() or out.suffix.lower() != ".toml":
                raise GrainKGError(f"{out} is there already, or does not end in .toml. Name a new file")
            with errors_about(out):
                write_text(out, to_toml(material.with_changes(name=out.stem)))
        if as_json:
            print_json(material.model_dump())
        else:
            print_line(f"Wrote {out}." if out else to_toml(material))
        return
    if out:
        raise GrainKGError("--out writes one material. Name it")
    library = [grainkg.read_material(name) for name in LIBRARY]
    if as_json:
        print_json([material.model_dump() for material in library])
        return
    rows = []
    for material in library:
        for name, family in material.families.items():
            plausible = " to ".join(f"{end:g}" for end in family.crss_range_MPa or ())
            rows.append(
                {"material": material.name, "family": name, "crss_MPa": family.crss_MPa, "plausible": plausible}
            )
    print_table(rows)
