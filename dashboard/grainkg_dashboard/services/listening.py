"""Hearing the warnings and the progress that grainkg logs, so that a page can show them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from grainkg_kg.progress import log

_on_warning: ContextVar[Callable[[str], None] | None] = ContextVar("on_warning", default=None)
_on_progress: ContextVar[Callable[[str, float], None] | None] = ContextVar("on_progress", default=None)


@contextmanager
def listen(on_warning: Callable[[str], None] = lambda text: None) -> Iterator[list[str]]:
    """Yield a list that receives each warning once. An outer listener does not hear them."""
    heard: list[str] = []

    def hear(text: str) -> None:
        if text not in heard:
            heard.append(text)
            on_warning(text)

    token = _on_warning.set(hear)
    try:
        yield heard
    finally:
        _on_warning.reset(token)


@contextmanager
def follow(on_progress: Callable[[str, float], None]) -> Iterator[None]:
    """Report each step of the work, with the share of it that is done."""
    token = _on_progress.set(on_progress)
    try:
        yield
    finally:
        _on_progress.reset(token)


def repeat(warnings: Iterable[str]) -> None:
    """Give these warnings to whoever is listening."""
    if hear := _on_warning.get():
        for text in warnings:
            hear(text)


class _Relay(logging.Handler):
    def handle(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            repeat([record.getMessage()])
        elif report := _on_progress.get():
            report(record.getMessage(), getattr(record, "share", 0.0))
        return True


log.addHandler(_Relay())
