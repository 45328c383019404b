"""The study as the pages see it, from one change of its folder to the next."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from grainkg.report.snapshot import Snapshot
from grainkg.study import Study
from grainkg_kg._runtime.files import digest
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.study.folder import SETTINGS_FILE, StudyFolder
from grainkg_kg.study.models import CARD
from grainkg_kg.study.settings import change_setting
from grainkg_kg.study.sheet_intake import refresh_sheets

_Value = TypeVar("_Value")


class StudyState(Snapshot):
    """A snapshot that remembers what the pages derive from it. Changes go through its `study`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.stamp = change_stamp(study.path)  # before reading, so that a change meanwhile is seen as one
        self._derived: dict[object, Any] = {}
        super().__init__(StudyFolder(study.path))

    def cached(self, derive: Callable[[Snapshot], _Value]) -> _Value:
        """Return `derive(self)`, which is computed only once. `derive` must be a function of an imported module."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(_Value, self._derived[derive])


def change_stamp(study: Path) -> str:
    """Return a hash that changes whenever the study does, without reading any file."""
    marks = []
    for pattern in ("*.toml", "*.json", "samples/[!.]*", "sheets/[!.]*", "models/[!.]*", f"models/[!.]*/{CARD}"):
        for path in study.glob(pattern):
            with suppress(FileNotFoundError):
                stat = path.stat()
                marks.append((str(path), stat.st_mtime_ns, stat.st_ino))
    return digest(sorted(marks))


def set_role(snapshot: Snapshot, column: str, role: Role) -> None:
    """Correct a column's role in the study's settings, unless the sheet cannot be read with it."""
    folder, samples = snapshot.folder, list(snapshot.records)
    with folder.locked():
        roles = {**folder.settings.columns, column: role}
        folder.sheet(samples, roles).frames(samples, snapshot.settings.frame)  # raises before anything is written
        change_setting(folder.path / SETTINGS_FILE, "columns", roles)
        refresh_sheets(folder)
