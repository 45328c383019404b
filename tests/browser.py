"""The dashboard as a real process, and a real Chromium to use it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PAUSE_SECONDS = 0.15

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SETTLED = """() => document.querySelector('[data-test-script-state=notRunning] h1')
    && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
    && [...document.images].every(image => image.complete)
    && [...document.querySelectorAll('[data-testid=stPlotlyChart]')].every(chart => chart.querySelector('.main-svg'))"""


@contextmanager
def serving(study, **environment):
    """Run the study's dashboard on loopback, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "grainkg", "dashboard", "--no-browser", "--port", str(port), "--study", study]
    process = subprocess.Popen(command, env=os.environ | environment)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, "the dashboard did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@contextmanager
def browsing(height=1000):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        page = browser.new_page(viewport={"width": 1440, "height": height})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def settle(page):
    """Wait until the page has been drawn, and stays so."""
    for _ in range(2):
        page.wait_for_timeout(1000 * PAUSE_SECONDS)
        page.wait_for_function(_SETTLED, polling=50)


def go(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
    page.get_by_role("heading", name=name, level=1).wait_for()
    settle(page)


def press(page, name, role="button"):
    """Click the control of this role, or with none this text."""
    main = page.get_by_test_id("stMain") if name != "Sign in" else page
    (main.get_by_role(role, name=name) if role else main.get_by_text(name, exact=True)).first.click()
    settle(page)


def type_in(page, label, text, role="textbox"):
    (field := page.get_by_role(role, name=label, exact=True)).fill(text)
    field.blur()
    settle(page)


def drop(page, uploader, paths):
    page.get_by_test_id("stFileUploader").nth(uploader).locator("input").set_input_files(paths)
    settle(page)
    page.wait_for_function("!document.querySelector('[data-testid=stFileChip], [data-testid=stFileUploaderFile]')")
    settle(page)


def finish(page):
    """Wait for the job that the page shows to end."""
    page.get_by_role("button", name="Stop", exact=True).wait_for(state="hidden")
    settle(page)


def pick(page, label, option):
    page.get_by_role("combobox", name=label).first.fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)
