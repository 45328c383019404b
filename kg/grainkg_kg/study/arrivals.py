"""Telling files that have arrived from those that are still being written."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

SETTLE_SECONDS = 30.0


def unsettled(paths: Iterable[Path], seconds: float) -> set[Path]:
    """The files, at or under `paths`, that change within this many seconds. It waits only if one has just changed."""
    paths = list(paths)
    before = _stamps(paths)
    # The change time too, since a copy may be given its original's date.
    newest = max((max(stamp[1:]) for stamp in before.values()), default=0)
    time.sleep(min(max(newest / 1e9 + seconds - time.time(), 0), seconds))
    return {path for path, stamp in _stamps(paths).items() if before.get(path) != stamp}


def _stamps(paths: list[Path]) -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for path in (file for own in paths for file in (own.rglob("*") if own.is_dir() else [own])):
        with suppress(OSError):
            if path.is_file():
                stat = path.stat()
                stamps[path.resolve()] = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return stamps
