"""A query's answer: as a table, a chart, a graph and a map."""

import streamlit as st

import grainkg_cypher as cypher
from grainkg_dashboard import cache
from grainkg_dashboard.charts.answers import chart
from grainkg_dashboard.services.answers import Answer
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import kept, show
from grainkg_dashboard.widgets.network import network
from grainkg_kg.errors import counted
from grainkg_kg.graph.query import MAX_ROWS
from grainkg_kg.plotting.colourings import query_result_map
from grainkg_kg.plotting.labels import column_heading, format_number

_PLOT_CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "zoomIn2d", "zoomOut2d", "resetScale2d"]]}


def describe(answer: Answer) -> str:
    """Say on one line which question this answers."""
    question = column_heading(answer.cypher) if answer.cypher in cypher.named_queries() else answer.cypher
    given = ", ".join(f"{name} = {format_number(value)}" for name, value in answer.parameters.items())
    return " ".join(question.split()) + (f", with {given}" if given else "")


def show_answer(state: StudyState, answer: Answer, stamp: str) -> None:
    """Show an answer that was given when the study had this `stamp`."""
    is_named, holds = answer.cypher in cypher.named_queries(), answer.still_holds(state.records)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(counted(len(answer.table), "row") + (" of simulated data" if state.simulated else ""))
        hint = "The result was cut, so it is not the whole selection." if answer.capped else None
        if answer.selection and holds and st.button("Train on this selection", disabled=answer.capped, help=hint):
            st.session_state["selection"] = answer
            st.switch_page("views/models.py")
    st.caption(show.literal(f"Answer to: {describe(answer)}" if is_named else "Answer to the query in the editor"))
    if stamp != state.stamp:
        st.warning("The study has changed since this was asked. Run it again.")
    show.warnings(answer.remarks)
    if answer.capped:
        st.warning(f"The result was cut at {MAX_ROWS:,} rows.")
    if answer.table.empty:
        st.info(" ".join(["Nothing matches.", *map(show.literal, answer.why_empty)]))
        return
    grains = {sample: numbers for sample, numbers in answer.grains.items() if sample in state.records}
    applies = {"Table": True, "Chart": answer.table.select_dtypes("number").size, "Graph": answer.network.nodes}
    applies["Map"] = grains and holds
    with show.tabs(*filter(applies.get, applies), key="answer tab") as tab, show.user_errors():
        if tab == "Table":
            show.table(answer.table, answer.cypher if is_named else "query", {"query": describe(answer)}, is_named)
        elif tab == "Chart":
            _chart(state, answer)
        elif tab == "Graph":
            network(state, answer)
        else:
            _map(state, answer, grains)


def _chart(state: StudyState, answer: Answer) -> None:
    names, numbers = list(answer.table.columns), list(answer.table.select_dtypes("number").columns)
    with st.container(horizontal=True):
        x = kept.selectbox("Across", names, 0, column_heading, key=f"across {names}")
        y = kept.selectbox("Up", numbers, answer.default_y, column_heading, key=f"up {names}")
        by = kept.selectbox("Colour by", names, None, column_heading, placeholder="Nothing", key=f"colour {names}")
    st.plotly_chart(chart(answer.table, x, y, by, state.simulated), config=_PLOT_CONFIG)


def _map(state: StudyState, answer: Answer, grains: dict[str, set[int]]) -> None:
    labels = {name: f"{name}: {counted(len(numbers), 'grain')}" for name, numbers in grains.items()}
    sample = kept.selectbox("Sample", list(grains), format_func=labels.get, key=f"lit {answer.key}", width=420)
    microstructure = cache.microstructure(state, sample)
    key = (*state.key_of(sample), *sorted(grains[sample]))
    show.figure(
        key,
        lambda: query_result_map(microstructure, grains[sample], sample, state.simulated),
        "returned grains",
        sample,
    )
