"""Ask the graph a named question, or write one."""

import re
from typing import Any

import streamlit as st

import grainkg_cypher as cypher
from grainkg.overview import Overview
from grainkg_dashboard import held, show
from grainkg_dashboard.answers import Answer, ask
from grainkg_dashboard.charts.answers import chart, network
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.graph.query import MAX_ROWS, TIMEOUT_SECONDS
from grainkg_kg.plotting.colourings import lit_map
from grainkg_kg.plotting.labels import labelled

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
PLOT = {"displaylogo": False, "modeBarButtons": [["toImage", "zoomIn2d", "zoomOut2d", "resetScale2d"]]}

Question = tuple[str, dict[str, Any]]


def library() -> Question | None:
    queries = cypher.named_queries()
    name = st.selectbox("Question", list(queries), list(queries).index("largest_grains"), labelled, key="question")
    st.caption(show.inert(queries[name].description))
    with st.form(f"parameters of {name}", border=False):
        with st.container(horizontal=True):
            values = {key: field(name, key, usual) for key, usual in queries[name].defaults.items()}
        pressed = st.form_submit_button("Run", type="primary", icon=":material/play_arrow:")
    with st.expander("Its Cypher"):
        st.code(queries[name].text, "cypher", wrap_lines=True)
    return (name, values) if pressed else None


def field(query: str, name: str, usual: Any) -> Any:
    options: dict[str, Any] = {"value": usual, "key": f"parameter {query} {name}", "width": 170}
    if isinstance(usual, str):
        return st.text_input(labelled(name), **options)
    return st.number_input(labelled(name), format="%g" if isinstance(usual, float) else None, **options)


def editor() -> Question | None:
    with st.form("editor", border=False):
        about = f"It may only read. It stops after {TIMEOUT_SECONDS:g} s or {MAX_ROWS:,} rows. `$study` is always set."
        text = st.text_area("Cypher", EXAMPLE, 220, key="cypher", help=about, persist_state="session")
        return (text, {}) if st.form_submit_button("Run", type="primary", icon=":material/play_arrow:") else None


def run(view: Overview, question: Question) -> None:
    st.session_state.pop("answer", None)
    try:
        with st.spinner("Asking Neo4j. The first question may have to start it", show_time=True):
            st.session_state.update(answer=ask(view.study, *question), answered=view.stamp)
    except GraphUnavailable as error:
        st.error(f"**Neo4j is down.** The other pages work without it.\n\n{show.message(error)}")
    except GrainKGError as error:
        cause, *place = re.split(r"(?<=\d\))\n", str(error), maxsplit=1)
        st.error(show.message(cause))
        for text in place:  # the line, over a mark at the fault
            st.code(text, None)


def plot(view: Overview, answer: Answer) -> None:
    names, numbers = list(answer.table.columns), list(answer.table.select_dtypes("number").columns)
    across, up, colour = st.columns(3)
    x, y = across.selectbox("Across", names), up.selectbox("Up", numbers, answer.usual_value)
    by = colour.selectbox("Colour by", [None, *names], format_func=lambda name: name or "Nothing")
    st.plotly_chart(chart(answer.table, x, y, by, view.simulated), config=PLOT)


def on_map(view: Overview, grains: dict[str, set[int]]) -> None:
    sample = st.selectbox(
        "Sample", list(grains), format_func=lambda n: f"{n}: {counted(len(grains[n]), 'grain')}", width=320
    )
    m, key = held.microstructure(view, sample), (view.stamp, sample, *sorted(grains[sample]))
    with st.container(width=700):
        show.figure(key, lambda: lit_map(m, grains[sample], sample, view.simulated), "returned grains")


def result(view: Overview, answer: Answer) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(counted(len(answer.table), "row") + " of simulated data" * view.simulated)
        if answer.selection and st.button("Train on this selection", icon=":material/model_training:"):
            st.session_state["selection"] = answer
            st.switch_page("views/models.py")
    if st.session_state["answered"] != view.stamp:
        st.warning("The study has changed since this was asked. Run it again.")
    for remark in answer.remarks:
        st.warning(show.message(remark))
    if answer.capped:
        st.warning(f"The result was cut at {MAX_ROWS:,} rows.")
    if answer.table.empty:
        st.info("Nothing matches. Check that the names of properties are spelled as in your sheet.")
        return
    grains = {name: own for name, own in answer.grains.items() if name in view.records}
    offered = {
        "Table": 1,
        "Chart": answer.table.select_dtypes("number").size,
        "Graph": answer.network.nodes,
        "Map": grains,
    }
    with show.tabs(*(name for name, has in offered.items() if has), key="answer tab") as tab, show.mistakes():
        if tab == "Table":
            show.table(answer.table, "query", headings=answer.cypher in cypher.named_queries())
        elif tab == "Chart":
            plot(view, answer)
        elif tab == "Graph":
            st.plotly_chart(network(answer.network, view.simulated), config=PLOT)
        else:
            on_map(view, grains)


view = held.overview()
show.heading("Cypher", "Ask the knowledge graph a ready-made question, or write your own.")
if not (view.records or view.sheet.roles):
    show.first("The graph is empty. Add maps or a sheet first.", "Study")
if view.study.graph.off:
    st.info("Cypher needs Neo4j, and this study's graph is off. The other pages work without it.")
    if st.button("Turn on a local Neo4j", help="It needs Java, and fetches Neo4j once (125 MB)."):
        view.study.graph.use("local")
        st.rerun()
    st.stop()

left, right = st.columns([3, 2], gap="medium")
with left, show.tabs("Named queries", "Editor", key="cypher tab") as tab:
    question = editor() if tab == "Editor" else library()
with right, show.tabs("Schema", "Properties", key="schema tab") as tab:
    if tab == "Schema":
        st.code(SCHEMA, "cypher")
    else:
        with st.container(height=290, border=False):
            for owner, names in view.properties.items():
                st.markdown(f"**{owner}** &nbsp; {show.inert(', '.join(names))}")
if question:
    run(view, question)
if answer := st.session_state.get("answer"):
    result(view, answer)
