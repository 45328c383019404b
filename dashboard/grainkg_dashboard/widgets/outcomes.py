"""What an ingest did, in full, and what it has left to do."""

from typing import Any

import streamlit as st

from grainkg_dashboard import cache
from grainkg_dashboard.services import jobs
from grainkg_dashboard.services.jobs import Job
from grainkg_dashboard.services.samples import samples_to_redo
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import job_panel, show
from grainkg_kg.errors import counted
from grainkg_kg.study.places import parts_of


def maps_to_redo(state: StudyState) -> None:
    """Warn that some maps were not made with the study's settings, so that any page may mix two analyses."""
    place, outdated = st.container(), state.cached(samples_to_redo)
    if outdated and not any(job.kind in ("ingest", "redo") for job in jobs.under_way(state.study.path)):
        with place.container(horizontal=True, vertical_alignment="center"):
            st.warning(
                f"{len(outdated)} of the {len(state.records)} maps were made with other settings than are now set, or "
                "by an earlier grainkg. Until they are redone, results may mix the two."
            )
            request = {"phase": "", "replace": False}
            if st.button("Redo them", type="primary") and job_panel.start("ingest", "Redoing the maps", request):
                jobs.dismiss(state.study.path, "redo")
                st.switch_page("views/study.py")


def ingested(job: Job) -> None:
    """Show what became of each file. The banner is green only if nothing was left out, cut off or assumed."""
    report: dict[str, Any] = job.outcome or {}
    done = {kind.capitalize(): report[kind] for kind in ("added", "replaced", "redone", "unchanged") if report[kind]}
    touched = {name for names in done.values() for name in names}
    # The study's other notices were there before, and are listed under its own heading.
    of_study = {notice["text"]: notice for notice in report["notices"]}
    new = [text for text, notice in of_study.items() if report["sheets"] or touched & set(notice["subjects"])]
    heard = [text for text in job.warnings if text not in of_study and text not in report["failed"]]
    notices = [*new, *(text for text in heard if "`notices` show" not in text)]
    unjoined = {"Rows with no map": report["rows_without_sample"], "Maps with no row": report["samples_without_row"]}
    unjoined = unjoined if cache.state().records else {}  # with no maps there is no join to mend

    words = [f"{kind}: {counted(len(names), 'map')}." for kind, names in done.items()]
    words += [f"{parts_of(path)[-1]}: {outcome}." for path, outcome in report["sheets"].items()]
    words += [f"{counted(len(report['failed']), 'file')} could not be used."] if report["failed"] else []
    words += [f"Read the {counted(len(notices), 'notice')} below."] if notices else []
    is_clean = not (report["failed"] or notices or any(unjoined.values()))
    with st.container(border=True):
        banner = st.success if is_clean else st.warning
        banner(f"**{show.literal(job.title)}.** {show.message(' '.join(words) or 'No map had to be redone.')}")
        if job.stamp != cache.state().stamp:
            st.caption("The study has changed since.")
        for fault in report["failed"]:
            st.error(show.message(fault))
        if notices:
            st.markdown("\n".join(f"- {show.message(text)}" for text in notices))
        if report["analysis"]:
            st.info(show.message(report["analysis"]))
        for label, names in (done | unjoined).items():
            show.whole_list(label, names)
        with st.container(horizontal=True, vertical_alignment="center"):
            job_panel.dismiss(job.kind)
            if any(unjoined.values()):
                st.page_link("views/sheet.py", label="Mend the join", icon=":material/link:")
            if report["added"]:
                st.page_link("views/conditions.py", label="See the figures", icon=":material/compare:")
                st.page_link("views/models.py", label="Train a model", icon=":material/model_training:")
