"""A query's result as a plotly chart or network. Plotly reads tags in text, so all text is escaped."""

from html import escape
from itertools import cycle
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from grainkg_dashboard.services.query_results import Network
from grainkg_kg.errors import GrainKGError
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.plots import PALETTE

MAX_NODES, MAX_BARS = 300, 200

_MAX_CAPTIONS = 60


def chart(table: pd.DataFrame, x: str, y: str, colour_by: str | None, simulated: bool) -> Any:
    """Plot `y` against `x`: as points if `x` is numeric, and otherwise as a bar for each row."""
    numeric = pd.api.types.is_numeric_dtype(table[x])
    if not numeric and len(table) > MAX_BARS:
        raise GrainKGError(f"a bar chart takes {MAX_BARS} rows, and these are {len(table):,}. Put a number across")
    groups = table[colour_by].map(str) if colour_by else pd.Series("", table.index)
    if groups.nunique() > len(PALETTE):
        raise GrainKGError(f"{colour_by} has {groups.nunique():,} values, and there are {len(PALETTE)} colours")
    figure = _empty_figure(simulated)
    for (name, rows), colour in zip(table.groupby(groups, sort=False), PALETTE, strict=False):
        style = {"y": rows[y], "name": _escaped(name), "marker": {"color": colour}, "showlegend": bool(colour_by)}
        if numeric:
            figure.add_scatter(x=rows[x], mode="markers", hovertext=rows.iloc[:, 0].map(_escaped), **style)
        else:  # by position, so that rows of one name are not added up
            figure.add_bar(x=rows.index, hovertext=rows[x].map(_escaped), hoverinfo="text+y", **style)
    if not numeric:
        figure.update_xaxes(tickvals=table.index, ticktext=table[x].map(_escaped))
    return figure.update_layout(xaxis_title=_escaped(column_heading(x)), yaxis_title=_escaped(column_heading(y)))


def network(answer: Network, simulated: bool) -> Any:
    """Draw the nodes and relationships that a query returned."""
    if len(answer.nodes) > MAX_NODES:
        raise GrainKGError(f"a picture takes {MAX_NODES} nodes, and these are {len(answer.nodes):,}. Add a LIMIT")
    graph = nx.Graph([(a, b) for a, b, _ in answer.edges])
    graph.add_nodes_from(answer.nodes)
    positions, figure = nx.spring_layout(graph, seed=0, iterations=100), _empty_figure(simulated)
    for kind, dash in zip(sorted({kind for *_, kind in answer.edges}), cycle(("solid", "dot", "dash", "dashdot"))):
        gap = [np.nan, np.nan]  # lifts the pen between two edges
        path = np.concatenate([(positions[a], positions[b], gap) for a, b, other in answer.edges if other == kind])
        line = {"color": "#7b8794", "width": 1.3, "dash": dash}
        figure.add_scatter(x=path[:, 0], y=path[:, 1], mode="lines", line=line, name=_escaped(kind), hoverinfo="skip")
    for label, colour in zip(sorted({node.label for node in answer.nodes.values()}), cycle(PALETTE)):
        nodes = {key: node for key, node in answer.nodes.items() if node.label == label}
        figure.add_scatter(
            x=[positions[key][0] for key in nodes],
            y=[positions[key][1] for key in nodes],
            mode="markers+text" if len(answer.nodes) <= _MAX_CAPTIONS else "markers",
            marker={"color": colour, "size": 16, "line": {"color": "white", "width": 1.5}},
            text=[_escaped(node.name) for node in nodes.values()],
            textposition="top center",
            hovertext=[_escaped(node) for node in nodes.values()],
            hoverinfo="text",
            name=_escaped(label),
        )
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def _empty_figure(simulated: bool) -> Any:
    figure = go.Figure(layout={"margin": {"l": 10, "r": 10, "t": 30, "b": 10}, "height": 480})
    if simulated:
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom", "showarrow": False}
        figure.add_annotation(text="<b>SIMULATED</b>", font={"color": "#b2182b"}, **place)
    return figure


def _escaped(value: object) -> str:
    return escape(str(value), quote=False)
