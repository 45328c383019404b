"""The study as the pages see it, from one change of its folder to the next."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from grainkg.report.snapshot import Snapshot
from grainkg.study import Study
from grainkg_kg._runtime.files import digest
from grainkg_kg.study.folder import ACCEPTED_FILE, SETTINGS_FILE, StudyFolder
from grainkg_kg.study.overlays import overlay_fingerprints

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

    def key_of(self, sample: str) -> tuple[str, str, str | None, bool]:
        """Return all that a figure of one sample depends on."""
        return sample, self.records[sample].fingerprint, self._overlays.get(sample), self.simulated

    @cached_property
    def _overlays(self) -> dict[str, str]:
        return overlay_fingerprints(self.folder, self.records)


def change_stamp(study: Path, with_overlays: bool = True) -> str:
    """Return a hash that changes whenever the study does, without reading any file."""
    paths = [study / SETTINGS_FILE, study / ACCEPTED_FILE, *study.glob("models/[!.]*/*")]
    entries: list[Path | os.DirEntry[str]] = list(paths)
    for kind in ("samples", "points", "sheets", "grain_values", "models", *["overlays"] * with_overlays):
        with suppress(FileNotFoundError):
            entries += [entry for entry in os.scandir(study / kind) if not entry.name.startswith(".")]
    marks = []
    for entry in entries:
        with suppress(FileNotFoundError):
            stat = entry.stat()
            marks.append((os.fspath(entry), stat.st_mtime_ns, stat.st_size))
    return digest(sorted(marks))
