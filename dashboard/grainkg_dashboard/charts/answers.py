"""A query's result as a plotly chart. Plotly reads tags in text, so all text is escaped."""

from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from grainkg_kg.errors import GrainKGError
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.plotting.plots import PALETTE

MAX_BARS = 200


def chart(table: pd.DataFrame, x: str, y: str, colour_by: str | None, simulated: bool) -> Any:
    """Plot `y` against `x`: as points if `x` is numeric, and otherwise as a bar for each row."""
    numeric = pd.api.types.is_numeric_dtype(table[x])
    if not numeric and len(table) > MAX_BARS:
        raise GrainKGError(f"a bar chart takes {MAX_BARS} rows, and these are {len(table):,}. Put a number across")
    groups = table[colour_by].astype(object).map(format_number) if colour_by else pd.Series("", table.index)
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
    figure.update_layout(legend_title=_escaped(column_heading(colour_by or "")))
    figure.update_xaxes(exponentformat="power").update_yaxes(exponentformat="power")
    return figure.update_layout(xaxis_title=_escaped(column_heading(x)), yaxis_title=_escaped(column_heading(y)))


def _empty_figure(simulated: bool) -> Any:
    figure = go.Figure(layout={"margin": {"l": 10, "r": 10, "t": 30, "b": 10}, "height": 480})
    if simulated:
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom", "showarrow": False}
        figure.add_annotation(text="<b>SIMULATED</b>", font={"color": "#b2182b"}, **place)
    return figure


def _escaped(value: object) -> str:
    return escape(format_number(value), quote=False)
