"""Where a stored file came from, without writing this computer's paths into a study that may be sent to others.

The study holds the source's own name, and a hash of its folder. The user's cache says which folder has that hash.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from grainkg_kg._runtime.files import cache_folder, digest, write_text
from grainkg_kg.errors import GrainKGError

_MOST_LEVELS_UP = 2  # a longer way from the study to its source would spell out much of a path


def parts_of(source: str) -> tuple[str, ...]:
    """Split a path that may have been written on another system."""
    return PurePosixPath(source.replace("\\", "/")).parts


def remember(folder: Path) -> None:
    """Note on this computer which folder has this hash."""
    if not (note := _note_of(digest(str(folder)))).exists() and folder.is_dir():
        with suppress(OSError, GrainKGError):  # then a changed file is merely taken for another of its name
            write_text(note, str(folder))
        _folder_of.cache_clear()


def concealed(source: str, study: Path) -> dict[str, Any]:
    """Return the notes that stand for a source's path: its last two names as `source`, and its `place`."""
    path, home = Path(source), Path.home()
    names = [name for name in parts_of(source)[-2:] if name != "/" and not name.endswith(":")]
    if not path.is_absolute():  # it came from another computer
        return {"source": "/".join(names), "place": {}}
    remember(path.parent)
    place = {"folder": digest(str(path.parent)), "study": digest(str(study))}
    with suppress(ValueError):  # it is on another drive
        relative, shared = Path(os.path.relpath(path, study)), Path(os.path.commonpath([path, study]))
        if relative.parts.count("..") <= _MOST_LEVELS_UP and shared not in home.parents and shared.name:
            place["relative"] = relative.as_posix()
    return {"source": path.name if path.parent == home else "/".join(names), "place": place}


def located(notes: dict[str, Any], study: Path) -> tuple[str, Path | None]:
    """Return where a source is on this computer, or else its name. One that moved with the study is followed.

    If the study was only copied, the second value is where the copy of its source would be.
    """
    source, place = notes["source"], notes.get("place", {})
    if "folder" in place and (folder := _folder_of(place["folder"])):
        source = f"{folder.rstrip(os.sep)}{os.sep}{source.rpartition('/')[2]}"
    if "relative" not in place or place["study"] == _digest_of(study):
        return source, None
    with suppress(OSError):
        beside = (study / place["relative"]).resolve()
        is_still_there = Path(source).is_absolute() and Path(source).exists()
        return (str(beside), None) if beside.exists() and not is_still_there else (source, beside)
    return source, None


def without_folders(message: str, paths: Iterable[Path]) -> str:
    """Shorten these paths, wherever a message has them, to their last names."""
    folders = {str(folder) for path in paths for folder in (path.absolute().parent, path.resolve().parent)}
    for folder in sorted(folders, key=len, reverse=True):
        message = message.replace(folder + os.sep, "")
    return message


def _note_of(folder_digest: str) -> Path:
    return cache_folder() / "places" / folder_digest


@lru_cache(1024)
def _folder_of(folder_digest: str) -> str | None:
    with suppress(OSError, ValueError):
        return _note_of(Path(folder_digest).name).read_text(encoding="utf-8")
    return None


@lru_cache(8)
def _digest_of(study: Path) -> str:
    return digest(str(study))
