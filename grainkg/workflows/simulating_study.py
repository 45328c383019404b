"""Simulating a study: each map on its own grid, and each condition as an aggregate of its pooled texture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from grainkg.workflows.calibrated import calibrated_materials, calibrated_model
from grainkg.workflows.simulating import save_simulation
from grainkg_kg._runtime.workers import current_workers, in_parallel
from grainkg_kg.errors import GrainKGError, counted, errors_about, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.notices import collecting_notices
from grainkg_kg.progress import log
from grainkg_kg.results import mark_simulated, safe_file_name, write_results
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.overlays import Overlay, save_overlay
from grainkg_kg.study.records import Record
from grainkg_learning.data.new_inputs import alloy_of_maps
from grainkg_mechanics.materials.choosing import AnyMaterials
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.simulation import Request, Simulation, simulate
from grainkg_mechanics.specimens.loads import parse_loading
from grainkg_mechanics.specimens.phases import phase_materials
from grainkg_mechanics.specimens.texture import Texture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PREFIX, OVERLAY = "simulated_", "simulation"


@dataclass(frozen=True, eq=False)
class StudySimulation:
    """The simulated tests of a study.

    Attributes
    ----------
    conditions
        Each condition's `Simulation`, of an aggregate with its pooled texture. These are the bulk properties.
    samples
        A row for each map, solved as a section. Its grains' results are in the study, as `simulated_...`.
    notes, failed
        What was assumed, and a message for each sample or condition that gave no result.
    """

    conditions: dict[str, Simulation]
    samples: pd.DataFrame
    notes: list[str]
    failed: list[str]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that apply of `conditions`, `samples`, `curve`, `by_angle` and `locus`."""
        each = {name: result.tables() for name, result in self.conditions.items()}
        tables = {"samples": self.samples} if len(self.samples) else {}
        for what in next(iter(each.values()), {}):
            joined = pd.concat({name: of_one[what] for name, of_one in each.items()}, names=["condition"])
            table = joined.reset_index("condition").reset_index(drop=True).drop(columns="sample", errors="ignore")
            tables["conditions" if what == "summary" else what] = table
        return tables

    def figures(self) -> dict[str, "Figure"]:
        """Draw the conditions together: their `curve` and, if they were asked for, `by_angle` and `locus`."""
        from grainkg_mechanics import figures  # matplotlib is slow to import

        if not (results := self.conditions):
            return {}
        materials = {
            f"{name} {phase}": used for name, result in results.items() for phase, used in result.materials.items()
        }
        caption = figures.Caption("Conditions", next(iter(results.values())).load, materials)
        drawn = {"curve": figures.curves({name: result.response for name, result in results.items()}, caption)}
        if angles := {name: result.by_angle for name, result in results.items() if result.by_angle is not None}:
            drawn["by_angle"] = figures.by_angle(angles, caption)
        if loci := {name: result.locus for name, result in results.items() if result.locus is not None}:
            drawn["locus"] = figures.loci(loci, caption)
        return drawn


class _Job(NamedTuple):
    """A sample or a condition, with its phases' materials: a worker may not see the files that they came from."""

    name: str
    samples: list[str]
    materials: dict[str, Material]


def condition_texture(folder: StudyFolder, condition: str) -> Texture:
    """Return the pooled texture of a condition's maps."""
    fields = Conditions.from_folder(folder).fields
    if not (names := fields.pooled(condition)):
        raise GrainKGError(f"the study has no maps of a condition {condition!r}. It has: {listed(fields.counted, 40)}")
    return Texture.pooled([folder.load(name) for name in names])


def simulate_study(
    folder: StudyFolder,
    samples: Sequence[str],
    material: AnyMaterials,
    request: Request,
    out: Path | None,
    formats: list[str],
) -> StudySimulation:
    """Simulate these samples, or else all, and their conditions. Store the grains' results."""
    records = folder.records()
    if not (names := [folder.stored_name(name) for name in samples] or list(records)):
        raise GrainKGError("the study has no samples")
    sheet, failed = folder.sheet(list(records)), list[str]()
    fields = Conditions(folder, records, sheet).fields
    pools = {
        c: fields.pooled(c) for c in sorted(fields.counted) if c in {sheet.condition_of.get(name) for name in names}
    }
    pools |= {name: [name] for name in names if name not in sheet.condition_of}  # with no row, it is a condition itself
    maps = {name: [name] for name in names if records[name].has_map}
    calibrated = None if material else calibrated_model(folder)
    alloys = alloy_of_maps(sheet)

    def material_of(samples: list[str], fields: list[Microstructure]) -> AnyMaterials:
        return calibrated_materials(calibrated, fields, alloys.get(samples[0], "")) if calibrated else material

    with collecting_notices() as notices:
        condition_jobs, sample_jobs = (_jobs(folder, groups, material_of, failed) for groups in (pools, maps))
    if failed and not (condition_jobs or sample_jobs):
        raise GrainKGError(failed[0])

    workers, bulk = current_workers.get(), replace(request, periodic=False, coarsen=1)
    work = partial(_simulate_condition, folder, bulk)
    description = f"Simulating {counted(len(condition_jobs), 'condition')}"
    conditions = {result.name: result for result in in_parallel(description, work, condition_jobs, failed, workers)}
    subjects = {str(notice): list[str]() for notice in notices if notice.subject}  # the others come again below
    for result in conditions.values():
        for note in result.notes:
            subjects.setdefault(note, []).append(result.name)

    rows = []
    work = partial(_simulate_map, folder, replace(request, angles=False, locus=False, bulk=False), out is not None)
    for result in in_parallel(f"Simulating {counted(len(sample_jobs), 'map')}", work, sample_jobs, failed, workers):
        _store(folder, records[result.name], result, failed)
        if out is not None:
            save_simulation(result, out / safe_file_name(result.name), formats)
        for note in result.notes:
            subjects.setdefault(note, []).append(result.name)
        rows.append(
            {"sample": result.name, "condition": sheet.condition_of.get(result.name)} | result.response.properties()
        )

    total = len(conditions) + len(rows)
    notes = [note if len(about) in (0, total) else f"{listed(about, 4)}: {note}" for note, about in subjects.items()]
    if tables := [name for name in names if name not in maps]:
        notes.append(f"{listed(tables)}: a grain table has no grid, so it counts only in its condition's aggregate.")
    if rows and (usual := parse_loading(folder.settings.recipe.load).name) != request.loading.name:
        notes.append(f"The grains' Schmid factors are still those of {usual}. To change them, set the recipe's `load`.")
    study = StudySimulation(conditions, pd.DataFrame(rows), notes, failed)
    if out is not None:
        write_results(out, str, formats, lambda: mark_simulated(study.tables(), True), study.figures)
    for note in notes:
        log.warning("%s", note)
    return study


def _jobs(
    folder: StudyFolder,
    groups: Mapping[str, list[str]],
    material_of: Callable[[list[str], list[Microstructure]], AnyMaterials],
    failed: list[str],
) -> list[_Job]:
    jobs = []
    for name, samples in groups.items():
        try:
            with errors_about(name):
                fields = [folder.load(sample) for sample in samples]
                texture = Texture.pooled(fields)
                chosen = phase_materials(texture, material_of(samples, fields))
            jobs.append(_Job(name, samples, {texture.phases[number].name: used for number, used in chosen.items()}))
        except GrainKGError as error:
            failed.append(str(error))
    return jobs


def _simulate_condition(folder: StudyFolder, request: Request, job: _Job) -> Simulation:
    with errors_about(job.name):
        return simulate(Texture.pooled([folder.load(name) for name in job.samples]), job.name, job.materials, request)


def _simulate_map(folder: StudyFolder, request: Request, with_points: bool, job: _Job) -> Simulation:
    with errors_about(job.name):
        result = simulate(folder.load(job.name, with_map=True), job.name, job.materials, request)
    return result if with_points else replace(result, microstructure=None, point_columns={})


def _store(folder: StudyFolder, record: Record, result: Simulation, failed: list[str]) -> None:
    summary = result.summary()
    about: dict[str, Any] = result.settings | {"calibrated": summary["calibrated"]}
    about |= {"materials": list(summary["materials"].values()), "yield_MPa": result.response.yield_MPa}
    parts = result.grain_columns, result.boundary_columns, about
    overlay = Overlay(*({PREFIX + name: value for name, value in part.items()} for part in parts))
    with folder.locked():
        if folder.record(record.name).fingerprint == record.fingerprint:
            save_overlay(folder, record, OVERLAY, overlay)
        else:
            failed.append(f"{record.name}: it was replaced while it was being simulated. Simulate it again")
