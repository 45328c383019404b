"""Ask the graph a named question, or write one."""

import re
from contextlib import suppress
from typing import Any

import streamlit as st

import grainkg_cypher as cypher
from grainkg_dashboard import cache
from grainkg_dashboard.services import choices, saved_queries, schema
from grainkg_dashboard.services.answers import ask
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import editor, kept, show
from grainkg_dashboard.widgets.query_answer import show_answer
from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.graph.query import MAX_ROWS, TIMEOUT_SECONDS
from grainkg_kg.plotting.labels import column_heading, family_name

EXAMPLE = """\
// The largest grain and its neighbours
MATCH (g:Grain {study: $study})
WITH g ORDER BY g.diameter_um DESC LIMIT 1
MATCH (g)-[r]->(other)
RETURN g, r, other"""
MOST_REMEMBERED = 50

Question = tuple[str, dict[str, Any]]  # Cypher or a query's name, and its parameters


def named_query(state: StudyState) -> Question:
    queries = cypher.named_queries()
    first = list(queries).index("largest_grains" if state.records else "best_conditions")
    name = kept.selectbox("Question", list(queries), first, column_heading, key="question")
    st.caption(show.literal(queries[name].description))
    with st.container(horizontal=True):
        values = {key: parameter(state, name, key, default) for key, default in queries[name].defaults.items()}
    with st.expander("Its Cypher"):
        st.code(queries[name].text, "cypher", wrap_lines=True)
        st.button("Edit a copy", on_click=open_in_editor, args=(queries[name].text, values))
    return name, values


def own_query(state: StudyState) -> Question:
    st.session_state.setdefault(editor.KEY, EXAMPLE)
    hint = f"It may only read, for {TIMEOUT_SECONDS:g} s and {MAX_ROWS:,} rows. `$study` is always set."
    text = editor.cypher_editor(hint + " Write `$sample`, `$property` or any other name to get a field for it.")
    bare = re.sub(r"""//.*|'[^']*'|"[^"]*\"""", "", text)
    names = [name for name in dict.fromkeys(re.findall(r"\$(\w+)", bare)) if name != "study"]
    with st.container(horizontal=True):
        return text, {name: parameter(state, "editor", name, None) for name in names}


def parameter(state: StudyState, query: str, name: str, default: Any) -> Any:
    options: dict[str, Any] = {"key": f"parameter {query} {name}"}
    label, names = column_heading(name), state.cached(choices.parameter_choices).get(name)
    if names:
        if name == "property" and default:
            default = state.sheet.match_column(default)
        words = {"family": family_name, "by": column_heading}.get(name, str)
        return kept.selectbox(
            label, names, names.index(default) if default in names else 0, words, width=260, **options
        )
    if default is None:
        typed = kept.text_input(f"${name}", help="A number, or else text.", width=170, **options)
        for number in (int, float):
            with suppress(ValueError):
                return number(typed) if re.fullmatch(r"[-+.\deE ]+", typed) else typed
        return typed
    if isinstance(default, str):
        return kept.text_input(label, default, width=170, **options)
    return kept.number_input(
        label, value=default, format="%g" if isinstance(default, float) else None, width=170, **options
    )


def open_in_editor(text: str, parameters: dict[str, Any] | None = None) -> None:
    remember(st.session_state.get(editor.KEY, EXAMPLE))  # so that what was being typed is not lost
    names = cache.state().cached(choices.parameter_choices)
    for name, value in (parameters or {}).items():
        st.session_state[f"parameter editor {name}"] = value if names.get(name) else str(value)
    st.session_state.update({editor.KEY: text, "cypher tab": "Editor"})


def remember(text: str) -> None:
    earlier = [other for other in st.session_state.get("history", []) if other != text]
    st.session_state["history"] = [text, *earlier][:MOST_REMEMBERED]


def run(state: StudyState, question: Question) -> None:
    st.session_state.pop("selection", None)  # training must not go on with an earlier query's samples
    kept.keep_answer("cypher", (repr(question),), None)
    try:
        with show.working("Asking Neo4j"):
            kept.keep_answer("cypher", (repr(question),), (ask(state.folder, *question), state.stamp))
    except GraphUnavailable as error:
        st.error(f"**Neo4j is down.** The other pages work without it.\n\n{show.message(error)}")
    except GrainKGError as error:
        cause, *place = re.split(r"(?<=\d\))\n", str(error), maxsplit=1)
        st.error(show.message(cause))
        for text in place:  # the line, over a mark at the fault
            st.code(text, None)


def save_button(state: StudyState, text: str) -> None:
    with st.popover("Save", icon=":material/bookmark:"):
        name = kept.text_input("Name of the query", key="query name").strip()
        replace = name in saved_queries.read(state.folder) and st.checkbox("Replace the query of this name")
        if st.button("Save with the study"):
            with show.user_errors():
                if not name:
                    raise GrainKGError("the query needs a name")
                saved_queries.save(state.folder, name, text, replace)
                st.success("It is under Saved, for everyone who opens this study.")


def schema_help(state: StudyState) -> None:
    st.code(schema.PATTERNS, "cypher")


def properties_help(state: StudyState) -> None:
    kind = kept.selectbox("Properties of", [*schema.LABELS, *schema.TYPES], None, key="schema kind")
    if kind:
        with show.user_errors(), st.spinner("Asking Neo4j"):
            table = cache.small(("properties", state.stamp, kind), lambda: schema.properties_of(state.folder, kind))
            lines = [f"**{show.literal(name)}** &nbsp; {show.literal(meaning)}" for name, meaning in table.items()]
            st.caption("  \n".join(lines) or "In this study it has none.")


def history(state: StudyState) -> None:
    for number, text in enumerate(texts := st.session_state.get("history", [])):
        st.code(text, "cypher", wrap_lines=True)
        st.button("Open", key=f"history {number}", on_click=open_in_editor, args=[text], type="tertiary")
    if not texts:
        st.caption("The queries that you run in the editor are listed here, until you close this tab.")


def saved(state: StudyState) -> None:
    for name, text in (queries := saved_queries.read(state.folder)).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{show.literal(name)}**")
            st.button("Open", key=f"open {name}", on_click=open_in_editor, args=[text], type="tertiary")
            if st.button("Delete", key=f"delete {name}", type="tertiary"):
                remember(text)
                saved_queries.save(state.folder, name, None)
                st.rerun()
        st.code(text, "cypher", wrap_lines=True)
    if not queries:
        st.caption("Queries that are saved in the editor are kept with the study.")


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

left, right = st.columns([4, 3], gap="medium")
with left, show.tabs("Named queries", "Editor", key="cypher tab") as tab:
    question = own_query(state) if tab == "Editor" else named_query(state)
    with st.container(horizontal=True):
        is_asked = st.button("Run", type="primary", icon=":material/play_arrow:")
        if tab == "Editor":
            with show.user_errors():
                save_button(state, question[0])
    if is_asked and tab == "Editor":
        remember(question[0])
helps = {"Schema": schema_help, "Properties": properties_help, "History": history, "Saved": saved}
with right, show.tabs(*helps, key="schema tab") as tab, st.container(height=335, border=False), show.user_errors():
    helps[tab](state)
if is_asked:
    run(state, question)
if answered := kept.answer_to("cypher", (repr(question),)):
    show_answer(state, *answered)
