"""Check how the sheets were understood, and mend their join to the maps."""

from typing import Any, get_args

import pandas as pd
import streamlit as st

from grainkg.report import tables
from grainkg_dashboard import cache
from grainkg_dashboard.services import joins, listening
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import kept, show
from grainkg_kg.errors import counted
from grainkg_kg.sheet.tables.roles import Role


def change(state: StudyState, done: str, **settings: Any) -> None:
    with show.user_errors(), show.working("Changing the study"), listening.listen():
        report = state.study.configure(**settings)
        redone = f" {counted(len(report.redone), 'map')} had to be redone." if report.redone else ""
        st.session_state["sheet change"] = done + redone, report.failed
        st.rerun()


def join(state: StudyState) -> None:
    rows, maps = state.status["rows_without_sample"], state.status["samples_without_row"]
    if not (rows or maps):
        st.success("Every map has a row, and every row that names a map has one.")
    else:
        st.warning(f"{counted(len(maps), 'map')} with no row, and {counted(len(rows), 'row')} with no map.")
        show.whole_list("Maps with no row", maps)
        show.whole_list("Rows with no map", rows)
    naming_column(state)
    named = filter(None, state.sheet.given_name.unique())
    if rows := [row for row in dict.fromkeys([*rows, *named]) if row not in state.settings.maps.values()]:
        st.subheader("Point a row at a map")
        left, right = st.columns(2)
        with left:
            row = kept.selectbox("The row that says", rows, key="row")
        with right:
            free_first = list(dict.fromkeys([*joins.likeliest_first(row, maps or list(state.records)), *state.records]))
            sample = kept.selectbox("Is of the map", free_first, key=f"map of {row}")
        if st.button("Join them", type="primary"):
            change(state, f"The row {row} is now of the map {sample}.", maps=state.settings.maps | {row: sample})
    for row, sample in state.settings.maps.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{row} is of the map {sample}")
            if st.button("Undo", key=f"undo {row}", type="tertiary"):
                others = {name: its for name, its in state.settings.maps.items() if name != row}
                change(state, f"The row {row} goes by its own name again.", maps=others)


def naming_column(state: StudyState) -> None:
    st.subheader("Choose the column that names the maps")
    counts = state.cached(joins.naming_columns)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = kept.selectbox(
            "Column of the maps",
            list(counts),
            format_func=lambda name: f"{name}: names {counts[name]} of {len(state.records)} maps",
            key="naming column",
            width=420,
        )
        if st.button("Use this column", disabled=state.sheet.roles[column] == "sample"):
            change(
                state, f"The column {column} now names the maps.", columns=state.settings.columns | {column: "sample"}
            )


def columns(state: StudyState) -> None:
    st.caption("`measured` columns can be predicted. Composition, processing, microstructure and test can be inputs.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column, roles = kept.selectbox("Column", list(state.sheet.roles), key="column", width=300), get_args(Role)
        now = state.sheet.roles[column]
        role = kept.selectbox("Role", roles, roles.index(now), key=f"role of {column} {now}", width=200)
        if st.button("Correct the role", disabled=role == now):
            change(state, f"The column {column} is now {role}.", columns=state.settings.columns | {column: role})
    show.table(state.cached(tables.column_table))


def cells(state: StudyState) -> None:
    sheet = state.sheet
    understood = pd.DataFrame({"Its map": sheet.sample, "Its condition": sheet.condition})
    show.table(
        pd.concat([understood, sheet.cells.drop(columns=list(understood), errors="ignore")], axis=1),
        "sheet",
        headings=False,
    )


state = cache.state()
show.heading("Sheet", "Check how your workbook was understood, and how its rows are joined to the maps.")
if not state.sheet.roles:
    show.stop_and_refer("There is no sheet yet. Add a workbook of alloys, tests and maps first.", "Study")
if last := st.session_state.pop("sheet change", None):
    st.info(show.literal(last[0]))
    for fault in last[1]:
        st.error(show.message(fault))
tabs = ({"Join": join} if state.records else {}) | {"Columns": columns, "Rows": cells}
with show.tabs(*tabs, key="sheet tab") as tab:
    tabs[tab](state)
