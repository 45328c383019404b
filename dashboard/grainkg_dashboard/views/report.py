"""Take the results away: the paper set as files, or the study as one report."""

from typing import Any

import streamlit as st

from grainkg.report.sections import MAX_DETAILED_SAMPLES, detailed_samples
from grainkg_dashboard import cache
from grainkg_dashboard.services import jobs
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, job_panel, kept, show
from grainkg_kg.errors import counted

MAP_FILES = {"ctf": ".ctf", "ang": ".ang", "tesr": "Neper's .tesr"}


def offer(state: StudyState, kind: str, file: str, label: str, name: str) -> None:
    path = jobs.files_of(state.study.path, kind) / file
    show.download(f"{label} ({path.stat().st_size / 1e6:.1f} MB)", path.read_bytes, f"{name}{path.suffix}", True)


def paper_set(state: StudyState, scope: dict[str, Any], words: str) -> None:
    st.caption("Each figure as PDF and PNG with its CSV, the captions, the methods, and the tables as one workbook.")
    st.caption("The tables always have every condition.")
    with_samples = bool(state.records) and kept.checkbox("Each map's own tables and figures too", key="with samples")
    formats = ["csv", "png"]
    if with_samples:
        formats += kept.multiselect(
            "And the cleaned maps as", list(MAP_FILES), format_func=MAP_FILES.get, key="map files"
        )
    title = f"Paper set, with {words}" + (", and each map's files" if with_samples else "")
    if job_panel.ask(
        state, "export", "Make the paper set", title, scope | {"with_samples": with_samples, "formats": formats}
    ):
        offer(state, "export", jobs.ARCHIVE, "Download the paper set", f"{state.study.path.name} {title}")


def report(state: StudyState, scope: dict[str, Any], words: str) -> None:
    st.caption("One HTML file to send or print. It opens in any browser, with no network.")
    version = choose.model(state, "report").version if state.models else None
    samples = detailed_samples(state)
    if scope["conditions"]:
        samples = [maps[0] for name in scope["conditions"] if (maps := state.conditions.fields.counted.get(name))]
    if state.records:
        label = "Samples to show in detail"
        samples = kept.multiselect(
            label,
            list(state.records),
            samples,
            max_selections=MAX_DETAILED_SAMPLES,
            key=f"detailed {scope['conditions']}",
        )
    title = f"Report, with {words}" + (f", and model {version}" if version else "")
    if job_panel.ask(state, "report", "Write the report", title, scope | {"version": version, "samples": samples}):
        offer(state, "report", jobs.REPORT, "Download the report", f"{state.study.path.name} {title}")


state = cache.state()
show.heading("Report", "Take the results away: all the files for a paper, or one report of the whole study.")
if state.is_empty:
    show.stop_and_refer("There is nothing to report yet. Add maps or a sheet first.", "Study")
names, subset = choose.conditions(state)
words = (f"the figures of {counted(len(names), 'condition')}" if names else "all conditions") + (
    f", subset {subset}" if subset else ""
)
tabs = {"Paper set": paper_set, "HTML report": report}
with show.tabs(*tabs, key="report tab") as tab:
    tabs[tab](state, {"conditions": names, "subset": subset}, words)
