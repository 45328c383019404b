"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class GrainKGError(Exception):
    """Something is wrong with the input or the set-up; the message names the cause."""


class DiskFull(GrainKGError):
    """A write found no room. The message is the same for every file on that disk, so that it need be said only once."""


@contextmanager
def naming(source: Path | str) -> Iterator[None]:
    """Put the name of the file or sample in front of whatever goes wrong with it."""
    try:
        yield
    except DiskFull:
        raise  # which is not that file's fault
    except GrainKGError as error:
        raise type(error)(f"{source}: {error}") from error
    except OSError as error:
        raise GrainKGError(f"{source}: {error.strerror or error}") from error


def described(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}"


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
