from pathlib import Path
from typing import Annotated, Literal

import typer

import grainkg
from grainkg.cli import map_options as of_maps
from grainkg.cli.options import AsJson, PhaseName, SliceSpacing
from grainkg.cli.output import print_json, print_line
from grainkg.cli.simulate import Coarsen, Load, Materials, Periodic, Rate
from grainkg_kg.errors import GrainKGError


def handover(
    program: Annotated[Literal["damask", "vpsc"], typer.Argument(metavar="damask|vpsc", case_sensitive=False)],
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A map, grain table or texture. With --study, a sample or condition."),
    ],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")],
    material: Materials = None,
    load: Load = "RD",
    strain: Annotated[float, typer.Option(metavar="X", help="The strain at the end of DAMASK's test.")] = 0.02,
    rate: Rate = 1e-3,
    periodic: Periodic = False,
    coarsen: Coarsen = 1,
    threshold: of_maps.Threshold = 10,
    raw: of_maps.Raw = False,
    min_points: of_maps.MinPoints = None,
    map_axes: of_maps.MapAxes = "auto",
    euler_axes: of_maps.EulerAxes = "auto",
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    scan: of_maps.Scan = None,
    study: Annotated[Path | None, typer.Option("--study", metavar="DIR", help="The study that has the source.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write an input for DAMASK, or a texture for VPSC.

    Those programs go on to large strains. DAMASK gets the grid, the materials and the test that `simulate` would use.
    """
    from grainkg.workflows.simulating import name_of, read_specimen
    from grainkg_mechanics.handover.damask import COMMAND

    recipe, frame = (
        of_maps.recipe_from(threshold, raw, min_points),
        grainkg.Frame(map_axes=map_axes, euler_axes=euler_axes),
    )
    if program == "vpsc" and (load, strain, rate, periodic, coarsen) != ("RD", 0.02, 1e-3, False, 1):
        raise GrainKGError(
            "VPSC gets only a texture, so --load, --strain, --rate, --periodic and --coarsen do not apply"
        )
    if study:
        of_maps.refuse_for_a_study(recipe, frame, phase, slice_um, scan)
        opened, name = grainkg.Study(study), source
        specimen = opened.microstructure(source) if source in opened.samples().index else opened.texture(source)
    else:
        name, specimen = name_of(source), read_specimen(source, material, recipe, frame, phase, slice_um, scan)
    if program == "vpsc":
        files = grainkg.write_vpsc(specimen, out, name)
    else:
        files = grainkg.write_damask(
            specimen, out, material, load, strain=strain, rate=rate, periodic=periodic, coarsen=coarsen
        )
    if as_json:
        print_json({"files": list(map(str, files))})
        return
    print_line(f"Wrote {', '.join(file.name for file in files)} to {out}.")
    if program == "damask":
        print_line(f"There, run: {COMMAND}")
