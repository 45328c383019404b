"""Plots of a study's tables: Hall-Petch, held-out parity, scores and attention."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grainkg_kg.errors import counted
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.plotting.page import SMALL_PT, TYPE_PT, Page, text_style, wrap_text

# Okabe and Ito's colours.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")
RAISES, LOWERS = "#c9564b", "#4f86b8"

_WIDTH, _HEIGHT = 3.6, 2.85


def plot(x: str, y: str, notes: Sequence[str], title: str, simulated: bool, left: float = 0.5) -> tuple[Page, Axes]:
    """Make a page of one pair of axes, a column wide, with these labels."""
    page = Page(None, (_WIDTH, _HEIGHT), notes, title, simulated)
    axes = page.axes(left, 0.05, _WIDTH - left - 0.05, _HEIGHT - 0.42)
    axes.set_xlabel(_short(x, 3.3), **text_style())
    axes.set_ylabel(_short(y, 2.9), **text_style())
    axes.spines[["top", "right"]].set_visible(False)
    return page, axes


def legend(axes: Axes, place: Any) -> None:
    """Add a key of the lines that have a `gid`. As a `label`, a name that starts with `_` would be left out."""
    lines = [line for line in axes.lines if line.get_gid()][: 2 * len(PALETTE)]
    if not lines:
        return
    key = axes.legend(
        lines, ["-"] * len(lines), loc=place, edgecolor="0.85", fontsize=SMALL_PT, ncols=2 if len(lines) > 4 else 1
    )
    for text, line in zip(key.get_texts(), lines, strict=True):
        text.set(text=_short(str(line.get_gid()), 3), parse_math=False)


def parity(held_out: pd.DataFrame, target: str, split: str, simulated: bool) -> Figure:
    """Draw the held-out predictions of one target and test set against the measurements."""
    rows, name = held_out[(held_out["target"] == target) & (held_out["split"] == split)], column_heading(target)
    if "grain" in rows:
        what = counted(len(rows), "grain")
    else:  # sister maps share one test, which is one point
        tests = [column for column in rows.columns if column in ("direction", "mode")]
        by_test = rows.groupby(["group", "fold", "measured", *tests], dropna=False)
        rows, maps = by_test[["value", "low", "high"]].mean().reset_index(), by_test.size().max()
        what = counted(len(rows), "test") + (", averaged over their maps" if maps > 1 else "")
    notes = [f"{what} ({split}), each predicted by a model that had not seen it."]
    if rows["low"].notna().any():
        notes.append("Bars are 90% intervals.")
    page, axes = plot(f"Measured: {name}", f"Predicted: {name}", notes, "Held-out parity", simulated)
    many = len(rows) > 2000
    axes.vlines(rows["measured"], rows["low"], rows["high"], color=PALETTE[0], lw=0.6, alpha=0.3)
    axes.plot(
        rows["measured"],
        rows["value"],
        "o",
        color=PALETTE[0],
        ms=1.2 if many else 3.5,
        mew=0,
        alpha=0.3 if many else 0.85,
        rasterized=many,
    )
    ends = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
    axes.plot(ends, ends, "--", color="0.35", lw=0.7, zorder=0)
    axes.set(xlim=ends, ylim=ends)
    return page.figure


def baseline_errors(scores: pd.DataFrame, asked: str, target: str, simulated: bool) -> Figure:
    """Draw each model's error. The `scores` are of one target and test set."""
    notes = ["Shorter is better. Grey bars are baselines, scored on the same held-out rows as the model in blue."]
    page, axes = plot(
        f"Mean absolute error: {column_heading(target)}", "", notes, "Against the baselines", simulated, 1.05
    )
    colours = [PALETTE[0] if name == asked else "0.75" for name in scores["model"]]
    _bars(axes, dict(zip(scores["model"], scores["mae"], strict=True)), colours, lambda error: format_number(error, 3))
    return page.figure


def attention(shares: Mapping[str, float], simulated: bool) -> Figure:
    """Draw a network's share of attention for each relation."""
    notes = ["How the network weighs each kind of relation in this sample. Attention is not a cause."]
    page, axes = plot("Share of attention (%)", "", notes, "Attention by relation", simulated, 1.15)
    _bars(axes, {column_heading(name): 100 * share for name, share in shares.items()}, [PALETTE[0]], "{:.0f}".format)
    return page.figure


def _bars(axes: Axes, values: Mapping[str, float], colours: list[str], style: Callable[[float], str]) -> None:
    bars = axes.barh(range(len(values)), list(values.values()), 0.65, color=colours)
    axes.bar_label(bars, fmt=style, padding=2, fontsize=SMALL_PT)
    axes.set_yticks(range(len(values)), list(values), parse_math=False)
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
    axes.margins(x=0.14)


def _short(text: str, width: float) -> str:
    return " ".join(wrap_text(text, width, TYPE_PT, 1))
