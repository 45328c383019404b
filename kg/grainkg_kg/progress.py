"""Progress and notes, always on standard error so that results can be piped."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("grainkg")


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar, or a spinner if there is no total. Yields `advance(steps=1, note="")`.

    Where standard error is not a terminal, one log line stands for the bar. Each advance is a debug record.
    """
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        log.info("%s", description)
    bar_columns = [BarColumn(), MofNCompleteColumn()] if total else []
    with Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        *bar_columns,
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_terminal and log.isEnabledFor(logging.WARNING)),
    ) as display:
        task = display.add_task(description, total=total, note="")

        def advance(steps: int = 1, note: str = "") -> None:
            display.update(task, advance=steps, note=note)
            log.debug("%s", description, extra={"share": display.tasks[0].percentage / 100, "note": note})

        yield advance
