"""A query's result as a plotly chart or network. Plotly reads tags in text, so all text is escaped."""

from html import escape
from itertools import cycle
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.answers import Network
from grainkg_kg.plotting.labels import labelled
from grainkg_kg.plotting.plots import PALETTE

MOST_NODES, MOST_BARS = 300, 200

_MOST_CAPTIONS = 60


def chart(table: pd.DataFrame, x: str, y: str, colour_by: str | None, simulated: bool) -> Any:
    """Points where `x` is a number, and otherwise a bar for each row."""
    numeric = pd.api.types.is_numeric_dtype(table[x])
    if not numeric and len(table) > MOST_BARS:
        raise GrainKGError(f"a bar chart takes {MOST_BARS} rows, and these are {len(table):,}. Put a number across")
    groups = table[colour_by].map(str) if colour_by else pd.Series("", table.index)
    if groups.nunique() > len(PALETTE):
        raise GrainKGError(f"{colour_by} has {groups.nunique():,} values, and there are {len(PALETTE)} colours")
    figure = _figure(simulated)
    for (name, own), colour in zip(table.groupby(groups, sort=False), PALETTE, strict=False):
        style = {"y": own[y], "name": _text(name), "marker": {"color": colour}, "showlegend": bool(colour_by)}
        if numeric:
            figure.add_scatter(x=own[x], mode="markers", hovertext=own.iloc[:, 0].map(_text), **style)
        else:  # by position, so that rows of one name are not added up
            figure.add_bar(x=own.index, hovertext=own[x].map(_text), hoverinfo="text+y", **style)
    if not numeric:
        figure.update_xaxes(tickvals=table.index, ticktext=table[x].map(_text))
    return figure.update_layout(xaxis_title=_text(labelled(x)), yaxis_title=_text(labelled(y)))


def network(found: Network, simulated: bool) -> Any:
    if len(found.nodes) > MOST_NODES:
        raise GrainKGError(f"a picture takes {MOST_NODES} nodes, and these are {len(found.nodes):,}. Add a LIMIT")
    graph = nx.Graph([(a, b) for a, b, _ in found.edges])
    graph.add_nodes_from(found.nodes)
    places, figure = nx.spring_layout(graph, seed=0, iterations=100), _figure(simulated)
    for kind, dash in zip(sorted({kind for *_, kind in found.edges}), cycle(("solid", "dot", "dash", "dashdot"))):
        path = np.array(
            [end for a, b, own in found.edges if own == kind for end in (places[a], places[b], [np.nan] * 2)]
        )
        line = {"color": "#7b8794", "width": 1.3, "dash": dash}
        figure.add_scatter(x=path[:, 0], y=path[:, 1], mode="lines", line=line, name=_text(kind), hoverinfo="skip")
    for label, colour in zip(sorted({own.label for own in found.nodes.values()}), cycle(PALETTE)):
        nodes = {key: own for key, own in found.nodes.items() if own.label == label}
        figure.add_scatter(
            x=[places[key][0] for key in nodes],
            y=[places[key][1] for key in nodes],
            mode="markers+text" if len(found.nodes) <= _MOST_CAPTIONS else "markers",
            marker={"color": colour, "size": 16, "line": {"color": "white", "width": 1.5}},
            text=[_text(own.name) for own in nodes.values()],
            textposition="top center",
            hovertext=[_text(own) for own in nodes.values()],
            hoverinfo="text",
            name=_text(label),
        )
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def _figure(simulated: bool) -> Any:
    figure = go.Figure(layout={"margin": {"l": 10, "r": 10, "t": 30, "b": 10}, "height": 480})
    if simulated:
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom", "showarrow": False}
        figure.add_annotation(text="<b>SIMULATED</b>", font={"color": "#b2182b"}, **place)
    return figure


def _text(value: object) -> str:
    return escape(str(value), quote=False)
