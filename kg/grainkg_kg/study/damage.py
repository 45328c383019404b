"""Finding the files of a study that are damaged, missing, or not its own."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from safetensors import SafetensorError, safe_open

from grainkg_kg.errors import DamagedFileError, GrainKGError
from grainkg_kg.study import records, scrap
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.models import CARD, MODEL_FILES
from grainkg_kg.study.sheets import spare_of
from grainkg_kg.study.stored_files import GRAIN_VALUES

Kind = Literal["record", "points", "sheet", "overlay", "model", "registry", "copy"]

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
    return [*_of_samples(folder), *_of_sheets(folder), *_of_overlays(folder), *_of_models(folder), *_copies(folder)]


def lost_samples(folder: StudyFolder) -> dict[Path, Path]:
    """Return, for each record that is damaged or missing, the newest points from which it can be made again."""
    stored = folder.records()
    in_use = {record.fingerprint for record in stored.values()} | scrap.marked_points(folder.path)
    sound, lost = folder.index("points", records.read_notes).of(folder.stored_files("points")).sound, {}
    for path in sorted((path for path in sound if path.stem not in in_use), key=lambda path: path.stat().st_mtime):
        if (name := sound[path].get("name")) and name not in stored and not folder.was_removed(name):
            lost[folder.sample_path(name)] = path
    return {path: points for path, points in lost.items() if not path.exists() or path in folder.sample_faults()}


def _of_samples(folder: StudyFolder) -> Iterator[Damage]:
    points = folder.index("points", records.read_notes).of(folder.stored_files("points"))
    names = {path: points.sound[source]["name"] for path, source in lost_samples(folder).items()}
    for path, fault in folder.sample_faults().items():
        yield Damage("record", path, names.pop(path, path.stem.rpartition("_")[0]), _cause(fault))
    for path, name in names.items():
        yield Damage("record", path, name, "is missing, or has not arrived yet")
    for name, record in folder.records().items():
        if record.has_map and (path := folder.map_path(record)) not in points.sound:
            yield Damage("points", path, name, _cause(points.faults.get(path)))


def _of_sheets(folder: StudyFolder) -> Iterator[Damage]:
    for path in folder.stored_files("sheets"):
        for file in (path, spare_of(path)):
            try:
                records.read_notes(file)
            except DamagedFileError as fault:
                yield Damage("sheet", file, path.stem.rpartition("_")[0], _cause(fault))
            except GrainKGError:  # an earlier grainkg kept no spare
                continue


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
    if registry.is_damaged:
        yield Damage("registry", registry.path, "The choice of models", "is damaged")
    for version, fault in registry.unreadable.items():
        if isinstance(fault, DamagedFileError):  # and not the card of a later grainkg
            yield Damage("model", folder.path / f"models/{version:04}" / CARD, f"Model {version}", "is damaged")
    files = {version: [path / name for name in MODEL_FILES] for version, path in registry.versions.items()}
    checked = folder.index("models", _check_model_file).of(path for paths in files.values() for path in paths)
    for version, paths in files.items():
        for path in [path for path in paths if path not in checked.sound][:1]:
            yield Damage("model", path, f"Model {version}", _cause(checked.faults.get(path)))


def _check_model_file(path: Path) -> None:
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
    if fault is None:
        return "is missing, or has not arrived yet"
    return "is damaged" if isinstance(fault, DamagedFileError) else f"cannot be read ({str(fault).rpartition(': ')[2]})"
