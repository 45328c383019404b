"""A query's nodes and relationships as a graph that can be dragged and expanded."""

from itertools import cycle
from typing import Any

import streamlit as st
from streamlit_cytoscape import EdgeStyle, NodeStyle, streamlit_cytoscape

from grainkg_dashboard.services import answers, schema
from grainkg_dashboard.services.query_results import Network
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import show
from grainkg_kg.errors import GrainKGError

MAX_NODES = 300

_PALETTE = "#0b6aa2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #7b5aa6 #8a8a00 #7b8794 #b2182b #00868b #a0522d #4b0082"
_COLOURS = dict(zip(["Grain", *(name for name in schema.LABELS if name != "Grain")], cycle(_PALETTE.split())))
# Separate parts are packed side by side, each with its edges at full length.
_LAYOUT = {
    "name": "cose",
    "animate": False,
    "randomize": True,
    "componentSpacing": 40,
    "idealEdgeLength": 80,
    "padding": 50,
}
_MOST_NAMED_EDGES = 30


def network(state: StudyState, answer: answers.Answer) -> None:
    """Draw an answer's graph, with the neighbours of the nodes that this visitor has expanded."""
    if len(answer.network.nodes) > MAX_NODES:
        raise GrainKGError(
            f"a picture takes {MAX_NODES} nodes, and these are {len(answer.network.nodes):,}. Add a LIMIT"
        )
    key = f"graph {answer.key}"
    shown: Network = st.session_state.setdefault(f"{key} shown", answer.network)
    if (event := st.session_state.get(key)) and event != st.session_state.get(f"{key} handled"):
        st.session_state[f"{key} handled"] = event
        shown = st.session_state[f"{key} shown"] = _expanded(state, shown, event["data"]["node_ids"][0])

    labels, types = (
        sorted({node.label for node in shown.nodes.values()}),
        sorted({edge.type for edge in shown.edges.values()}),
    )
    colours = {label: _COLOURS.get(label, "#7b8794") for label in labels}
    swatches = (f':color[●]{{foreground="{colour}"}} {show.literal(label)}' for label, colour in colours.items())
    st.markdown(" &nbsp; ".join(swatches))
    text = {"font-size": 9 if len(answer.network.nodes) <= 30 else 12, "min-zoomed-font-size": 4}
    caption = "label" if len(shown.edges) <= _MOST_NAMED_EDGES else None
    line = text | {"font-size": 6, "width": 1.2, "color": "#52606d", "text-background-color": "white"}
    streamlit_cytoscape(
        _elements(shown),
        _LAYOUT,
        [NodeStyle(label, colour, "_caption", custom_styles=text) for label, colour in colours.items()],
        [EdgeStyle(kind, "#7b8794", caption, directed=True, custom_styles=line) for kind in types],
        height=560,
        key=key,
        node_actions=["expand"],
    )
    counts = f"{len(shown.nodes)} nodes and {len(shown.edges)} relationships."
    st.caption(f"{counts} Drag to move, click for the properties, and double-click a node for its neighbours.")


def _expanded(state: StudyState, shown: Network, node: str) -> Network:
    more, has_more = answers.neighbours(state.folder, node)
    if len(shown.nodes | more.nodes) > MAX_NODES:
        st.warning(f"A picture takes {MAX_NODES} nodes, so no more are added.")
        return shown
    if has_more:
        st.info(f"That node has more than {answers.MOST_NEIGHBOURS} relationships, so some of each type are shown.")
    elif not more.nodes:
        st.info("That node has no relationships, or is no longer in the graph.")
    return Network(more.nodes | shown.nodes, more.edges | shown.edges)


def _elements(shown: Network) -> dict[str, Any]:
    nodes = [
        node.properties | {"id": key, "label": node.label, "_caption": node.name} for key, node in shown.nodes.items()
    ]
    edges = [
        edge.properties | {"id": key, "label": edge.type, "source": edge.start, "target": edge.end}
        for key, edge in shown.edges.items()
    ]
    return {"nodes": [{"data": node} for node in nodes], "edges": [{"data": edge} for edge in edges]}
