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
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.sheet.tables.roles import Role


def change(state: StudyState, done: str, **settings: Any) -> None:
    """Change the settings, and keep for the next run of the page all that came of it."""
    with show.user_errors(), show.working("Changing the study"), listening.listen() as heard:
        before, undo = state.status, {name: getattr(state.settings, name) for name in settings}
        report, after = state.study.configure(**settings), state.study.status()
        words = [done, f"The study has {counted(after['conditions'], 'condition')}"]
        words[-1] += "." if after["conditions"] == before["conditions"] else f", and had {before['conditions']}."
        words += [f"{counted(len(report.redone), 'map')} had to be redone."] if report.redone else []
        new = [text for text in heard if text not in before["warnings"]]
        st.session_state["sheet change"] = " ".join(words), new, undo, cache.state().stamp
        st.rerun()


def last_change(state: StudyState) -> None:
    words, notices, undo, stamp = st.session_state.get("sheet change") or ("", [], {}, None)
    if stamp == state.stamp:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(show.literal(words))
            is_undone = st.button("Undo that")
        show.warnings(notices)
        if is_undone:
            change(state, "That is undone.", **undo)


def join(state: StudyState) -> None:
    rows, maps = state.status["rows_without_sample"], state.status["samples_without_row"]
    if not (rows or maps):
        st.success("Every map has a row, and every row that names a map has one.")
    else:
        st.warning(f"{counted(len(maps), 'map')} with no row, and {counted(len(rows), 'row')} with no map.")
        show.whole_list("Maps with no row", maps)
        show.whole_list("Rows with no map", rows)
        if not maps:
            st.page_link(
                "views/study.py", label="Every map has its row, so add the missing maps", icon=":material/upload:"
            )
    naming_column(state)
    named = filter(None, state.sheet.given_name.unique())
    if rows := [row for row in dict.fromkeys([*rows, *named]) if row not in state.settings.maps.values()]:
        st.subheader("Point a row at a map")
        left, right = st.columns(2)
        with left:
            row = kept.selectbox("The row that says", rows, key="row")
        with right:
            options = list(dict.fromkeys([*joins.likeliest_first(row, maps), *state.records]))
            sample = kept.selectbox("Is of the map", options, 0 if maps else None, key=f"map of {row} {bool(maps)}")
        if sample in state.sheet.condition_of:
            st.warning(
                show.literal(f"{sample} has a row already, in the condition {state.sheet.condition_of[sample]}.")
            )
        if st.button("Join them", type="primary", disabled=not sample):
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
        role = kept.selectbox("Role", roles, roles.index(now), key=f"role of {column} {state.stamp}", width=200)
        if st.button("Correct the role", disabled=role == now):
            change(state, f"The column {column} is now {role}.", columns=state.settings.columns | {column: role})
    show.text_table(state.cached(tables.column_table).rename(columns=column_heading))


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
with st.container():
    last_change(state)
tabs = ({"Join": join} if state.records else {}) | {"Columns": columns, "Rows": cells}
with show.tabs(*tabs, key="sheet tab") as tab:
    tabs[tab](state)
