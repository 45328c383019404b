"""Distributions and values by condition. Each figure is drawn from one table, which is the CSV behind it."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from grainkg_kg.plotting.page import COLUMN_WIDTH, FULL_WIDTH, LINE, SMALL_PT, Page, text_style, text_width, wrap_text
from grainkg_kg.plotting.paper import layout
from grainkg_kg.plotting.paper.layout import Style

RANDOM = "Random texture"


def distributions(
    table: pd.DataFrame, labels: tuple[str, str], styles: Mapping[str, Style], simulated: bool, log_x: bool = False
) -> Figure:
    """Draw a line for each `condition` in each `panel`, through the `percent` in bins from `low` to `high`."""
    known = {**styles, RANDOM: {"color": "0.45", "linewidth": 0.7}}
    key = {name: known[name] for name in table["condition"].unique()}
    page, axes = layout.panels(list(table["panel"].unique()), labels, key, simulated)
    for (panel, condition), rows in table.groupby(["panel", "condition"], sort=False):
        middles = np.sqrt(rows["low"] * rows["high"]) if log_x else (rows["low"] + rows["high"]) / 2
        axes[str(panel)].plot(middles, rows["percent"], **{"linewidth": 1.1, **key[condition]})
    for drawn in axes.values():
        if log_x:
            drawn.set_xscale("log")
            many_decades = table["high"].max() > 1e3 * table["low"].min()
            drawn.xaxis.set(major_locator=LogLocator(subs=(1,) if many_decades else (1, 2, 5)))
            drawn.xaxis.set_minor_formatter(NullFormatter())
            if table["high"].max() < 1e5:
                drawn.xaxis.set_major_formatter("{x:g}")
        drawn.set(xlim=(table["low"].min(), table["high"].max()), ylim=(0, None))
    return page.figure


def by_condition(table: pd.DataFrame, simulated: bool, bars: bool) -> Figure:
    """Draw a row for each `condition` in each `panel`: its `value` from `low` to `high`, as a bar or by `series`."""
    names, titles = list(table["condition"].unique()), list(table["panel"].unique())
    page_width = COLUMN_WIDTH if len(titles) == 1 else FULL_WIDTH
    left = min(max(text_width(name, SMALL_PT) for name in names) + 0.1, 0.4 * page_width, 1.9)
    lines = [wrap_text(name, left - 0.08, SMALL_PT) for name in names]
    across = math.ceil(len(titles) / math.ceil(len(titles) / 4))
    pitch = (page_width - left) / across
    series = [] if bars else [name for name in table["series"].unique() if name]
    styles = {"": {"color": "black", "marker": "o", "ms": 3.5, "linestyle": "none"}} | layout.marker_styles(series)
    key = {name: styles[name] for name in series}
    headings = layout.panel_headings(titles, pitch - 0.1)
    height = len(names) * max(0.2, 0.115 * max(map(len, lines)) + 0.04, 0.08 * min(len(series), 6) + 0.04)
    above = LINE * max(map(len, headings)) + 0.05
    row = above + height + 0.3
    bottom = row * math.ceil(len(titles) / across)
    page = Page(None, (page_width, bottom + layout.key_height(key, page_width)), [], None, simulated)
    for number, (title, heading) in enumerate(zip(titles, headings, strict=True)):
        x, y, rows = left + number % across * pitch, number // across * row, table[table["panel"] == title]
        page.text(x, y + above - 0.05, "\n".join(heading), va="bottom")
        axes = page.axes(x, y + above, pitch - 0.2, height)
        groups = [("", rows)] if bars else list(rows.groupby("series", sort=False))
        for place, (name, part) in enumerate(groups):
            places = part["condition"].map(names.index) + 0.7 * ((place + 0.5) / len(groups) - 0.5)
            errors = np.array([part["value"] - part["low"], part["high"] - part["value"]], float).clip(0)
            if bars:
                axes.barh(places, part["value"], 0.62, color="#6fa8d2", ec="0.15", lw=0.4)
            style = {"linestyle": "none", "color": "black"} if bars else styles[str(name)] | {"ms": 2.8}
            axes.errorbar(part["value"], places, xerr=errors, elinewidth=0.7, capsize=1.5, capthick=0.6, **style)
        for between in range(1, len(names)) if not bars else ():
            axes.axhline(between - 0.5, color="0.88", lw=0.5, zorder=0)
        axes.set_yticks(range(len(names)), ["\n".join(name) for name in lines], **text_style(size=SMALL_PT))
        axes.tick_params(axis="y", length=0, labelleft=number % across == 0)
        axes.set(ylim=(len(names) - 0.5, -0.5))
        if bars:
            axes.set_xlim(0, max(axes.get_xlim()[1], 1))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.spines[["top", "right"]].set_visible(False)
    layout.draw_key(page, key, bottom, page_width)
    return page.figure
