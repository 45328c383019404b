"""Hall-Petch lines, anisotropy and parity. Each figure is drawn from one table, which is the CSV behind it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from grainkg_kg.plotting.page import SMALL_PT, text_style
from grainkg_kg.plotting.paper import layout
from grainkg_kg.plotting.plots import PALETTE

_BARS: dict[str, Any] = {"elinewidth": 0.6, "capsize": 1.5, "capthick": 0.6}


def hall_petch(table: pd.DataFrame, label: str, simulated: bool) -> Figure:
    """Draw `mean` ± `sd` against `diameter_um`^-1/2 in each `panel`, with each `alloy`'s line of `sigma0` and `k`."""
    styles = _alloy_styles(table)
    key = {name: style for name, style in styles.items() if name}
    page, axes = layout.panels(list(table["panel"].unique()), ("1/√d (1/√µm)", label), key, simulated, aspect=0.95)
    low, high = (table["mean"] - table["sd"].fillna(0)).min(), (table["mean"] + table["sd"].fillna(0)).max()
    most_lines = table.dropna(subset="k").groupby("panel")["alloy"].nunique().clip(upper=5).max()
    room = 0.06 + 0.11 * np.nan_to_num(most_lines)
    for panel, of_panel in table.groupby("panel", sort=False):
        drawn, written = axes[str(panel)], 0
        for alloy, rows in of_panel.groupby("alloy", sort=False):
            x, style, (sigma0, k) = rows["diameter_um"] ** -0.5, styles[str(alloy)], rows[["sigma0", "k"]].iloc[0]
            x_error = (x * rows["diameter_error_um"] / rows["diameter_um"] / 2).astype(float)
            drawn.errorbar(x, rows["mean"], rows["sd"], x_error, **style, **_BARS)
            if pd.notna(k):
                drawn.plot(ends := np.array([x.min(), x.max()]), sigma0 + k * ends, color=style["color"], lw=0.9)
            if pd.notna(k) and of_panel["alloy"].nunique() <= 5:
                error = rows["k_ci95_high"].iloc[0] - k if rows["k_ci95_high"].notna().all() else None
                slope = f"{abs(k):.0f}" if error is None else f"({abs(k):.0f} ± {error:.0f})"
                law = f"{sigma0:.0f} {'+' if k > 0 else '−'} {slope}/√d".replace("-", "−")
                words = text_style(size=SMALL_PT - 0.5, color=style["color"], va="top", transform=drawn.transAxes)
                drawn.text(0.04, 1 - 0.075 * written, law, **words)
                written += 1
        drawn.set_ylim(low - 0.06 * (high - low or high), high + room * (high - low or high))
        drawn.locator_params(nbins=5)
    return page.figure


def anisotropy(table: pd.DataFrame, label: str, notes: Sequence[str], simulated: bool) -> Figure:
    """Draw each `panel`'s `measured` ± `sd` against `angle_deg`, and what was `predicted`, from `low` to `high`."""
    key: dict[str, dict[str, Any]] = {}
    key["Measured, mean ± SD"] = {"color": "black", "marker": "o", "ms": 3.5, "linestyle": "none"}
    if table["predicted"].notna().any():
        interval = ", with its 90% interval" if table["low"].notna().any() else ""
        key[f"Predicted while held out{interval}"] = {"color": PALETTE[0], "marker": "s", "ms": 2.5}
    measured, *predicted = key.values()
    page, axes = layout.panels(list(table["panel"].unique()), ("Angle from RD (°)", label), key, simulated, notes)
    for panel, unsorted in table.groupby("panel", sort=False):
        drawn, rows = axes[str(panel)], unsorted.sort_values("angle_deg")
        for style in predicted:
            drawn.fill_between(rows["angle_deg"], rows["low"], rows["high"], color=PALETTE[0], alpha=0.15, lw=0)
            drawn.plot(rows["angle_deg"], rows["predicted"], lw=1, **style)
        drawn.errorbar(rows["angle_deg"], rows["measured"], rows["sd"], **measured, **_BARS)
    limits = [drawn.get_ylim() for drawn in axes.values()]
    for drawn in axes.values():
        drawn.set(xlim=(-6, 96), xticks=[0, 45, 90], ylim=(np.min(limits), np.max(limits)))
    return page.figure


def parity(table: pd.DataFrame, label: str, notes: Sequence[str], simulated: bool) -> Figure:
    """Draw `predicted`, from `low` to `high`, against `measured`, with a colour and a marker for each `alloy`."""
    styles = _alloy_styles(table)
    key = {name: style for name, style in styles.items() if name}
    page, panels = layout.panels([""], (f"Measured {label}", f"Predicted {label}"), key, simulated, notes, aspect=1)
    axes = panels[""]
    for alloy, rows in table.groupby("alloy", sort=False):
        style: dict[str, Any] = styles[str(alloy)] | {"ms": 3.5 if len(table) < 100 else 2, "mew": 0}
        axes.vlines(rows["measured"], rows["low"], rows["high"], color=style["color"], lw=0.6, alpha=0.35)
        axes.plot(rows["measured"], rows["predicted"], **style)
    ends = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
    axes.plot(ends, ends, "--", color="0.35", lw=0.7, zorder=0)
    axes.set(xlim=ends, ylim=ends)
    error = (table["predicted"] - table["measured"]).abs().mean()
    words = text_style(size=SMALL_PT, va="top", transform=axes.transAxes)
    axes.text(0.04, 0.98, f"{len(table):,} held-out results\nMean absolute error {error:.3g}", **words)
    return page.figure


def _alloy_styles(table: pd.DataFrame) -> dict[str, layout.Style]:
    """Give each alloy its style. With more than can be told apart, they are all alike and there is no key."""
    alloys = list(table["alloy"].unique())
    if len(alloys) > 2 * len(PALETTE):
        return defaultdict(lambda: layout.marker_styles([""])[""])
    return layout.marker_styles(alloys)
