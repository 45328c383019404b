"""Telling files that have arrived from those that are still being written."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

SETTLE_SECONDS = 30.0


def files_still_changing(paths: Iterable[Path], seconds: float) -> set[Path]:
    """Return the files, at or under `paths`, that change within `seconds`. It waits only if one has just changed."""
    paths = list(paths)
    before = _file_stamps(paths)
    # The change time counts too, since a copy may be given its original's modification time.
    newest_ns = max((max(modified, changed) for _, modified, changed in before.values()), default=0)
    time.sleep(min(max(newest_ns / 1e9 + seconds - time.time(), 0), seconds))
    return {file for file, stamp in _file_stamps(paths).items() if before.get(file) != stamp}


def _file_stamps(paths: list[Path]) -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            with suppress(OSError):
                if file.is_file():
                    stat = file.stat()
                    stamps[file.resolve()] = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return stamps
