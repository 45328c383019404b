"""Writes that are atomic and outlast a power cut, and content hashes."""

import errno
import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grainkg_kg.errors import DiskFull

SCRATCH = ".*.partial"


def scratch_in(folder: Path) -> Path:
    return folder / SCRATCH.replace("*", uuid.uuid4().hex)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is whole and on disk."""
    with needing_room(path):
        make_folder(path.parent)
        scratch = scratch_in(path.parent)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
        flush_names(path.parent)


def make_folder(path: Path) -> None:
    missing = [own for own in (path, *path.parents) if not own.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for made in missing:
        flush_names(made.parent)


def mark(path: Path) -> None:
    """Make an empty file, which a full disk can still take."""
    with needing_room(path), path.open("wb") as empty:
        os.fsync(empty.fileno())
    flush_names(path.parent)


def delete(path: Path) -> None:
    path.unlink()
    flush_names(path.parent)


def flush_names(folder: Path) -> None:
    """Until its folder is flushed, a power cut can undo a file's making, renaming or deletion."""
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """Turn a full disk, a quota or a limit on the size of files into `DiskFull`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        disk = next(own for own in (path.resolve(), *path.resolve().parents) if os.path.ismount(own))
        raise DiskFull(
            f"there is no room to write on the disk at {disk} ({os.strerror(error.errno)}). "
            "Make room, and run the command again"
        ) from error


def check_room(folder: Path, size: int) -> None:
    """By writing, since the free space says nothing of quotas and limits."""
    with needing_room(folder), tempfile.TemporaryFile(dir=folder) as trial:
        trial.write(os.urandom(size))


def append_line(path: Path, line: str) -> None:
    """Whole or not at all, if writers take turns."""
    with needing_room(path):
        path.touch()
        size = path.stat().st_size
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(line + "\n")
        except OSError:
            os.truncate(path, size)
            raise


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
