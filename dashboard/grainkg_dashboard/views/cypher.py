"""Ask the graph a named question, or write one."""

import re
from typing import Any

import streamlit as st

import grainkg_cypher as cypher
from grainkg_dashboard import cache
from grainkg_dashboard.charts.answers import chart, network
from grainkg_dashboard.services.answers import Answer, ask, graph_properties
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import show
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.graph.query import MAX_ROWS, TIMEOUT_SECONDS
from grainkg_kg.plotting.colourings import query_result_map
from grainkg_kg.plotting.labels import column_heading

EXAMPLE = """\
// The largest grain and its neighbours
MATCH (g:Grain {study: $study})
WITH g ORDER BY g.diameter_um DESC LIMIT 1
MATCH (g)-[r]->(other)
RETURN g, r, other"""
SCHEMA = """\
(:Alloy)-[:CONTAINS]->(:Element)
(:Condition)-[:OF_ALLOY]->(:Alloy)
(:Condition)-[:MEASURED]->(:Measurement)
(:Condition)-[:HAS_RESULT]->(:Result)
(:Condition)-[:ON_LINE]->(:HallPetch)
(:Sample)-[:TAKEN_FROM]->(:Condition)
(:Sample)-[:HAS_GRAIN]->(:Grain)
(:Grain)-[:STRONGLY_CONNECTS]->(:Grain)
(:Grain)-[:WEAKLY_CONNECTS]->(:Grain)
(:Grain)-[:SIZE_IS]->(:SizeClass)
(:Grain)-[:ORIENTATION_IS]->(:OrientationClass)
(:Model)-[:PREDICTED]->(:Sample)"""
PLOT_CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "zoomIn2d", "zoomOut2d", "resetScale2d"]]}

Question = tuple[str, dict[str, Any]]  # Cypher or a query's name, and its parameters


def named_query_form() -> Question | None:
    queries = cypher.named_queries()
    name = st.selectbox(
        "Question", list(queries), list(queries).index("largest_grains"), column_heading, key="question"
    )
    st.caption(show.literal(queries[name].description))
    with st.form(f"parameters of {name}", border=False):
        with st.container(horizontal=True):
            values = {key: parameter_field(name, key, default) for key, default in queries[name].defaults.items()}
        pressed = st.form_submit_button("Run", type="primary", icon=":material/play_arrow:")
    with st.expander("Its Cypher"):
        st.code(queries[name].text, "cypher", wrap_lines=True)
    return (name, values) if pressed else None


def parameter_field(query: str, name: str, default: Any) -> Any:
    options: dict[str, Any] = {"value": default, "key": f"parameter {query} {name}", "width": 170}
    if isinstance(default, str):
        return st.text_input(column_heading(name), **options)
    return st.number_input(column_heading(name), format="%g" if isinstance(default, float) else None, **options)


def editor_form() -> Question | None:
    with st.form("editor", border=False):
        hint = f"It may only read. Timeout: {TIMEOUT_SECONDS:g} s. Max rows: {MAX_ROWS:,}. `$study` is always set."
        text = st.text_area("Cypher", EXAMPLE, 220, key="cypher", help=hint, persist_state="session")
        return (text, {}) if st.form_submit_button("Run", type="primary", icon=":material/play_arrow:") else None


def run_query(state: StudyState, question: Question) -> None:
    st.session_state.pop("answer", None)
    try:
        with st.spinner("Asking Neo4j. The first question may have to start it", show_time=True):
            st.session_state.update(answer=ask(state.folder, *question), answered=state.stamp)
    except GraphUnavailable as error:
        st.error(f"**Neo4j is down.** The other pages work without it.\n\n{show.message(error)}")
    except GrainKGError as error:
        cause, *place = re.split(r"(?<=\d\))\n", str(error), maxsplit=1)
        st.error(show.message(cause))
        for text in place:  # the line, over a mark at the fault
            st.code(text, None)


def chart_tab(state: StudyState, answer: Answer) -> None:
    names, numbers = list(answer.table.columns), list(answer.table.select_dtypes("number").columns)
    across, up, colour = st.columns(3)
    x, y = across.selectbox("Across", names), up.selectbox("Up", numbers, answer.default_y)
    by = colour.selectbox("Colour by", [None, *names], format_func=lambda name: name or "Nothing")
    st.plotly_chart(chart(answer.table, x, y, by, state.simulated), config=PLOT_CONFIG)


def map_tab(state: StudyState, grains: dict[str, set[int]]) -> None:
    sample = st.selectbox(
        "Sample", list(grains), format_func=lambda name: f"{name}: {counted(len(grains[name]), 'grain')}", width=320
    )
    microstructure = cache.microstructure(state, sample)
    key = (state.stamp, sample, *sorted(grains[sample]))
    with st.container(width=700):
        show.figure(
            key, lambda: query_result_map(microstructure, grains[sample], sample, state.simulated), "returned grains"
        )


def show_answer(state: StudyState, answer: Answer) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(counted(len(answer.table), "row") + (" of simulated data" if state.simulated else ""))
        if answer.selection and st.button("Train on this selection", icon=":material/model_training:"):
            st.session_state["selection"] = answer
            st.switch_page("views/models.py")
    if st.session_state["answered"] != state.stamp:
        st.warning("The study has changed since this was asked. Run it again.")
    for remark in answer.remarks:
        st.warning(show.message(remark))
    if answer.capped:
        st.warning(f"The result was cut at {MAX_ROWS:,} rows.")
    if answer.table.empty:
        st.info("Nothing matches. Check that the names of properties are spelled as in your sheet.")
        return
    grains = {sample: numbers for sample, numbers in answer.grains.items() if sample in state.records}
    tabs = ["Table"]
    if answer.table.select_dtypes("number").size:
        tabs.append("Chart")
    if answer.network.nodes:
        tabs.append("Graph")
    if grains:
        tabs.append("Map")
    with show.tabs(*tabs, key="answer tab") as tab, show.user_errors():
        if tab == "Table":
            show.table(answer.table, "query", headings=answer.cypher in cypher.named_queries())
        elif tab == "Chart":
            chart_tab(state, answer)
        elif tab == "Graph":
            st.plotly_chart(network(answer.network, state.simulated), config=PLOT_CONFIG)
        else:
            map_tab(state, grains)


state = cache.state()
show.heading("Cypher", "Ask the knowledge graph a ready-made question, or write your own.")
if state.is_empty:
    show.stop_and_refer("The graph is empty. Add maps or a sheet first.", "Study")
if state.study.graph.off:
    st.info("Cypher needs Neo4j, and this study's graph is off. The other pages work without it.")
    if st.button("Turn on a local Neo4j", help="It needs Java, and fetches Neo4j once (125 MB)."):
        state.study.graph.use("local")
        st.rerun()
    st.stop()

left, right = st.columns([3, 2], gap="medium")
with left, show.tabs("Named queries", "Editor", key="cypher tab") as tab:
    question = editor_form() if tab == "Editor" else named_query_form()
with right, show.tabs("Schema", "Properties", key="schema tab") as tab:
    if tab == "Schema":
        st.code(SCHEMA, "cypher")
    else:
        with st.container(height=290, border=False):
            for owner, names in state.cached(graph_properties).items():
                st.markdown(f"**{owner}** &nbsp; {show.literal(', '.join(names))}")
if question:
    run_query(state, question)
if answer := st.session_state.get("answer"):
    show_answer(state, answer)
