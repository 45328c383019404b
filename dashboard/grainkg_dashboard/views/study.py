"""Upload maps and a sheet, and check what was made of them."""

from functools import partial
from typing import get_args

import streamlit as st

from grainkg.overview import Overview
from grainkg_dashboard import choose, held, show, uploads
from grainkg_kg.errors import counted, listed
from grainkg_kg.plotting.comparisons import thumbnail
from grainkg_kg.plotting.files import figure_bytes
from grainkg_kg.plotting.section import has_positions
from grainkg_kg.sheet.roles import Role
from grainkg_kg.study.ingest import IngestReport

ACROSS, ON_A_PAGE = 6, 12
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


def add_files(view: Overview) -> None:
    turn = st.session_state.setdefault("uploads", 0)  # a new key empties an uploader
    left, right = st.columns(2)
    with left:
        files = choose.maps(f"maps {turn}")
    with right:
        sheet = choose.sheet("Sheet of alloys and tests", f"sheet {turn}")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        phase, replace = choose.phase(), st.checkbox("Replace samples and sheets of the same name")
    if st.button("Add to the study", type="primary", disabled=not (files or sheet)):
        with show.mistakes(), st.spinner("Reading the files and finding the grains", show_time=True):
            report = uploads.ingest(view.study, files, sheet, phase, replace)
            st.session_state.update(ingested=report, uploads=turn + (not report.failed))
            st.rerun()


def outcome(report: IngestReport) -> None:
    done = [
        f"{word.capitalize()} ({len(names)}): {listed(names, 8)}."
        for word in ("added", "replaced", "redone", "unchanged")
        if (names := getattr(report, word))
    ]
    done += [f"{uploads.safe_name(path)}: {outcome}." for path, outcome in report.sheets.items()]
    if done or not report.failed:
        st.success(show.message(" ".join(done) or "The study is up to date."))
    for fault in report.failed:
        st.error(show.message(fault))


def contact_sheet(view: Overview) -> None:
    def drawn(name: str) -> bytes | None:
        m = view.study.microstructure(name)
        return figure_bytes(thumbnail(m), dpi=200) if has_positions(m) else None

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{'Simulated maps' if view.simulated else 'Maps'}, coloured by the crystal direction along ND.")
        doubtful = st.toggle("Only those with warnings")
        names = [name for name in view.records if view.warnings[name] or not doubtful]
        pages = -(-len(names) // ON_A_PAGE)
        page = st.pagination(pages, key=f"page of {pages}") if pages > 1 else 1
    for place, name in enumerate(names[(page - 1) * ON_A_PAGE : page * ON_A_PAGE]):
        if place % ACROSS == 0:
            cells = st.columns(ACROSS, gap="xsmall")
        record, warnings = view.records[name], view.warnings[name]
        with cells[place % ACROSS].container(border=True, gap="xxsmall", height="stretch"):
            if picture := held.small(("thumbnail", record.fingerprint), partial(drawn, name)):
                st.image(picture, width="stretch", output_format="PNG", alt=f"Map of {name}")
            st.markdown(f"**{show.inert(name)}**")
            st.caption(f"{record.summary['grains']:,} grains" + ("" if picture else ", with no positions"))
            if warnings:
                about = "\n\n".join(map(show.inert, warnings))
                st.badge(f"{len(warnings)} warning{'s' * (len(warnings) > 1)}", color="orange", help=about)


def notices(view: Overview) -> None:
    for notice in view.status["notices"]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(show.message(notice["text"]))
            if st.button(
                "Accept", key=f"accept {notice['id']}", help="It stays in the report, and is not shown here again."
            ):
                view.study.accept(notice["id"])
                st.rerun()


def conditions(view: Overview) -> None:
    show.table(view.condition_table, "conditions")
    st.subheader("Tests")
    show.table(view.result_table, "results")


def sheet_and_roles(view: Overview) -> None:
    if not view.sheet.roles:
        st.info("There is no sheet yet. Add your workbook of alloys, tests and maps.")
        return
    lonely = {
        "Rows with no map": view.status["rows_without_sample"],
        "Maps with no row": view.status["samples_without_row"],
    }
    if view.records and not any(lonely.values()):
        st.success("Every map has a row, and every row that names a map has one.")
    for words, names in lonely.items():
        if names and view.records:
            st.warning(show.inert(f"{words} ({len(names)}): {listed(names, 20)}."))
    st.subheader("How each column is understood")
    st.caption("`measured` columns can be predicted. Composition, processing, microstructure and test can be inputs.")
    show.table(view.columns)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column, roles = st.selectbox("Column", list(view.sheet.roles), width=300), get_args(Role)
        role = st.selectbox("Role", roles, roles.index(view.sheet.roles[column]), width=200)
        correct = st.button("Correct the role", disabled=role == view.sheet.roles[column])
    if correct:
        with show.mistakes():
            view.set_role(column, role)
            st.rerun()
    st.subheader("The rows")
    show.table(view.sheet.cells, "sheet", headings=False)


def remove(view: Overview) -> None:
    names = st.multiselect(
        "Samples or sheets to take out",
        [*view.records, *view.status["sheets"]],
        format_func=lambda name: uploads.without_folders(view.study, name),
        width=600,
    )
    st.caption("Your own files stay where they are, and can be added again.")
    if st.button("Remove from the study", disabled=not names):
        with show.mistakes():
            view.study.remove(*names)
            st.rerun()


view = held.overview()
show.heading("Study", "Add maps and test results, and check what was made of them.")
if report := st.session_state.pop("ingested", None):
    outcome(report)
if not (view.records or view.sheet.roles):
    st.info(FIRST_STEPS)
    with st.container(border=True):
        add_files(view)
    st.caption("A sheet can be as simple as this:")
    st.markdown(EXAMPLE)
    st.stop()

counts = {"Maps": "samples", "Conditions": "conditions", "Grains": "grains", "Boundaries": "pairs", "Models": "models"}
shown = {label: key for label, key in counts.items() if view.status[key] or key == "models"}
for cell, (label, key) in zip(st.columns(len(counts)), shown.items(), strict=False):
    cell.metric(label, f"{view.status[key]:,}", border=True)
with st.expander("Add maps or a sheet", bool(report and report.failed), icon=":material/upload:"):
    add_files(view)
if view.outdated and st.button(
    "Redo the samples that were made with other settings or an earlier grainkg", type="primary"
):
    with st.spinner("Finding the grains again", show_time=True):
        st.session_state["ingested"] = view.study.ingest()
    st.rerun()
if open_notices := view.status["notices"]:
    with st.expander(
        f"{counted(len(open_notices), 'notice')} of what was left out, merged or assumed",
        bool(report),
        icon=":material/warning:",
    ):
        notices(view)
with show.tabs(
    *["Maps", "Samples"] * bool(view.records),
    *["Conditions"] * bool(view.sheet.roles and view.records),
    "Sheet",
    "Remove",
    key="study tab",
) as tab:
    if tab == "Samples":
        show.table(view.samples, "samples")
    else:
        {"Maps": contact_sheet, "Conditions": conditions, "Sheet": sheet_and_roles, "Remove": remove}[tab](view)
