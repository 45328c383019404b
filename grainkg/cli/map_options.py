"""The options that say how a map is read and made into grains, for the commands that need no study."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import grainkg
from grainkg_kg.errors import GrainKGError

if TYPE_CHECKING:
    from grainkg import Frame, Recipe

Threshold = Annotated[
    float, typer.Option(metavar="DEG", help="The misorientation above which neighbouring points are in two grains.")
]
Raw = Annotated[bool, typer.Option("--raw", help="Do no cleaning: keep poor points and tiny grains, and fill no gaps.")]
MinPoints = Annotated[
    int | None, typer.Option(metavar="N", help="The fewest points that make a grain. The default is 5.")
]
MergeTwins = Annotated[
    bool, typer.Option("--merge-twins", help="In the grain size, count twins as part of their parent.")
]
NoEdgeGrains = Annotated[
    bool, typer.Option("--no-edge-grains", help="Leave grains that the map's edge cuts out of the grain size.")
]
MapAxes = Annotated[
    str, typer.Option(metavar="'X Y'", help="Where the map's x (right) and y (down) point, such as 'RD TD'.")
]
EulerAxes = Annotated[
    str, typer.Option(metavar="'X Y'", help="Where the Euler angles' x and y point in the map, such as '-y -x'.")
]
CROP_HELP = "Keep only this outline, in µm: two opposite corners of a rectangle, or the corners of a polygon."
Crop = Annotated[str | None, typer.Option(metavar="'X,Y X,Y…'", help=CROP_HELP)]
Masks = Annotated[
    list[str] | None,
    typer.Option("--mask", metavar="'X,Y X,Y…'", help="Leave out this outline, such as a scratch. Repeat it for more."),
]
RemoveSpikes = Annotated[
    bool, typer.Option("--remove-spikes", help="Give each lone wrong point the orientation of its neighbours.")
]
Denoise = Annotated[int, typer.Option(metavar="ROUNDS", help="Smooth the orientations. 3 suits KAM and GND density.")]
Scan = Annotated[str | None, typer.Option(metavar="NAME", help="The scan to read, if the file has several.")]


def recipe_from(
    threshold: float, raw: bool, min_points: int | None, merge_twins: bool = False, no_edge_grains: bool = False
) -> "Recipe":
    """Return the recipe that these options ask for."""
    settings: dict[str, Any] = {"threshold_deg": threshold, "merge_twins": merge_twins}
    settings["edge_grains"] = "exclude" if no_edge_grains else "keep"
    if min_points is not None:
        settings["min_points"] = min_points
    return grainkg.Recipe.raw(**settings) if raw else grainkg.Recipe(**settings)


def refuse_for_a_study(recipe: "Recipe", frame: "Frame", *others: object) -> None:
    """Refuse these options if any is given, since a study's maps have been read already."""
    if (recipe, frame) != (grainkg.Recipe(), grainkg.Frame()) or any(others):
        raise GrainKGError("a study's maps are read by its own recipe and frame. Set those in grainkg.toml")
