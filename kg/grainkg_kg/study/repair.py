"""Mending a study's damaged files. Nothing is deleted: what cannot be used is moved to the folder `damaged`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from grainkg_kg._runtime.files import write_bytes
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.steps import region_of
from grainkg_kg.errors import DiskFull, GrainKGError
from grainkg_kg.grains.microstructure import steps_in
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.notices import collecting_notices
from grainkg_kg.study import records
from grainkg_kg.study.damage import MISSING, Damage, find_damage, lost_samples
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions, changing_versions
from grainkg_kg.study.models import keep_number
from grainkg_kg.study.records import Record, make_record, pack_sample
from grainkg_kg.study.redoing import read_again
from grainkg_kg.study.sheets import spare_of
from grainkg_kg.study.stored_files import GRAIN_VALUES


@dataclass
class RepairReport:
    """What `Study.repair` did.

    Attributes
    ----------
    mended
        A sentence for each fault that is gone, with nothing lost.
    lost
        A sentence for each fault that the study could not mend from what it holds, with what the user can do.
    """

    mended: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


class _Lost(GrainKGError):
    """The damage cannot be mended from the study. The message says what the user can do."""


def repair(folder: StudyFolder) -> RepairReport:
    """Read every stored file afresh, and mend what is damaged."""
    report = RepairReport()
    with folder.locked(), folder.locked("models"):
        folder.forget_indexes()
        for damage in find_damage(folder):
            if damage.cause.startswith("cannot be read"):  # the system refuses it, and its content may be sound
                report.lost.append(f"{damage}. It was left as it is.")
                continue
            try:
                report.mended.append(f"{damage}. {_MENDERS[damage.kind](folder, damage)}.")
            except DiskFull:
                raise
            except GrainKGError as error:
                report.lost.append(f"{damage}. {error}.")
    return report


def _record(folder: StudyFolder, damage: Damage) -> str:
    if (points := lost_samples(folder).get(damage.item)) is None:
        raise _Lost("Ingest its file again, or remove it")
    folder.set_aside(damage.path, keep=True)
    old, ebsd = records.read_points(points)
    _store_again(folder, old, ebsd)
    return "It was made again from its stored points"


def _points(folder: StudyFolder, damage: Damage) -> str:
    folder.set_aside(damage.path)
    old = folder.record(damage.item)
    with collecting_notices():
        measured = read_again(old)
    if measured is None:
        raise _Lost(f"Its grains are sound. For its map, ingest {old.source} again")
    _store_again(folder, old, measured)
    return f"It was read again from {old.source}"


def _store_again(folder: StudyFolder, old: Record, measured: Map | GrainTable) -> None:
    """Analyse a sample as it was analysed, so that its overlays and models still fit it."""
    recipe, region = Recipe(**old.header["recipe"]), region_of(steps_in(old.header))
    with collecting_notices():
        sample = reconstruct(cut_to_region(measured, region), recipe, old.origin.asked if old.origin else Frame())
    record = make_record(old.name, old.source, old.source_digest, sample, old.notices)
    folder.save(pack_sample(record, sample, folder.path))


def _sheet(folder: StudyFolder, damage: Damage) -> str:
    main = damage.path.with_suffix(".parquet")
    other = spare_of(main) if damage.path == main else main
    try:
        records.read_notes(other)
    except GrainKGError:
        raise _Lost("Ingest the sheet again, or remove it") from None
    folder.set_aside(damage.path, keep=True)
    write_bytes(damage.path, other.read_bytes())
    return "It was restored from its other copy"


def _overlay(folder: StudyFolder, damage: Damage) -> str:
    folder.set_aside(damage.path)
    was_given = damage.path.parent.name == GRAIN_VALUES
    raise _Lost(
        "Ingest the sheet of its grains' values again" if was_given else "Simulate it, or predict for it, again"
    )


def _model(folder: StudyFolder, damage: Damage) -> str:
    version = int(damage.path.parent.name)
    if damage.cause == MISSING:
        raise _Lost(f"Wait for it, or run `models delete {version}`")
    with changing_versions(folder) as registry:
        was_current = registry.current == version
        registry.forget([version])
        keep_number(damage.path.parent)
        folder.set_aside(damage.path.parent)
    now = ModelVersions.of(folder).current
    raise _Lost(
        "It was set aside" + (f", and model {now} is current" if was_current and now else "") + ". Train it again"
    )


def _registry(folder: StudyFolder, damage: Damage) -> str:
    with changing_versions(folder) as registry:  # which writes it again
        if registry.is_from_spare:
            return "It was restored from its other copy"
    raise _Lost(
        f"Each target's newest model now answers for it, and {registry.current} is current. Pin another if need be"
    )


def _copy(folder: StudyFolder, damage: Damage) -> str:
    folder.set_aside(damage.path)
    return "It was set aside"


_MENDERS: dict[str, Callable[[StudyFolder, Damage], str]] = {
    "record": _record,
    "points": _points,
    "sheet": _sheet,
    "overlay": _overlay,
    "model": _model,
    "registry": _registry,
    "copy": _copy,
}
