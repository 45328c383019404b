from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli import map_options as of_maps
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import print_json, print_line


def crop(
    sample: Annotated[str, typer.Argument(metavar="SAMPLE", help="A sample of the study.")],
    to: Annotated[str | None, typer.Option(metavar="'X,Y X,Y…'", help=of_maps.CROP_HELP)] = None,
    mask: of_maps.Masks = None,
    undo: Annotated[bool, typer.Option("--undo", help="First go back to the whole map.")] = False,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Crop a sample's map, or mask parts of it, and find its grains again.

    The raw points are kept. With no option, it says what has been done to the map.
    """
    from grainkg_kg.ebsd.steps import describe_step

    opened = grainkg.Study(study)
    grains = (
        opened.crop(sample, to, masks=mask or (), undo=undo) if to or mask or undo else opened.microstructure(sample)
    )
    steps, count = list(map(describe_step, grains.steps)), len(grains.grain_columns["grain"])
    if as_json:
        print_json({"sample": sample, "steps": steps, "points": grains.scan.get("points"), "grains": count})
    else:
        print_line(f"{sample} has {count:,} grains. Its map is {'; '.join(steps) or 'whole, as it was read'}.")
