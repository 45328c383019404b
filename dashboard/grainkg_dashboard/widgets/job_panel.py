"""A job on a page: its button, its progress, and what came of it."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from grainkg_dashboard import cache
from grainkg_dashboard.services import jobs
from grainkg_dashboard.services.jobs import RESULT, Job
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import show


def start(kind: str, title: str, request: dict[str, Any], prepare: Callable[[Path], None] | None = None) -> Job | None:
    """Start a job, or show why it cannot be started."""
    with show.user_errors():
        return jobs.start(cache.study_path(), kind, title, request, prepare)
    return None


def running_now() -> None:
    """Say which jobs are under way, whatever page is open."""
    for job in jobs.under_way(cache.study_path()):
        st.caption(f":material/hourglass_top: {show.literal(job.title)}")


def follow(kind: str) -> Job | None:
    """Show the progress or the error of the last job of this kind, and return it if it ended well."""
    if not (job := jobs.latest(cache.study_path(), kind)):
        return None
    if job.running:
        with st.container(border=True):
            _progress(kind)
    elif job.error:
        st.error(f"**{show.literal(job.title)}.** {show.message(job.error)}")
        show.warnings(job.warnings)
        dismiss(kind)
    return job if job.outcome is not None else None


def dismiss(kind: str) -> None:
    """Offer to clear a job's outcome, which otherwise stays."""
    if st.button("Dismiss", key=f"dismiss {kind}", type="tertiary", icon=":material/close:"):
        jobs.dismiss(cache.study_path(), kind)
        st.rerun()


def ask(state: StudyState, kind: str, button: str, title: str, request: dict[str, Any]) -> Job | None:
    """Offer to start a job, and return the finished one only if it answers this very request."""
    if st.button(button, type="primary", key=f"start {kind}") and start(kind, title, request):
        st.rerun()
    last = jobs.latest(state.study.path, kind)
    if last and not last.running and last.request != json.loads(json.dumps(request)):
        st.caption(f"The last run was for other choices: {show.literal(last.title)}.")
        return None
    if not (job := follow(kind)) or job.request != json.loads(json.dumps(request)):
        return None
    st.subheader(show.literal(job.title))
    if job.stamp != jobs.stamp_for(state.study.path, kind):
        st.warning("The study has changed since this was made.")
    show.warnings(job.warnings)
    return job


def table(job: Job, name: str) -> pd.DataFrame | None:
    """Return one of a job's tables, if it made that."""
    path = _file(job, f"{RESULT}_{name}.parquet")
    return pd.read_parquet(path).drop(columns="simulated", errors="ignore") if path.exists() else None


def figure(job: Job, name: str) -> None:
    """Show one of a job's figures, if it made that."""
    if (path := _file(job, f"{RESULT}_{name}.png")).exists():
        show.picture(path.read_bytes(), name)
        with st.container(horizontal=True):
            for file in (path, path.with_suffix(".pdf")):
                show.download(file.suffix[1:].upper(), file.read_bytes, f"{job.title} {name}{file.suffix}")


def notes(job: Job) -> None:
    """Show what a job says of its own result."""
    warned = " ".join(job.warnings)
    if unsaid := [note for note in (job.outcome or {})["notes"] if note.rstrip(".") not in warned]:
        st.info("\n".join(f"- {show.message(note)}" for note in unsaid))


def _file(job: Job, name: str) -> Path:
    return jobs.files_of(cache.study_path(), job.kind) / name


@st.fragment(run_every=1)
def _progress(kind: str) -> None:
    job = jobs.latest(cache.study_path(), kind)
    if not (job and job.running):
        st.rerun()
    minutes, seconds = divmod(int(time.time() - job.started), 60)
    st.markdown(f"**{show.literal(job.title)}**")
    st.progress(min(job.share, 1.0), show.literal(job.step))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{minutes}:{seconds:02} so far. You can leave this page or close the browser: it goes on.")
        if st.button("Stop", key=f"stop {kind}"):
            jobs.stop(cache.study_path(), kind)
            st.rerun()
