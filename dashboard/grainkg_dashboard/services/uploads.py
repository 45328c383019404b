"""Files that arrive from a browser. They lie on disk only for as long as it takes to read them."""

import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from grainkg.study import Study
from grainkg_kg._runtime.files import move
from grainkg_kg.errors import GrainKGError
from grainkg_kg.results import safe_file_name
from grainkg_kg.study.ingest import IngestReport

MAX_UPLOAD_MB = 500  # for each file
WORKBOOKS = ["xlsx", "xlsm", "xls", "ods"]

_MOST_LEVELS = 4  # of an uploaded folder
_SHEETS, _MAPS = ".uploads", "uploaded"
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_OWN_FOLDERS = re.compile(r"\.jobs[/\\]\w+[/\\]files[/\\]|\.uploads[/\\]|batch-\w+[/\\](uploaded[/\\])?")


class Upload(Protocol):
    """What is needed of a file from Streamlit's uploader. `size` is in bytes."""

    name: str
    size: int
    file_id: str

    def getvalue(self) -> bytes: ...


def safe_name(name: str) -> str:
    """Return the last part of an upload's name, which cannot lead out of a folder."""
    last = re.split(r"[/\\]", name)[-1].strip()
    is_plain = last and not last.startswith(".") and last.isprintable() and not _DEVICES.fullmatch(last)
    if not is_plain or len(last.encode()) > 200:
        raise GrainKGError(f"{name[:80]!r} cannot be a file's name. Rename the file")
    return safe_file_name(last) if sys.platform == "win32" else last


def write_uploads(maps: Sequence[Upload], sheets: Sequence[Upload], folder: Path) -> tuple[list[Path], list[Path]]:
    """Write uploads into a folder, and return the paths of the maps and of the sheets.

    The maps' paths are new each time, so that none replaces a sample unasked.
    """
    batch = Path(tempfile.mkdtemp(prefix="batch-", dir=folder)) / _MAPS
    return _write(maps, batch, _MOST_LEVELS), _write(sheets, folder / _SHEETS, 1)


@contextmanager
def saved_uploads(maps: Sequence[Upload], sheets: Sequence[Upload] = ()) -> Iterator[tuple[list[Path], list[Path]]]:
    """Yield the paths of `write_uploads` in a folder that is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="batch-") as scratch:
        yield write_uploads(maps, sheets, Path(scratch))


def ingest_waiting(study: Study, folder: Path, phase: str, replace: bool) -> IngestReport:
    """Add what `write_uploads` left in a folder, and delete it. A sheet is taken for an edit of its namesake."""
    (home := study.path / _SHEETS).mkdir(exist_ok=True)
    sheets = [home / path.name for path in sorted(folder.glob(f"{_SHEETS}/*"))]
    try:
        for path in sheets:
            move(folder / _SHEETS / path.name, path)
        maps = sorted(folder.glob(f"batch-*/{_MAPS}/*"))
        return study.ingest(*maps, sheet=sheets, phase=phase.strip() or None, replace=replace)
    finally:
        shutil.rmtree(home, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)


def without_folders(study: Path, message: str) -> str:
    """Remove the upload folders from a message, so that files have the names that their owner knows."""
    for parent in (study, Path(tempfile.gettempdir())):
        message = re.sub(rf"{re.escape(str(parent))}[/\\](?=\.jobs|\.uploads|batch-)", "", message)
    return _OWN_FOLDERS.sub("", message)


def _write(files: Sequence[Upload], folder: Path, levels: int) -> list[Path]:
    for upload in files:
        if upload.size > MAX_UPLOAD_MB * 2**20:
            raise GrainKGError(f"{upload.name} is over the limit of {MAX_UPLOAD_MB} MB. Add it with `grainkg ingest`")
    paths = [folder.joinpath(*_safe_parts(upload.name)[-levels:]) for upload in files]
    counts = Counter(str(path).casefold() for path in paths)
    if repeated := [path.name for path in paths if counts[str(path).casefold()] > 1]:
        raise GrainKGError(f"two of the files are called {repeated[0]}. Rename one of them")
    for upload, path in zip(files, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(upload.getvalue())
    return paths


def _safe_parts(name: str) -> list[str]:
    """Split the name of a file that came in a folder. No part of it can lead out of ours."""
    folders = [part for part in re.split(r"[/\\]", name)[:-1] if part.strip(". ") and ":" not in part]
    return [*map(safe_name, folders), safe_name(name)]
