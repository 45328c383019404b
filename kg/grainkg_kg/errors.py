"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class GrainKGError(Exception):
    """Raised when something is wrong with the input or the set-up, and the user can put it right.

    The message names the file, sample or setting at fault and, where there is one, the remedy. Any other exception
    is a fault in grainkg.

    Examples
    --------
    >>> import grainkg
    >>> try:
    ...     grainkg.Recipe(load="up")
    ... except grainkg.GrainKGError as error:
    ...     print("not a load direction" in str(error))
    True
    """


class DiskFull(GrainKGError):
    """Raised when a write finds no room. The message names the disk, not the file, so it is shown only once."""


class MissingFileError(GrainKGError):
    """A stored file is not there. Readers take no lock, so another command may just have removed it."""


class DamagedFileError(GrainKGError):
    """A stored file does not hold what was written to it."""


@contextmanager
def errors_about(source: Path | str) -> Iterator[None]:
    """Put the name of the file or sample in front of whatever goes wrong with it."""
    try:
        yield
    except DiskFull:
        raise  # which is not that file's fault
    except GrainKGError as error:
        raise type(error)(f"{source}: {error}") from error
    except OSError as error:
        raise GrainKGError(f"{source}: {error.strerror or error}") from error


def error_message(error: Exception) -> str:
    """Return an error's message, with the file's name and without the error number if it is an `OSError`."""
    if not isinstance(error, OSError):
        return str(error)
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def listed(names: Iterable[object], most: int = 12) -> str:
    """Join names with commas for a message, and cut the list short after `most` of them."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 grain" or "1,200 grains"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
