"""Finding the files of a study that are damaged, missing, or not its own."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from safetensors import SafetensorError, safe_open

from grainkg_kg.errors import DamagedFileError, GrainKGError, MissingFileError
from grainkg_kg.study import records, scrap
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.models import CARD, MODEL_FILES, check_model_file
from grainkg_kg.study.sheets import spare_of
from grainkg_kg.study.stored_files import GRAIN_VALUES

Kind = Literal["record", "points", "sheet", "overlay", "model", "registry", "copy"]

MISSING = "is missing, or has not arrived yet"

_HAS_OUR_HASH = re.compile(r"[0-9a-f]{12}")


class Damage(NamedTuple):
    """A file that the study cannot use. `item` is the sample, sheet or model that it costs, as far as that is known."""

    kind: Kind
    path: Path
    item: str
    cause: str

    def __str__(self) -> str:
        return f"{self.item}: {'/'.join(self.path.parts[-3 if self.kind == 'model' else -2 :])} {self.cause}"


def find_damage(folder: StudyFolder) -> list[Damage]:
    """Check every stored file that has changed since it was last found sound."""
    return [
        damage
        for find in (_of_records, _of_points, _of_sheets, _of_overlays, _of_models, _copies)
        for damage in find(folder)
    ]


def lost_samples(folder: StudyFolder) -> dict[str, Path]:
    """Return, for each sample whose record is damaged or missing, the newest points from which it can be made again."""
    stored, faults, lost = folder.records(), folder.sample_faults(), dict[str, Path]()
    in_use = {record.fingerprint for record in stored.values()} | scrap.marked_points(folder.path)
    unused = (path for path in folder.stored_files("points") if path.stem not in in_use)
    notes = folder.index("unused points", records.read_notes).of(unused).sound
    for path in sorted(notes, key=lambda path: path.stat().st_mtime if path.exists() else 0):
        if (name := notes[path].get("name")) and not folder.was_removed(name):
            record = folder.sample_path(name)
            lost |= {name: path} if record in faults or not record.exists() else {}
    return lost


def warn_of_missing_samples(folder: StudyFolder) -> None:
    """Warn of each sample whose record has gone, as of one that is damaged."""
    message = "the record of {} is missing, or has not arrived yet. Run `repair` to mend the study"
    folder.warn_of({folder.sample_path(name): MissingFileError(message.format(name)) for name in lost_samples(folder)})


def incomplete(folder: StudyFolder) -> list[str]:
    """Name the samples and sheets that the study should have and cannot read."""
    of_records = (damage.item for damage in _of_records(folder))
    return [*of_records, *(_readable(path) for path in folder.lost_sheets())]


def _of_records(folder: StudyFolder) -> Iterator[Damage]:
    names = {folder.sample_path(name): name for name in lost_samples(folder)}
    for path, fault in folder.sample_faults().items():
        yield Damage("record", path, names.pop(path, _readable(path)), _cause(fault))
    for path, name in names.items():
        yield Damage("record", path, name, MISSING)


def _of_points(folder: StudyFolder) -> Iterator[Damage]:
    points = folder.index("points", _check_points).of(folder.stored_files("points"))
    for name, record in folder.records().items():
        if record.has_map and (path := folder.map_path(record)) not in points.sound:
            yield Damage("points", path, name, _cause(points.faults.get(path)))


def _check_points(path: Path) -> None:
    records.read_table(path)


def _of_sheets(folder: StudyFolder) -> Iterator[Damage]:
    for path in folder.sheet_files():
        for file in (path, spare_of(path)):
            try:
                records.read_notes(file)
            except GrainKGError as fault:
                if file == path or file.exists():  # an earlier grainkg kept no spare
                    yield Damage("sheet", file, _readable(path), _cause(fault))


def _readable(path: Path) -> str:
    return path.stem.rpartition("_")[0]


def _of_overlays(folder: StudyFolder) -> Iterator[Damage]:
    for kind in ("overlays", GRAIN_VALUES):
        faults = folder.overlay_notes(kind).faults
        owners: dict[str, str] = {}
        for name, record in folder.records().items() if faults else ():
            owners |= {record.overlay_key: name, folder.grain_values_path(record).stem: name}
        for path, fault in faults.items():
            yield Damage("overlay", path, owners.get(path.stem[-24:], "An earlier sample"), _cause(fault))


def _of_models(folder: StudyFolder) -> Iterator[Damage]:
    registry = ModelVersions.of(folder)
    if registry.is_damaged or registry.is_from_spare:
        cause = "is damaged" if registry.path.exists() else MISSING
        yield Damage("registry", registry.path, "The choice of models", cause)
    for version, fault in registry.unreadable.items():
        if isinstance(fault, DamagedFileError | MissingFileError):  # and not the card of a later grainkg
            yield Damage("model", folder.path / f"models/{version:04}" / CARD, f"Model {version}", _cause(fault))
    files = {version: [path / name for name in MODEL_FILES] for version, path in registry.versions.items()}
    checked = folder.index("models", _check_model_file).of(path for paths in files.values() for path in paths)
    for version, paths in files.items():
        for path in [path for path in paths if path not in checked.sound][:1]:
            yield Damage("model", path, f"Model {version}", _cause(checked.faults.get(path)))


def _check_model_file(path: Path) -> None:
    check_model_file(path)
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            with safe_open(path, "numpy"):
                pass
        else:
            records.read_notes(path)
    except (ValueError, SafetensorError) as error:
        raise DamagedFileError(f"{path} is damaged") from error


def _copies(folder: StudyFolder) -> Iterator[Damage]:
    """Name the copies that a cloud drive makes of a file in conflict. A user's own files are not among them."""
    for kind in ("samples", "sheets", "points", "overlays", GRAIN_VALUES):
        own = set(folder.stored_files(kind)) - set(folder.misnamed_records() if kind == "samples" else ())
        for path in sorted(set((folder.path / kind).glob("[!.]*.parquet")) - own):
            if _HAS_OUR_HASH.search(path.stem):
                yield Damage("copy", path, "A stray copy", "is ignored")


def _cause(fault: GrainKGError | None) -> str:
    if fault is None or isinstance(fault, MissingFileError):
        return MISSING
    return "is damaged" if isinstance(fault, DamagedFileError) else f"cannot be read ({str(fault).rpartition(': ')[2]})"
