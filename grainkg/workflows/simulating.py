"""Simulating one map, grain table or texture, and handing it over to other programs."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from grainkg.workflows.arguments import AnyPath
from grainkg_kg.crystal.load import AnyLoad
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.ebsd.frame import AUTO, Frame
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats.discovery.sources import Source, find_sources, read
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import reconstruct
from grainkg_kg.progress import log, progress
from grainkg_kg.results import DEFAULT_FORMATS, mark_simulated, parse_formats, write_results
from grainkg_kg.study.folder import SETTINGS_FILE
from grainkg_mechanics import simulation
from grainkg_mechanics.handover import damask, vpsc
from grainkg_mechanics.materials.choosing import AnyMaterials, phase_of
from grainkg_mechanics.materials.lattices import is_twin
from grainkg_mechanics.results.response import DEFAULT_RATE, DEFAULT_STRAIN
from grainkg_mechanics.simulation import Request, Simulation
from grainkg_mechanics.specimens.aggregates import aggregate
from grainkg_mechanics.specimens.loads import parse_loading
from grainkg_mechanics.specimens.maps import map_cells
from grainkg_mechanics.specimens.phases import basis_note, phase_materials
from grainkg_mechanics.specimens.texture import Texture

AnySpecimen = AnyPath | Map | Microstructure | Texture
_PERCENT = 100
_OUTPUTS = {"bulk_curve", "by_angle", "locus", "points", "grains", "boundaries", "strain_map", "stress_map", "slip_map"}
_OUTPUTS |= {"twinned_share_map"}
_SOFT_TWIN_MPA, _TWINNED_THROUGH = 500, 0.03


def read_specimen(
    source: AnySpecimen,
    material: AnyMaterials = None,
    recipe: Recipe | None = None,
    frame: Frame | None = None,
    phase: str | None = None,
    slice_um: float | None = None,
    scan: str | None = None,
) -> Microstructure | Texture:
    """Return the grains or the texture of any source. A texture file's phase may be taken from its material."""
    if isinstance(source, Microstructure | Texture):
        return source
    if isinstance(source, Map):
        return reconstruct(source, recipe, frame)
    if not vpsc.is_texture_file(path := Path(source)):
        if (path / SETTINGS_FILE).is_file():
            raise GrainKGError(f"{path} is a study. Give it as `study`, not as a path")
        measured = read(path, phase, slice_um=slice_um, scan=scan)
        with errors_about(path):
            return reconstruct(measured, recipe, frame)
    frame = frame or Frame()
    if frame.euler_axes != AUTO:
        raise GrainKGError(f"{path}: a texture has no `euler_axes`. Set `map_axes` to where its axes 1 and 2 point")
    if not (crystal := phase or phase_of(material)):
        raise GrainKGError(f"{path}: a texture file names no metal. Set `material` or `phase`")
    return vpsc.read_texture(path, crystal, None if frame.map_axes == AUTO else frame.map_axes)


def find_specimens(
    paths: Sequence[Path],
    material: AnyMaterials,
    recipe: Recipe,
    frame: Frame,
    phase: str | None,
    slice_um: float | None,
    scan: str | None,
) -> dict[str, Callable[[], Microstructure | Texture]]:
    """Return the name of each sample in these files and folders, with the function that reads it."""

    def grains_of(source: Source) -> Microstructure:
        measured = source.read()
        with errors_about(source.path):
            return reconstruct(measured, recipe, frame)

    found: list[tuple[str, Callable[[], Microstructure | Texture]]] = []
    for path in paths:
        textures = sorted(path.glob("*.[tT][eE][xX]")) if path.is_dir() else []
        is_folder = path.is_dir() and scan is None and not (path / SETTINGS_FILE).is_file()
        if is_folder:
            sources, faults = find_sources([path], parse_phase(phase) if phase else None, slice_um, bool(textures))
            if faults:
                raise GrainKGError(faults[0])
            found += [(source.name, partial(grains_of, source)) for source in sources]
        for file in textures if is_folder else [path]:
            found.append((name_of(file), partial(read_specimen, file, material, recipe, frame, phase, slice_um, scan)))
    counts = Counter(name.casefold() for name, _ in found)
    return {f"{name} ({n})" if counts[name.casefold()] > 1 else name: get for n, (name, get) in enumerate(found, 1)}


def name_of(source: AnySpecimen) -> str:
    """Return the name of a source's file or folder, or "sample" if it is no path."""
    if not isinstance(source, str | os.PathLike):
        return "sample"
    path = Path(source).resolve()
    return path.name if path.is_dir() else path.stem


def simulate(
    source: AnySpecimen,
    material: AnyMaterials = None,
    load: AnyLoad = "RD",
    *,
    strain: float = DEFAULT_STRAIN,
    rate: float = DEFAULT_RATE,
    periodic: bool = False,
    coarsen: int = 1,
    angles: bool = False,
    locus: bool = False,
    name: str | None = None,
    out: AnyPath | None = None,
    formats: str | Sequence[str] = DEFAULT_FORMATS,
) -> Simulation:
    """Simulate a mechanical test by crystal plasticity. A run that does not converge raises `GrainKGError`.

    Parameters
    ----------
    source
        A `Microstructure`, `Map` or `Texture`, or the file of one. A map is solved on its own grid, and anything else
        as a 3D aggregate.
    material
        What `read_material` takes, or a `Material`. For several phases give a list, or a dict by the phases' names.
        A phase with none gets the library's for its metal, which is not calibrated.
    load
        As in `Recipe`, such as "TD", 45 or "ND compression", or "biaxial" for equal tension along RD and TD.
    strain, rate
        The engineering strain at the end, up to 0.05, and the strain rate per second.
    periodic
        Whether to solve the map's very grid, with each indexed point as it is and opposite edges joined.
    coarsen
        Solve only every so many-th point along each axis.
    angles, locus
        Whether to add the properties against the angle in the sheet, and the yield locus.
    name
        The figures' title. By default it is the file's name.
    out, formats
        A folder for the tables and figures, and their formats, as for `save_results`.

    Examples
    --------
    >>> import grainkg
    >>> tension = grainkg.simulate("new_map.ctf", "AZ31", "TD", coarsen=4)
    >>> tension.specimen, tension.bulk.yield_MPa > 0, list(tension.points)[:5]
    ('section', True, ['x_um', 'y_um', 'grain', 'strain', 'stress_MPa'])
    """
    request = Request(parse_loading(load), strain, rate, periodic, coarsen, angles, locus)
    endings = parse_formats(formats)
    specimen, name = read_specimen(source, material), name or name_of(source)
    with progress(f"Simulating {name}", _PERCENT) as advance, errors_about(name):
        shown = 0

        def show(share: float) -> None:
            nonlocal shown
            advance(round(_PERCENT * share) - shown)
            shown = round(_PERCENT * share)

        result = simulation.simulate(specimen, name, material, request, os.cpu_count() or 1, show)
    for note in result.notes:
        log.warning("%s: %s", name, note)
    if out is not None:
        save_simulation(result, Path(out), endings)
    return result


def save_simulation(result: Simulation, folder: Path, formats: Sequence[str]) -> list[Path]:
    """Write a simulation's tables and figures."""
    written = write_results(folder, str, formats, lambda: mark_simulated(result.tables(), True), result.figures)
    ours = {path.stem for path in written}
    if earlier := sorted(
        path.name for path in folder.glob("*.*") if path.stem in _OUTPUTS - ours and path.suffix[1:] in formats
    ):
        log.warning("%s still holds %s, from an earlier simulation.", folder, listed(earlier))
    return written


def write_damask(
    source: AnySpecimen,
    folder: AnyPath,
    material: AnyMaterials = None,
    load: AnyLoad = "RD",
    *,
    strain: float = DEFAULT_STRAIN,
    rate: float = DEFAULT_RATE,
    periodic: bool = False,
    coarsen: int = 1,
) -> list[Path]:
    """Write the test that `simulate` would run as an input of DAMASK 3.1's grid solver, and return the files.

    Parameters
    ----------
    source, material, load, rate, periodic, coarsen
        As for `simulate`. In DAMASK, "biaxial" gives equal strains where `simulate` has equal stresses.
    folder
        Where to write `grid.vti`, `material.yaml` and `load.yaml`. The last starts with the command that runs them.
    strain
        The engineering strain at the end, up to 2 in tension and 0.9 in compression.
    """
    loading = Request(parse_loading(load), rate=rate, coarsen=coarsen).loading
    if not 1e-4 <= strain <= (most := 2 if loading.sense > 0 else 0.9):
        raise GrainKGError(f"`strain` must be from 0.0001 to {most}, where 0.2 is 20%, and is {strain:g}")
    specimen = read_specimen(source, material)
    texture = specimen if isinstance(specimen, Texture) else Texture.pooled([specimen])
    with errors_about(name_of(source)):
        materials, axes = phase_materials(texture, material), np.eye(3)
        if isinstance(specimen, Microstructure) and specimen.grain_map:
            cells, axes = map_cells(specimen, list(materials), periodic, coarsen).cells, specimen.frame.map_to_specimen
        elif periodic or coarsen > 1:
            raise GrainKGError("`periodic` and `coarsen` are for a map's grid, and this has none")
        else:
            cells = aggregate(texture, list(materials))
        twins = [law for chosen in materials.values() for name, law in chosen.families.items() if is_twin(name)]
        if strain > _TWINNED_THROUGH and any(law.hardening_MPa < _SOFT_TWIN_MPA for law in twins):
            log.warning(
                "DAMASK stops converging once a grain has twinned through, as it may from 4%% strain. To go further, "
                "give the twin families a hardening_MPa of 1000, or leave them out."
            )
        if note := basis_note({texture.phases[number].name: chosen for number, chosen in materials.items()}):
            log.warning("%s", note)
    case = damask.load_case(loading._replace(axes=axes.T @ loading.axes), materials, strain, rate)
    with errors_about(folder := Path(folder)):
        return damask.write_input(folder, cells, materials, case)


def write_vpsc(source: AnySpecimen, folder: AnyPath, name: str | None = None) -> list[Path]:
    """Write the grains' orientations and areas as VPSC's texture files, one for each phase, and return them.

    Parameters
    ----------
    source
        As for `simulate`.
    folder, name
        Where to write, and the start of each file's name. By default that is the source's.
    """
    specimen = read_specimen(source)
    texture = specimen if isinstance(specimen, Texture) else Texture.pooled([specimen])
    with errors_about(folder := Path(folder)):
        return vpsc.write_textures(folder, name or name_of(source), texture)
