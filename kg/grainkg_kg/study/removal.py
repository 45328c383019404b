"""Taking samples, sheets and columns out of a study, and parts out of a map."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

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
        lost = lost_samples(folder)
        found = _find(folder, names, lost)
        for name in names:
            folder.mark_removed(_last_name(name))
        for name in sorted(found.samples):
            if name in lost:
                scrap.mark(folder.path, read_record(lost[name]))
            folder.remove(name)
        for path in found.files:
            delete(spare_of(path))
            delete(path)
        given_to = {sample for _, sample, _ in stored_values(folder)}
        remove_grain_values(folder, sorted(found.columns), [*filter(folder.was_removed, given_to)])
        if regions := [*filter(folder.was_removed, folder.settings.regions)]:
            set_regions(folder, dict.fromkeys(regions, Region()))
        folder.tidy()


class _Found(NamedTuple):
    samples: set[str]
    files: set[Path]  # of sheets, and of damaged records whose sample's name is not known
    columns: set[str]


def _find(folder: StudyFolder, names: Sequence[str], lost: Collection[str]) -> _Found:
    """Say what each name means. `lost` has the samples of which only the points are left."""
    records, faults = folder.records(), folder.sample_faults()
    samples = {sample_key(name + Path(record.source).suffix): name for name, record in records.items()}
    samples |= {sample_key(name): name for name in (*records, *lost)}
    columns = {column for _, _, given in stored_values(folder) for column in given}
    found, unknown = _Found(set(), set(), set()), []
    for name in names:
        if sample_key(name) in samples or folder.sample_path(name) in faults:
            found.samples.add(samples.get(sample_key(name), name))
        elif sheet := find_sheet(folder, name):
            found.files.add(sheet.path)
        elif name in columns:
            found.columns.add(name)
        elif damaged := folder.lost_sheets(name) or [path for path in faults if path.stem.rpartition("_")[0] == name]:
            found.files.update(damaged)
        elif folder.was_removed(_last_name(name)):
            log.info("%s was removed already.", name)
        else:
            unknown.append(name)
    if unknown:
        raise GrainKGError(f"the study has no sample or sheet {listed(unknown)}")
    return found


def _last_name(name: str) -> str:
    """Shorten a sheet's path, which must not be written into the study."""
    return parts_of(name)[-1] if Path(name).is_absolute() or ".." in parts_of(name) else name


def set_regions(folder: StudyFolder, regions: Mapping[str, Region]) -> None:
    """Write these samples' regions to the settings. The next ingest redoes them."""
    keys = set(map(sample_key, regions))
    others = {name: region for name, region in folder.settings.regions.items() if sample_key(name) not in keys}
    folder.change_settings(regions=others | {name: region for name, region in regions.items() if region.steps})
