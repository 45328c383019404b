import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, DeviceName, PhaseName, Scheduler, StudyPath
from grainkg.cli.output import SIMULATED, print_json, print_line
from grainkg_kg.errors import GrainKGError, listed

if TYPE_CHECKING:
    from grainkg.workflows.retraining import RetrainReport

BUSY = 75  # the exit code for "try again later"


def retrain(
    inbox: Annotated[
        list[Path] | None, typer.Option("--from", metavar="DIR", help="First take in the new maps that are here.")
    ] = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="First read this sheet again.")] = None,
    phase: PhaseName = None,
    settle: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="A file must have been left alone for this long.")
    ] = 30,
    cron: Annotated[
        str | None, typer.Option(metavar="EXPR", help="Keep running on this schedule, such as '0 2 * * *'.")
    ] = None,
    scheduler: Scheduler = None,
    device: DeviceName = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Train the saved jobs again if the data have changed, and keep the better model."""
    opened = grainkg.Study(study)

    def run() -> "RetrainReport":
        with grainkg.cluster(scheduler):
            report = opened.retrain(*inbox or [], sheet=sheet, phase=phase, settle=settle)
        if as_json:
            print_json(asdict(report))
        else:
            _print(report, opened.simulated)
        return report

    if cron is None:
        report = run()
        raise typer.Exit(BUSY if report.busy else int(bool(report.failed)))
    _run_on_schedule(cron, run)


def _run_on_schedule(cron: str, run: Callable[[], object]) -> None:
    log, stopping = logging.getLogger("grainkg"), threading.Event()

    def stop(*_: object) -> None:
        stopping.set()  # the exit alone is lost if the signal lands in a finaliser
        sys.exit(0)

    signal.signal(signal.SIGTERM, stop)
    while not stopping.is_set():
        due = _next_time(cron)
        log.info("The next run is at %s.", due.isoformat(" "))
        while (left := (due - datetime.now()).total_seconds()) > 0:
            if stopping.is_set():
                return
            time.sleep(min(left, 30))  # in short naps, since the clock may be set or the machine may sleep
        try:
            run()
        except Exception as error:  # one bad night must not end the schedule
            log.error("The run failed: %r", error)


def _next_time(expression: str) -> datetime:
    from cronsim import CronSim, CronSimError

    try:
        return next(CronSim(expression, datetime.now()))
    except (CronSimError, StopIteration) as error:
        raise GrainKGError(
            f"{expression!r} is not a schedule ({error}). Give minute, hour, day, month and weekday, as in '0 2 * * *'"
        ) from error


def _print(report: "RetrainReport", simulated: bool) -> None:
    if report.ingested:
        print_line(f"Took in {listed(report.ingested)}.")
    for job in report.jobs:
        print_line(job["verdict"])
    if report.busy:
        print_line("Another run is at work on this study, so this one did nothing.")
    elif not (report.trained or report.failed):
        print_line("The data have not changed, so there is nothing to do.")
    if simulated and report.trained:
        print_line(SIMULATED)
