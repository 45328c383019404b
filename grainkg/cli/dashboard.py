import os
from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import DeviceName, StudyPath
from grainkg_kg._runtime.device import DEVICE_VARIABLE


def dashboard(
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The port to listen on.")] = 8501,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS",
            help="The address to listen on. To let other computers in, also set GRAINKG_DASHBOARD_PASSWORD.",
        ),
    ] = "127.0.0.1",
    browser: Annotated[bool, typer.Option("--browser/--no-browser", help="Open it in your browser.")] = True,
    device: DeviceName = None,
    study: StudyPath = Path(),
) -> None:
    """Open the study in a web browser.

    There you can upload maps and sheets, look at them, run queries, train models, and predict and explain.
    """
    from grainkg_dashboard.server import serve

    if device:  # each visitor has a thread, and each long job a process
        os.environ[DEVICE_VARIABLE] = device
    serve(grainkg.Study(study).path, host, port, browser)
