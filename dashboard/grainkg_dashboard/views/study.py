"""Add maps and sheets, and check what was made of them."""

import math
from functools import partial
from pathlib import Path

import streamlit as st

from grainkg.report import tables
from grainkg_dashboard import cache
from grainkg_dashboard.charts.plain import thumbnail
from grainkg_dashboard.services import jobs, uploads
from grainkg_dashboard.services.samples import warnings_by_sample
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, job_panel, kept, outcomes, show
from grainkg_kg.errors import counted

MAPS_PER_ROW, MAPS_PER_PAGE = 5, 10
FIRST_STEPS = """\
**This study is empty. Start by adding your files below.**

1. Drop in your EBSD maps. Each file becomes a sample of the same name.
2. Drop in your workbook as you keep it: tests, compositions and a list of the maps, on one worksheet or several.
   They are joined by alloy, treatment and file name. A sheet of alloys with no maps works too.
3. Press **Add to the study**. Then **Conditions** has the figures for a paper, and **Models** leads to a prediction.
"""
EXAMPLE = """\
| sample | condition | Zn (wt%) | anneal temperature (°C) | yield (MPa) |
|---|---|---|---|---|
| map_01 | Z1 300 °C | 1.0 | 300 | … |
| map_02 | Z1 300 °C | 1.0 | 300 | … |
"""


def add_files() -> None:
    left, right = st.columns(2)
    with left:
        files = choose.maps("maps", st.session_state.get("whole folder", False))
        kept.toggle(
            "Choose a whole folder", key="whole folder", help="A sheet that is a CSV file goes in the box on the right."
        )
    with right:
        sheets = choose.sheets("Workbooks of alloys and tests, or of values for grains", "sheets")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        request = {
            "phase": choose.phase("phase"),
            "replace": kept.checkbox("Replace samples and sheets of the same name", key="replace"),
        }
    if st.button("Add to the study", type="primary", disabled=not (files or sheets)):
        maps = [file for file in files if file.name.rpartition(".")[2].lower() not in uploads.WORKBOOKS]
        sheets += [file for file in files if file not in maps]  # a folder of maps may hold the workbook too

        def write(folder: Path) -> None:
            uploads.write_uploads(maps, sheets, folder)

        if job := job_panel.start("ingest", f"Adding {counted(len(maps) + len(sheets), 'file')}", request, write):
            st.session_state["uploading"] = job.id
            st.rerun()


def follow_ingest() -> bool:
    """Show the last ingest, and return whether the form should stay open."""
    if not (job := job_panel.follow("ingest")):
        return bool(st.session_state.get("maps files") or st.session_state.get("sheets files"))
    outcomes.ingested(job)
    assert job.outcome
    # Files that were refused stay in the form, so that they can be tried again with a phase, or as replacements.
    if st.session_state.get("uploading") == job.id:
        del st.session_state["uploading"]
        refused = {Path(fault.partition(": ")[0]).stem for fault in job.outcome["failed"]}
        for key in ("maps files", "sheets files"):
            files = st.session_state.get(key, {})
            st.session_state[key] = {name: file for name, file in files.items() if Path(name).stem in refused}
    return bool(st.session_state.get("maps files") or st.session_state.get("sheets files"))


def upkeep(state: StudyState) -> None:
    if damaged := state.status["damaged"]:
        st.error("\n".join(f"- {show.message(text)}" for text in damaged))
        if st.button("Repair the study", type="primary") and job_panel.start("repair", "Repairing the study", {}):
            st.rerun()
    if (job := job_panel.follow("repair")) and job.outcome:
        for text in job.outcome["mended"]:
            st.success(show.message(text))
        show.warnings(job.outcome["lost"])
        job_panel.dismiss("repair")


def thumbnails(state: StudyState) -> None:
    def render(name: str) -> bytes | None:
        return thumbnail(state.folder.load(name, with_map=True))

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{'Simulated maps' if state.simulated else 'Maps'}, coloured by the crystal direction along ND.")
        only_warned = kept.toggle("Only those with notices", key="only warned")
        all_warnings = state.cached(warnings_by_sample)
        names = [name for name in state.records if all_warnings[name] or not only_warned]
        pages = math.ceil(len(names) / MAPS_PER_PAGE)
        page = st.pagination(pages, key=f"page of {pages}") if pages > 1 else 1
    for index, name in enumerate(names[(page - 1) * MAPS_PER_PAGE : page * MAPS_PER_PAGE]):
        if index % MAPS_PER_ROW == 0:
            cells = st.columns(MAPS_PER_ROW, gap="xsmall")
        record, warnings = state.records[name], all_warnings[name]
        with cells[index % MAPS_PER_ROW].container(border=True, gap="xxsmall", height="stretch"), show.user_errors():
            st.markdown(f"**{show.literal(name)}**")
            if picture := cache.small(("thumbnail", record.fingerprint), partial(render, name)):
                st.image(picture, width="stretch", output_format="PNG", alt=f"Map of {name}")
            st.caption(f"{record.summary['grains']:,} grains" + ("" if picture else ", with no positions"))
            if warnings:
                hint = "\n\n".join(map(show.message, warnings))
                st.badge(counted(len(warnings), "notice"), color="orange", help=hint)


def notices(state: StudyState) -> None:
    st.caption("What was left out, merged or assumed. One that you accept stays in the report, and is no longer shown.")
    for notice in state.status["notices"]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(show.message(notice["text"]))
            if st.button("Accept", key=f"accept {notice['id']}"):
                state.study.accept(notice["id"])
                st.rerun()
        if len(notice["subjects"]) > 8:
            show.whole_list("All that it is about", notice["subjects"])
    if accepted := state.status["accepted_notices"]:
        st.button(f"Show the {accepted} accepted again", on_click=partial(state.study.accept, "all", accepted=False))
    elif not state.status["notices"]:
        st.success("Nothing was left out, merged or assumed.")


def samples(state: StudyState) -> None:
    show.table(state.cached(tables.sample_table))
    show.save_table(state.study.samples().reset_index(), "samples", label="CSV, with every measure")


def remove(state: StudyState) -> None:
    names = kept.multiselect(
        "Samples or sheets to take out",
        [*state.records, *state.status["sheets"]],
        format_func=lambda name: uploads.without_folders(state.study.path, name),
        key="to remove",
    )
    st.caption("Your own files stay where they are, and can be added again.")
    if st.button("Remove from the study", disabled=not names):
        with show.user_errors(), show.working("Removing"):
            state.study.remove(*names)
            jobs.dismiss(state.study.path, "ingest")
            st.rerun()


show.heading("Study", "Add maps and test results, and check what was made of them.")
with st.container():
    has_files = follow_ingest()
    upkeep(state := cache.state())  # only now, so that a finished ingest's maps are in it
if state.is_empty:
    st.info(FIRST_STEPS)
    with st.container(border=True):
        add_files()
    st.caption("A sheet can be as simple as this:")
    st.markdown(EXAMPLE)
    st.stop()

counts = {"Maps": "samples", "Conditions": "conditions", "Grains": "grains", "Boundaries": "pairs", "Models": "models"}
shown = {label: key for label, key in counts.items() if state.status[key] or key == "models"}
for cell, (label, key) in zip(st.columns(len(counts)), shown.items(), strict=False):
    cell.metric(label, f"{state.status[key]:,}", border=True)
with st.expander("Add maps or a sheet", has_files, icon=":material/upload:"):
    add_files()
if state.records and (unjoined := len(state.status["rows_without_sample"] + state.status["samples_without_row"])):
    st.page_link(
        "views/sheet.py", label=f"Not joined: {unjoined} of the maps and rows. Mend it", icon=":material/link:"
    )
if open_notices := state.status["notices"]:
    st.caption(
        f":orange[:material/warning:] {counted(len(open_notices), 'notice')} of what was left out, merged or assumed."
    )
tabs = {"Maps": thumbnails, "Samples": samples} if state.records else {}
tabs |= {"Notices": notices, "Remove": remove}
with show.tabs(*tabs, key="study tab") as tab:
    tabs[tab](state)
