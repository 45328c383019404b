"""Taking samples, sheets and columns out of a study, and parts out of a map."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from grainkg_kg._runtime.files import delete
from grainkg_kg.ebsd.regions import Region
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.progress import log
from grainkg_kg.study import scrap
from grainkg_kg.study.damage import lost_samples
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.grain_values import remove_grain_values, stored_values
from grainkg_kg.study.places import parts_of
from grainkg_kg.study.records import read_record
from grainkg_kg.study.sheet_intake import find_sheet
from grainkg_kg.study.sheets import spare_of


def remove(folder: StudyFolder, names: Sequence[str]) -> None:
    """Take out samples, sheets by name or path, or columns given to grains. An unknown name removes nothing.

    A name that has been removed already is passed over, so that a removal which was cut short can be run again.
    """
    with folder.locked():
        records = folder.records()
        samples = {sample_key(name + Path(record.source).suffix): name for name, record in records.items()}
        samples |= {sample_key(name): name for name in records}
        lost = lost_samples(folder)
        samples |= {sample_key(name): name for name in lost}
        unreadable = {path.stem.rpartition("_")[0]: path for path in folder.sample_faults()}
        samples |= {sample_key(name): name for name in names if folder.sample_path(name) in unreadable.values()}
        damaged = {name: [unreadable[name]] if name in unreadable else folder.lost_sheets(name) for name in names}
        sheets = {name: find_sheet(folder, name) for name in names if sample_key(name) not in samples}
        columns = {column for _, _, given in stored_values(folder) for column in given}
        absent = [name for name, sheet in sheets.items() if not (sheet or name in columns or damaged[name])]
        if unknown := [name for name in absent if not folder.was_removed(_last_name(name))]:
            raise GrainKGError(f"the study has no sample or sheet {listed(unknown)}")
        if absent:
            log.info("Removed already: %s.", listed(absent))
        for name in names:
            folder.mark_removed(_last_name(name))
        gone = sorted({samples[sample_key(name)] for name in names if name not in sheets})
        for name in gone:
            if name in lost:
                scrap.mark(folder.path, read_record(lost[name]))
            folder.remove(name)
        for path in (path for name in sheets for path in damaged[name]):
            delete(spare_of(path))
            delete(path)
        for sheet in set(filter(None, sheets.values())):
            folder.remove_sheet(sheet)
        given_to = {sample for _, sample, _ in stored_values(folder)}
        remove_grain_values(
            folder, [name for name in sheets if sheets[name] is None], [*filter(folder.was_removed, given_to)]
        )
        if regions := [*filter(folder.was_removed, folder.settings.regions)]:
            set_regions(folder, dict.fromkeys(regions, Region()))
        folder.tidy()


def _last_name(name: str) -> str:
    """Shorten a sheet's path, which must not be written into the study."""
    return parts_of(name)[-1] if Path(name).is_absolute() or ".." in parts_of(name) else name


def set_regions(folder: StudyFolder, regions: Mapping[str, Region]) -> None:
    """Write these samples' regions to the settings. The next ingest redoes them."""
    keys = set(map(sample_key, regions))
    others = {name: region for name, region in folder.settings.regions.items() if sample_key(name) not in keys}
    folder.change_settings(regions=others | {name: region for name, region in regions.items() if region.steps})
