import logging
import os
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, Formats, Out, PhaseName, SliceSpacing
from grainkg.cli.output import print_fields, print_json, print_line
from grainkg_kg.errors import GrainKGError, errors_about


def grains(
    path: Annotated[Path, typer.Argument(metavar="MAP", help="A map, a folder of slices, or a grain table.")],
    threshold: Annotated[
        float, typer.Option(metavar="DEG", help="The misorientation above which neighbouring points are in two grains.")
    ] = 10,
    raw: Annotated[
        bool, typer.Option("--raw", help="Do no cleaning: keep poor points and tiny grains, and fill no gaps.")
    ] = False,
    min_points: Annotated[
        int | None, typer.Option(metavar="N", help="The fewest points that make a grain. The default is 5.")
    ] = None,
    merge_twins: Annotated[
        bool, typer.Option("--merge-twins", help="In the grain size, count twins as part of their parent.")
    ] = False,
    no_edge_grains: Annotated[
        bool, typer.Option("--no-edge-grains", help="Leave grains that the map's edge cuts out of the grain size.")
    ] = False,
    load: Annotated[
        str, typer.Option(metavar="DIR", help="The load for Schmid factors, such as TD, 45 or 'ND compression'.")
    ] = "RD",
    map_axes: Annotated[
        str, typer.Option(metavar="'X Y'", help="Where the map's x (right) and y (down) point, such as 'RD TD'.")
    ] = "auto",
    euler_axes: Annotated[
        str, typer.Option(metavar="'X Y'", help="Where the Euler angles' x and y point in the map, such as '-y -x'.")
    ] = "auto",
    traces: Annotated[bool, typer.Option("--traces", help="With --out, also draw the twin planes' traces.")] = False,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    scan: Annotated[str | None, typer.Option(metavar="NAME", help="The scan to read, if the file has several.")] = None,
    out: Out = None,
    formats: Formats = "csv,png",
    as_json: AsJson = False,
) -> None:
    """Find and measure the grains of one map.

    It prints the grain size, boundaries, twins and texture, and needs no study.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin, on matrices this small
    from grainkg_kg.study.comparability import find_doubts

    if traces and not out:
        raise GrainKGError("--traces draws a figure, so it needs --out DIR")
    log = logging.getLogger("grainkg")
    settings: dict[str, Any] = {"threshold_deg": threshold, "merge_twins": merge_twins, "load": load}
    settings["edge_grains"] = "exclude" if no_edge_grains else "keep"
    if min_points is not None:
        settings["min_points"] = min_points
    recipe = grainkg.Recipe.raw(**settings) if raw else grainkg.Recipe(**settings)
    frame = grainkg.Frame(map_axes=map_axes, euler_axes=euler_axes)
    measured = grainkg.read(path, phase, slice_um=slice_um, scan=scan)
    is_map = isinstance(measured, grainkg.Map)
    if not is_map and (raw or min_points is not None or threshold != 10):
        log.warning("%s: its grains are already made, so --threshold, --min-points and --raw have no effect.", path)
    if isinstance(measured, grainkg.Map) and measured.grid is None:
        if out:
            raise GrainKGError(f"{path}: its points are scattered, not on a grid, so it has no grains to write")
        log.warning("%s: its points are scattered, not on a grid, so it has no grains.", path)
        summary: dict[str, Any] = {"points": measured.points, "indexed": measured.indexed}
        summary |= dict.fromkeys(["grains", "pairs", "diameter_area_weighted_um", "twin_boundary_share"])
    else:
        with errors_about(path):
            microstructure = grainkg.reconstruct(measured, recipe, frame)
        absolute = path.resolve()
        name = (absolute.name if absolute.is_dir() else absolute.stem) + (f"_{scan}" if scan else "")
        summary, frame = grainkg.summarise(microstructure), microstructure.frame
        for doubt in find_doubts({name: summary}):
            log.warning("%s", doubt)
        if out:
            files = grainkg.save_results(microstructure, out, name, formats, traces=traces)
            log.info("Wrote %d files to %s.", len(files), out)
    if as_json:
        print_json(summary | {"recipe": recipe.model_dump(), "frame": frame.model_dump()})
        return
    if is_map:
        print_line(f"{measured!r}\n")
    used = {"threshold_deg": threshold if is_map else None, "load": recipe.load}
    print_fields(_readable(summary | frame.model_dump() | used))


def _readable(summary: dict[str, Any]) -> dict[str, Any]:
    """Put each interval beside its value, and leave out lists and what does not apply."""
    fields = {}
    for name, value in summary.items():
        if interval := summary.get(f"{name}_ci95"):
            fields[name] = f"{value:.4g}  (95%: {interval[0]:.3g} to {interval[1]:.3g})"
        elif not isinstance(value, list | None):
            fields[name] = value
    return fields
