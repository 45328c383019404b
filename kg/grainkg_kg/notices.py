"""Notices: the record of each thing that was dropped, merged or assumed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from grainkg_kg.progress import log


class Notice(NamedTuple):
    """A record of something that was dropped, merged or assumed, and of what the user can do about it.

    Attributes
    ----------
    subject
        The file, worksheet, row or sample that it is about.
    cause
        What happened, and why.
    remedy
        What the user can do. It is empty if there is nothing to do.
    figure
        Where many samples share a cause, this sample's value of the quantity in question.
    """

    subject: str
    cause: str
    remedy: str = ""
    figure: str = ""

    def __str__(self) -> str:
        if self.figure:
            return sentences(f"{self.cause}: {self.subject} ({self.figure})", self.remedy)
        return sentences(f"{self.subject}: {self.cause}" if self.subject else self.cause, self.remedy)


_collected: ContextVar[list[Notice] | None] = ContextVar("notices", default=None)


def sentences(*texts: str) -> str:
    """Join the texts that are not blank, each with a full stop."""
    return " ".join(f"{text}." for text in texts if text)


def notify(subject: Path | str, cause: str, remedy: str = "") -> None:
    """Give a notice to whoever is collecting them. If no one is, it is logged as a warning."""
    notice, collected = Notice(str(subject), cause, remedy), _collected.get()
    if collected is None:
        log.warning("%s", notice)
    elif notice not in collected:
        collected.append(notice)


@contextmanager
def collecting_notices() -> Iterator[list[Notice]]:
    """Yield a list that receives this thread's notices in place of the log."""
    notices: list[Notice] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)
