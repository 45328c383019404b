"""Starting Streamlit behind the guard."""

import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from grainkg_dashboard.server.guard import Guard, is_loopback
from grainkg_dashboard.server.warming import warm_up
from grainkg_dashboard.services.uploads import MAX_UPLOAD_MB
from grainkg_kg.errors import GrainKGError

APP = Path(__file__).parents[1] / "app.py"
STUDY_VARIABLE, PASSWORD_VARIABLE = "GRAINKG_DASHBOARD_STUDY", "GRAINKG_DASHBOARD_PASSWORD"  # environment variables
MIN_PASSWORD_LENGTH = 12

_SIGN_IN_VARIABLE = "GRAINKG_DASHBOARD_SIGN_IN"

# These overrule any Streamlit settings of the user's own.
SETTINGS: dict[str, Any] = {
    "browser.gatherUsageStats": False,
    "client.disableDataExport": True,  # a table's own download would leave formulas live
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,  # it would ask an outside service for this machine's address
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_UPLOAD_MB,
    "theme.base": "light",
    "theme.baseFontSize": 15,
    "theme.borderColor": "#d9e0e7",
    "theme.primaryColor": "#0b6aa2",
    "theme.secondaryBackgroundColor": "#f3f6f9",
    "theme.textColor": "#1b2733",
    "theme.yellowTextColor": "#6b4e00",
}


def has_password() -> bool:
    """Return whether visitors have to sign in."""
    return _SIGN_IN_VARIABLE in os.environ


def serve(study: Path, host: str, port: int, browser: bool) -> None:
    """Serve a study's dashboard until Ctrl+C, and open it in a browser if asked."""
    password = os.environ.pop(PASSWORD_VARIABLE, "") or None  # so that no child process inherits it
    if password is None and not is_loopback(host):
        raise GrainKGError(
            f"other machines could reach {host!r}, so the dashboard needs a password. Set {PASSWORD_VARIABLE}"
        )
    if password and len(password) < MIN_PASSWORD_LENGTH:
        raise GrainKGError(f"{PASSWORD_VARIABLE} must have at least {MIN_PASSWORD_LENGTH} characters")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise GrainKGError(
            f"the dashboard cannot listen on {host}, port {port} ({error.strerror}). Try another `port`"
        ) from error
    name = f"[{host}]" if ":" in host else host
    if host in ("0.0.0.0", "::"):
        name = "localhost"
    address, log = f"http://{name}:{port}", logging.getLogger("grainkg")

    @asynccontextmanager
    async def announce(_: object) -> AsyncIterator[None]:
        log.info("The dashboard is at %s. Stop it with Ctrl+C.", address)
        if not is_loopback(host):
            log.warning("Plain HTTP shows the password and the data to the network. Use a VPN or an HTTPS proxy.")
        threading.Thread(target=warm_up, args=[study], daemon=True).start()
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        yield

    os.environ[STUDY_VARIABLE], sys.argv = str(study), [str(APP)]
    if password:
        os.environ[_SIGN_IN_VARIABLE] = "1"
    log.setLevel(logging.DEBUG)  # for the progress bars
    app = st.App(APP, lifespan=announce, middleware=[Middleware(Guard, password=password, port=port)])
    with suppress(KeyboardInterrupt):
        app.run(config=SETTINGS | {"server.address": host, "server.port": port})
