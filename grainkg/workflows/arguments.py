"""Arguments that may be one thing or a list of them."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from grainkg_kg.errors import GrainKGError

AnyPath = str | PathLike[str]


def paths_of(given: Iterable[AnyPath | Iterable[AnyPath]]) -> list[Path]:
    paths = []
    for own in given:
        if isinstance(own, str | PathLike):
            paths.append(Path(own).expanduser())
        elif isinstance(own, Iterable) and not hasattr(own, "columns") and not isinstance(own, bytes):
            paths += paths_of(own)
        else:
            raise GrainKGError(f"a {type(own).__name__} is not a path. Save it as a file, and name that")
    return paths


def names_of(given: str | Iterable[str | Iterable[str]] | None) -> list[str]:
    if given is None or isinstance(given, str):
        return [given] if given else []
    return [name for own in given for name in names_of(own)]
