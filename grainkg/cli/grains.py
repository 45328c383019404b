import logging
import os
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli import map_options as of_maps
from grainkg.cli.options import EXPORT_FORMATS_HELP, AsJson, Out, PhaseName, SliceSpacing, Subset
from grainkg.cli.output import print_fields, print_json, print_line
from grainkg_kg.errors import GrainKGError, errors_about


def grains(
    path: Annotated[Path, typer.Argument(metavar="MAP", help="A map, a folder of slices, or a grain table.")],
    threshold: of_maps.Threshold = 10,
    raw: of_maps.Raw = False,
    min_points: of_maps.MinPoints = None,
    crop: of_maps.Crop = None,
    mask: of_maps.Masks = None,
    remove_spikes: of_maps.RemoveSpikes = False,
    denoise: of_maps.Denoise = 0,
    subset: Subset = None,
    merge_twins: of_maps.MergeTwins = False,
    no_edge_grains: of_maps.NoEdgeGrains = False,
    load: Annotated[
        str, typer.Option(metavar="DIR", help="The load for Schmid factors, such as TD, 45 or 'ND compression'.")
    ] = "RD",
    map_axes: of_maps.MapAxes = "auto",
    euler_axes: of_maps.EulerAxes = "auto",
    traces: Annotated[bool, typer.Option("--traces", help="With --out, also draw the twin planes' traces.")] = False,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    scan: of_maps.Scan = None,
    out: Out = None,
    formats: Annotated[str, typer.Option("--format", metavar="EXT,...", help=EXPORT_FORMATS_HELP)] = "csv,png",
    as_json: AsJson = False,
) -> None:
    """Find and measure the grains of one map.

    It prints the grain size, boundaries, twins, KAM and texture, and needs no study.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin, on matrices this small
    from grainkg_kg.ebsd.regions import Region
    from grainkg_kg.grains.reconstruct import cut_to_region
    from grainkg_kg.study.comparability import find_doubts

    if traces and not out:
        raise GrainKGError("--traces draws a figure, so it needs --out DIR")
    log = logging.getLogger("grainkg")
    recipe = of_maps.recipe_from(threshold, raw, min_points, merge_twins, no_edge_grains)
    recipe = recipe.with_changes(load=load, remove_spikes=remove_spikes, denoise_rounds=denoise)
    frame = grainkg.Frame(map_axes=map_axes, euler_axes=euler_axes)
    measured = grainkg.read(path, phase, slice_um=slice_um, scan=scan)
    with errors_about(path):
        measured = cut_to_region(measured, Region.of(crop, mask or ()))
    is_map = isinstance(measured, grainkg.Map)
    if not is_map and (raw or min_points is not None or threshold != 10 or remove_spikes or denoise):
        log.warning("%s: its grains are already made, so the threshold and the cleaning have no effect.", path)
    if isinstance(measured, grainkg.Map) and measured.grid is None:
        if out:
            raise GrainKGError(f"{path}: its points are scattered, not on a grid, so it has no grains to write")
        log.warning("%s: its points are scattered, not on a grid, so it has no grains.", path)
        summary: dict[str, Any] = {"points": measured.points, "indexed": measured.indexed}
        summary |= dict.fromkeys(["grains", "pairs", "diameter_area_weighted_um", "twin_boundary_share"])
    else:
        with errors_about(path):
            microstructure = grainkg.reconstruct(measured, recipe, frame)
            microstructure = grainkg.subset(microstructure, subset) if subset else microstructure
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
