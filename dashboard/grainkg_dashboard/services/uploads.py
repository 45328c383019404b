"""Files that arrive from a browser. They lie in the study only for as long as it takes to read them."""

import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from grainkg.study import Study
from grainkg_kg.errors import GrainKGError
from grainkg_kg.results import safe_file_name
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.ingest import IngestReport

MAX_UPLOAD_MB = 500  # for each file

_FOLDER, _BATCH = ".uploads", "uploaded"
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


class Upload(Protocol):
    """What is needed of a file from Streamlit's uploader. `size` is in bytes."""

    name: str
    size: int

    def getvalue(self) -> bytes: ...


def safe_name(name: str) -> str:
    """Return the last part of an upload's name, which cannot lead out of a folder."""
    last = re.split(r"[/\\]", name)[-1].strip()
    if (
        not last
        or last.startswith(".")
        or not last.isprintable()
        or len(last.encode()) > 200
        or _DEVICES.fullmatch(last)
    ):
        raise GrainKGError(f"{name[:80]!r} cannot be a file's name. Rename the file")
    return safe_file_name(last) if sys.platform == "win32" else last


@contextmanager
def saved_uploads(
    study: Study, files: Sequence[Upload], sheet: Upload | None
) -> Iterator[tuple[list[Path], Path | None]]:
    """Write uploads to disk for the length of the block, and yield the paths of the maps and of the sheet.

    The maps' paths are new each time, so that none replaces a sample unasked. A sheet replaces its namesake.
    """
    for upload in [*files, *filter(None, [sheet])]:
        if upload.size > MAX_UPLOAD_MB * 2**20:
            raise GrainKGError(f"{upload.name} is over the limit of {MAX_UPLOAD_MB} MB. Add it with `grainkg ingest`")
    names, home = [safe_name(upload.name) for upload in files], study.path / _FOLDER
    counts = Counter(name.casefold() for name in names)
    if repeated := [name for name in names if counts[name.casefold()] > 1]:
        raise GrainKGError(f"two of the files are called {repeated[0]}. Rename one of them")
    sheet_path = home / safe_name(sheet.name) if sheet else None
    home.mkdir(exist_ok=True)
    with StudyFolder(study.path).locked("uploads"), tempfile.TemporaryDirectory(prefix="batch-", dir=home) as scratch:
        (batch := Path(scratch) / _BATCH).mkdir()
        try:
            for upload, name in zip(files, names, strict=True):
                (batch / name).write_bytes(upload.getvalue())
            if sheet and sheet_path:
                sheet_path.write_bytes(sheet.getvalue())
            yield [batch / name for name in names], sheet_path
        finally:
            if sheet_path:
                sheet_path.unlink(missing_ok=True)


def ingest(study: Study, files: Sequence[Upload], sheet: Upload | None, phase: str, replace: bool) -> IngestReport:
    """Add uploaded maps and a sheet to the study."""
    with saved_uploads(study, files, sheet) as (paths, sheet_path):
        return study.ingest(*paths, sheet=sheet_path, phase=phase.strip() or None, replace=replace)


def without_folders(study: Study, message: str) -> str:
    """Remove the upload folders from a message, so that files have the names that their owner knows."""
    slash = re.escape(os.sep)
    return re.sub(rf"{re.escape(str(study.path / _FOLDER))}{slash}(batch-\w+{slash}({_BATCH}{slash})?)?", "", message)
