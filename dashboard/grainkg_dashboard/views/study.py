"""Upload maps and a sheet, and check what was made of them."""

import math
from functools import partial
from typing import get_args

import streamlit as st

from grainkg.report import tables
from grainkg_dashboard import cache
from grainkg_dashboard.services import uploads
from grainkg_dashboard.services.samples import samples_to_redo, warnings_by_sample
from grainkg_dashboard.services.state import StudyState, set_role
from grainkg_dashboard.widgets import choose, show
from grainkg_kg.errors import counted, listed
from grainkg_kg.plotting.comparisons import thumbnail
from grainkg_kg.plotting.files import figure_bytes
from grainkg_kg.plotting.section import has_positions
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.study.ingest import IngestReport

MAPS_PER_ROW, MAPS_PER_PAGE = 6, 12
FIRST_STEPS = """\
**This study is empty. Start by adding your files below.**

1. Drop in your EBSD maps. Each file becomes a sample of the same name.
2. Drop in your workbook as you keep it: tests, compositions and a list of the maps, on one worksheet or several.
   They are joined by alloy, treatment and file name. A sheet of alloys with no maps works too.
3. Go down the pages on the left: look at the grains, ask questions, train a model, and predict.
"""
EXAMPLE = """\
| sample | condition | Zn (wt%) | anneal temperature (°C) | yield (MPa) |
|---|---|---|---|---|
| map_01 | Z1 300 °C | 1.0 | 300 | … |
| map_02 | Z1 300 °C | 1.0 | 300 | … |
"""


def add_files(state: StudyState) -> None:
    batch = st.session_state.setdefault("uploads", 0)  # a new key empties an uploader
    left, right = st.columns(2)
    with left:
        files = choose.maps(f"maps {batch}")
    with right:
        sheet = choose.sheet("Sheet of alloys and tests", f"sheet {batch}")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        phase, replace = choose.phase(), st.checkbox("Replace samples and sheets of the same name")
    if st.button("Add to the study", type="primary", disabled=not (files or sheet)):
        with show.user_errors(), st.spinner("Reading the files and finding the grains", show_time=True):
            report = uploads.ingest(state.study, files, sheet, phase, replace)
            st.session_state.update(ingested=report, uploads=batch if report.failed else batch + 1)
            st.rerun()


def show_ingested(report: IngestReport) -> None:
    by_outcome = {
        "Added": report.added,
        "Replaced": report.replaced,
        "Redone": report.redone,
        "Unchanged": report.unchanged,
    }
    done = [f"{outcome} ({len(names)}): {listed(names, 8)}." for outcome, names in by_outcome.items() if names]
    done += [f"{uploads.safe_name(path)}: {outcome}." for path, outcome in report.sheets.items()]
    if done or not report.failed:
        st.success(show.message(" ".join(done) or "The study is up to date."))
    for fault in report.failed:
        st.error(show.message(fault))


def thumbnails(state: StudyState) -> None:
    def render(name: str) -> bytes | None:
        microstructure = state.study.microstructure(name)
        return figure_bytes(thumbnail(microstructure), dpi=200) if has_positions(microstructure) else None

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{'Simulated maps' if state.simulated else 'Maps'}, coloured by the crystal direction along ND.")
        only_warned = st.toggle("Only those with warnings")
        all_warnings = state.cached(warnings_by_sample)
        names = [name for name in state.records if all_warnings[name] or not only_warned]
        pages = math.ceil(len(names) / MAPS_PER_PAGE)
        page = st.pagination(pages, key=f"page of {pages}") if pages > 1 else 1
    for index, name in enumerate(names[(page - 1) * MAPS_PER_PAGE : page * MAPS_PER_PAGE]):
        if index % MAPS_PER_ROW == 0:
            cells = st.columns(MAPS_PER_ROW, gap="xsmall")
        record, warnings = state.records[name], all_warnings[name]
        with cells[index % MAPS_PER_ROW].container(border=True, gap="xxsmall", height="stretch"):
            if picture := cache.small(("thumbnail", record.fingerprint), partial(render, name)):
                st.image(picture, width="stretch", output_format="PNG", alt=f"Map of {name}")
            st.markdown(f"**{show.literal(name)}**")
            st.caption(f"{record.summary['grains']:,} grains" + ("" if picture else ", with no positions"))
            if warnings:
                hint = "\n\n".join(map(show.message, warnings))
                st.badge(counted(len(warnings), "warning"), color="orange", help=hint)


def notices(state: StudyState) -> None:
    for notice in state.status["notices"]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(show.message(notice["text"]))
            if st.button(
                "Accept", key=f"accept {notice['id']}", help="It stays in the report, and is not shown here again."
            ):
                state.study.accept(notice["id"])
                st.rerun()


def samples(state: StudyState) -> None:
    show.table(state.cached(tables.sample_table), "samples")


def conditions(state: StudyState) -> None:
    show.table(state.cached(tables.condition_table), "conditions")
    st.subheader("Tests")
    show.table(state.cached(tables.result_table), "results")


def sheet_and_roles(state: StudyState) -> None:
    if not state.sheet.roles:
        st.info("There is no sheet yet. Add your workbook of alloys, tests and maps.")
        return
    unmatched = {
        "Rows with no map": state.status["rows_without_sample"],
        "Maps with no row": state.status["samples_without_row"],
    }
    if state.records and not any(unmatched.values()):
        st.success("Every map has a row, and every row that names a map has one.")
    for label, names in unmatched.items():
        if names and state.records:
            st.warning(show.literal(f"{label} ({len(names)}): {listed(names, 20)}."))
    st.subheader("How each column is understood")
    st.caption("`measured` columns can be predicted. Composition, processing, microstructure and test can be inputs.")
    show.table(state.cached(tables.column_table))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column, roles = st.selectbox("Column", list(state.sheet.roles), width=300), get_args(Role)
        role = st.selectbox("Role", roles, roles.index(state.sheet.roles[column]), width=200)
        correct = st.button("Correct the role", disabled=role == state.sheet.roles[column])
    if correct:
        with show.user_errors():
            set_role(state, column, role)
            st.rerun()
    st.subheader("The rows")
    show.table(state.sheet.cells, "sheet", headings=False)


def remove(state: StudyState) -> None:
    names = st.multiselect(
        "Samples or sheets to take out",
        [*state.records, *state.status["sheets"]],
        format_func=lambda name: uploads.without_folders(state.study, name),
        width=600,
    )
    st.caption("Your own files stay where they are, and can be added again.")
    if st.button("Remove from the study", disabled=not names):
        with show.user_errors():
            state.study.remove(*names)
            st.rerun()


state = cache.state()
show.heading("Study", "Add maps and test results, and check what was made of them.")
if report := st.session_state.pop("ingested", None):
    show_ingested(report)
if state.is_empty:
    st.info(FIRST_STEPS)
    with st.container(border=True):
        add_files(state)
    st.caption("A sheet can be as simple as this:")
    st.markdown(EXAMPLE)
    st.stop()

counts = {"Maps": "samples", "Conditions": "conditions", "Grains": "grains", "Boundaries": "pairs", "Models": "models"}
shown = {label: key for label, key in counts.items() if state.status[key] or key == "models"}
for cell, (label, key) in zip(st.columns(len(counts)), shown.items(), strict=False):
    cell.metric(label, f"{state.status[key]:,}", border=True)
with st.expander("Add maps or a sheet", bool(report and report.failed), icon=":material/upload:"):
    add_files(state)
redo_label = "Ingest again, to redo the samples that were made with other settings or an earlier grainkg"
if state.cached(samples_to_redo) and st.button(redo_label, type="primary"):
    with st.spinner("Finding the grains again", show_time=True):
        st.session_state["ingested"] = state.study.ingest()
    st.rerun()
if open_notices := state.status["notices"]:
    label = f"{counted(len(open_notices), 'notice')} of what was left out, merged or assumed"
    with st.expander(label, bool(report), icon=":material/warning:"):
        notices(state)
tabs = {"Maps": thumbnails, "Samples": samples} if state.records else {}
if state.records and state.sheet.roles:
    tabs["Conditions"] = conditions
tabs |= {"Sheet": sheet_and_roles, "Remove": remove}
with show.tabs(*tabs, key="study tab") as tab:
    tabs[tab](state)
