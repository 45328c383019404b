"""Figures of a table model's SHAP values."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.plotting.labels import labelled
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, plain, wrapped
from grainkg_kg.plotting.plots import LOWERS, RAISES
from grainkg_learning.tables.figures import COLOURS, OTHER, ROW, listing

if TYPE_CHECKING:
    from grainkg_learning.tables.explanation import TableExplanation

_CAVEAT = "SHAP values describe the model, and are not causes."
_LEFT = 1.6


def ranking(own: "TableExplanation") -> Figure:
    table = own.ranking.merge(own.stability, on="input")[:24]
    notes = ["On the right, each dot is the rank in the model of one validation fold.", _CAVEAT]
    page = _page(own, ROW * len(table) + 0.65, notes, f"What matters for {labelled(own.target)}")
    axes, rows = (
        listing(page, _LEFT, 0.25, 3.2, map(labelled, table["input"]), f"Mean |SHAP| of {labelled(own.target)}"),
        np.arange(len(table)),
    )
    colours = [COLOURS.get(group, OTHER) for group in table["group"]]
    axes.barh(rows, table["mean_abs_shap"], 0.7, color=colours)
    keys = [Patch(color=COLOURS.get(group, OTHER), label=group) for group in table["group"].unique()]
    axes.legend(
        handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False, fontsize=SMALL_PT, borderpad=0
    )
    ranks = listing(page, 5.1, 0.25, 1.65, [""] * len(table), "Rank across folds")
    ranks.hlines(rows, table["best_rank"], table["worst_rank"], colors=colours, linewidth=1)
    for _, column in table.filter(like="rank_in_fold").items():
        ranks.scatter(column, rows, 10, colours, alpha=0.6, linewidths=0)
    ranks.set_xticks([1, *range(5, table["worst_rank"].max() + 1, 5)] if len(table) > 9 else rows + 1)
    return page.figure


def beeswarm(own: "TableExplanation") -> Figure:
    names, shades = list(own.ranking["input"][:14]), colormaps["coolwarm"].with_extremes(bad="0.35")
    notes = ["A dot is a row. Dark grey is text or a blank.", _CAVEAT]
    page = _page(own, (height := 0.28 * len(names)) + 0.45, notes, f"SHAP values of {labelled(own.target)}")
    axes = listing(page, _LEFT, 0.05, 4.5, map(labelled, names), f"Effect on {labelled(own.target)}", 0.28)
    axes.axvline(0, color="0.5", linewidth=0.6, zorder=0)
    step = np.ptp(own.values.to_numpy()) / 90 or 1
    for row, name in enumerate(names):
        given, effect = own.inputs[name], own.values[name].to_numpy()
        given = given if given.dtype == float else pd.Series(np.nan, given.index)
        low, high = given.quantile([0.05, 0.95]) if given.quantile(0.95) > given.min() else (given.min(), given.max())
        colours = shades(((given - low) / ((high - low) or 1)).to_numpy(float))
        axes.scatter(effect, row + _swarm(effect / step), 7, colours, linewidths=0.15, edgecolors="0.4")
    bar = page.colour_bar(ScalarMappable(cmap=shades), (6.25, 0.05, 0.09, min(height, 2)), "Value of the input")
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.ax.yaxis.labelpad = -10
    return page.figure


def dependence(own: "TableExplanation") -> Figure:
    table = own.ranking[:6].to_dict("records")
    notes = ["The effect changes sign at the dashed line, which moves with the training rows.", _CAVEAT]
    page = _page(own, 1.95 * -(-len(table) // 3), notes, f"How each input moves {labelled(own.target)}")
    for place, row in enumerate(table):
        axes = page.axes(0.5 + 2.25 * (place % 3), 0.2 + 1.95 * (place // 3), 1.75, 1.35)
        given, effect = own.inputs[row["input"]], own.values[row["input"]]
        if given.dtype != float:
            common = given.fillna("blank").value_counts().index[:6]
            axes.set_xticks(range(len(common)), [_short(text, 1.8 / len(common)) for text in common], parse_math=False)
            axes.tick_params(axis="x", labelsize=5)
            given = given.fillna("blank").map({text: n for n, text in enumerate(common)}).astype(float)
            given += np.random.default_rng(0).uniform(-0.2, 0.2, len(given))
        axes.axhline(0, color="0.5", linewidth=0.6)
        axes.scatter(given, effect, 7, COLOURS.get(row["group"], OTHER), alpha=0.75, linewidths=0)
        if pd.notna(at := row["sign_changes_at"]):
            axes.axvline(at, color="0.2", linewidth=0.6, linestyle="--")
            axes.set_title(f"{row['above_it']} it above {at:.3g}", **plain(size=SMALL_PT, loc="right", pad=3))
        axes.set_xlabel(" ".join(wrapped(labelled(row["input"]), 2.3, SMALL_PT, 1)), **plain(labelpad=2))
        axes.set_ylabel("SHAP value" * (place % 3 == 0), **plain())
        axes.spines[["top", "right"]].set_visible(False)
    return page.figure


def waterfall(own: "TableExplanation", row: int) -> Figure:
    effects, given, value = own.values.iloc[row], own.inputs.iloc[row], own.predicted[row]
    order = effects.abs().sort_values(ascending=False, kind="stable").index
    steps = {f"{labelled(name)} = {_text(given[name])}": effects[name] for name in order[:10]}
    steps |= {f"{len(order) - 10} more": effects[order[10:]].sum()} if len(order) > 10 else {}
    title = f"{own.values.index[row]}: {labelled(own.target)} is {value:.4g}, from a reference of {own.reference:.4g}"
    notes = ["The reference is the mean prediction for the training rows.", _CAVEAT]
    if own.outside[row]:
        notes.insert(0, f"It lies outside the training data: {own.outside[row]}.")
    page = _page(own, 0.22 * len(steps) + 0.62, notes, title)
    axes, sizes = listing(page, 2.1, 0.2, 4.6, steps, labelled(own.target), 0.22), np.array(list(steps.values()))
    ends = value - np.cumsum(sizes) + sizes
    axes.barh(range(len(sizes)), sizes, 0.65, ends - sizes, color=np.where(sizes > 0, RAISES, LOWERS))
    for place, (size, end) in enumerate(zip(sizes, ends, strict=True)):
        style = plain(size=SMALL_PT, va="center", bbox={"color": "white", "pad": 0})
        label = f"{size:+.3g}".replace("-", "−")
        axes.annotate(label, (max(end, end - size), place), (3, 0), textcoords="offset points", **style)
    for at, name, line in ((own.reference, "reference", "--"), (value, "prediction", "-")):
        axes.axvline(at, color="0.4", linewidth=0.6, linestyle=line, zorder=0)
        side = "left" if (at, name) == max((own.reference, "reference"), (value, "prediction")) else "right"
        axes.text(at, -0.6, f" {name} ", **plain(size=SMALL_PT, ha=side, va="bottom"))
    low, high = min(ends.min(), own.reference), max(ends.max(), own.reference)
    axes.set_xlim(low - 0.15 * (high - low or 1), high + 0.18 * (high - low or 1))
    return page.figure


def _page(own: "TableExplanation", height: float, notes: list[str], title: str) -> Page:
    return Page(None, (FULL_WIDTH, height), notes, title, own.simulated)


def _swarm(places: Array) -> Array:
    """Offsets that stack the dots of each whole place above and below the line in turn."""
    turn = pd.Series(places).groupby(np.round(places)).cumcount().to_numpy()
    offsets = (turn + 1) // 2 * (-1.0) ** turn
    return np.asarray(offsets * min(0.09, 0.4 / max(np.abs(offsets).max(), 1)))


def _short(text: str, width: float) -> str:
    return "\n".join(wrapped(text, width, 5, 2))


def _text(value: Any) -> str:
    return "blank" if pd.isna(value) else value if isinstance(value, str) else f"{value:.4g}"
