"""Arguments that may be one thing or a list of them."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from grainkg_kg.errors import GrainKGError

AnyPath = str | PathLike[str]


def as_paths(arguments: Iterable[AnyPath | Iterable[AnyPath]]) -> list[Path]:
    """Flatten paths and lists of paths into one list, with `~` expanded."""
    paths = []
    for argument in arguments:
        if isinstance(argument, str | PathLike):
            paths.append(Path(argument).expanduser())
        # Bytes and DataFrames can be iterated too, but not into paths.
        elif isinstance(argument, Iterable) and not hasattr(argument, "columns") and not isinstance(argument, bytes):
            paths += as_paths(argument)
        else:
            raise GrainKGError(f"a {type(argument).__name__} is not a path. Save it as a file, and name that")
    return paths


def as_names(arguments: str | Iterable[str | Iterable[str]] | None) -> list[str]:
    """Flatten None, a name, or nested lists of names into one list."""
    if arguments is None or isinstance(arguments, str):
        return [arguments] if arguments else []
    return [name for argument in arguments for name in as_names(argument)]
