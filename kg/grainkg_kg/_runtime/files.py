"""Writes that are atomic and outlast a power cut, and content hashes."""

import errno
import hashlib
import json
import os
import random
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from grainkg_kg.errors import DiskFull

SCRATCH_PATTERN = f".{'[0-9a-f]' * 32}.partial"

# Windows refuses to replace, move or delete a file while a reader, a virus scanner or a cloud drive has it open.
PATIENCE_SECONDS = 10.0 if sys.platform == "win32" else 0.0

_Result = TypeVar("_Result")


def cache_folder() -> Path:
    """Return the folder of what this user's studies share, such as Neo4j and Java."""
    return Path(os.environ.get("GRAINKG_CACHE") or user_cache_path("grainkg")).resolve()


def when_closed(operation: Callable[[], _Result]) -> _Result:
    """Do something to a file, and try again for a while if another program has it open."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return operation()
        time.sleep(random.uniform(0.005, 0.03))  # at random, so as not to keep step with a reader that polls
    return operation()


def move(path: Path, to: Path) -> None:
    """Rename a file or folder at once, in place of any file of the new name."""
    when_closed(lambda: path.replace(to))
    flush_folder(to.parent)


def scratch_path(folder: Path) -> Path:
    """Return a new path in the folder for an unfinished write. It matches the pattern `SCRATCH_PATTERN`."""
    return folder / f".{uuid.uuid4().hex}.partial"


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is whole and on disk."""
    with reporting_full_disk(path):
        make_folder(path.parent)
        scratch = scratch_path(path.parent)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            move(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """Make a folder and its missing parents, so that they outlast a power cut."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for folder in missing:
        flush_folder(folder.parent)


def write_marker(path: Path) -> None:
    """Make an empty marker file, which even a full disk can take."""
    with reporting_full_disk(path), path.open("wb") as empty:
        os.fsync(empty.fileno())
    flush_folder(path.parent)


def delete(path: Path) -> None:
    """Delete a file if it is there, so that a power cut cannot bring it back."""
    when_closed(lambda: path.unlink(missing_ok=True))
    flush_folder(path.parent)


def flush_folder(folder: Path) -> None:
    """Flush a folder to disk. Until then, a power cut can undo a file's making, renaming or deletion."""
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def reporting_full_disk(path: Path) -> Iterator[None]:
    """Turn a full disk, a quota or a limit on the size of files into `DiskFull`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        disk = next(folder for folder in (path.resolve(), *path.resolve().parents) if os.path.ismount(folder))
        raise DiskFull(
            f"there is no room to write on the disk at {disk} ({os.strerror(error.errno)}). "
            "Make room, and run the command again"
        ) from error


def check_room(folder: Path, size: int) -> None:
    """Raise `DiskFull` unless `size` bytes can be written. Free space alone says nothing of quotas."""
    with reporting_full_disk(folder), tempfile.TemporaryFile(dir=folder) as trial:
        trial.write(os.urandom(size))


def append_line(path: Path, line: str) -> None:
    """Append a whole line or nothing. The caller must keep other writers out meanwhile."""
    with reporting_full_disk(path):
        path.touch()
        size = path.stat().st_size
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(line + "\n")
        except OSError:
            os.truncate(path, size)
            raise


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically, making its folder if need be."""
    with _replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically, making its folder if need be."""
    with _replacing(path) as scratch:
        scratch.write_bytes(content)


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """Return a short hash of any values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
