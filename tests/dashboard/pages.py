"""Helpers that drive the pages through Streamlit's AppTest."""

import re
import time

from grainkg_dashboard.services import jobs


def go_to(app, page, **tabs):
    app.switch_page(f"views/{page}.py")
    app.open_tabs = {f"{key} tab": name for key, name in tabs.items()}
    return rerun(app)


def rerun(app):
    for key, name in app.open_tabs.items():  # AppTest does not send a tab back as a browser does
        app.session_state[key] = name
    app.run()
    assert not app.exception and "went wrong" not in text_of(app.error)
    return app


def by_label(elements, label):
    return next(element for element in elements if text_of([element], "label").startswith(label))


def press(app, label):
    by_label(app.button, label).click()
    return rerun(app)


def text_of(elements, part="value"):
    return re.sub(r"\\(.)|\u2060", r"\1", " ".join(getattr(element, part) for element in elements))


def as_uploads(*paths):
    return [(path.name, path.read_bytes(), "text/plain") for path in paths]


def wait_for(study, kind):
    deadline = time.monotonic() + 300
    while (job := jobs.latest(study.path, kind)).running and time.monotonic() < deadline:
        time.sleep(0.2)
    return job


def run_job(app, study, button, kind):
    press(app, button)
    job = wait_for(study, kind)
    assert job.error is None
    return rerun(app)
