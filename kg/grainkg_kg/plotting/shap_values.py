"""Figures of a table model's SHAP values."""

import warnings
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.plotting.alloys import OTHER_ROLE, ROLE_COLOURS, ROW_HEIGHT, row_axes
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, text_style, wrap_text
from grainkg_kg.plotting.plots import LOWERS, RAISES

_CAVEAT = "SHAP values describe the model, and are not causes."
_LEFT = 1.6


class ShapValues(Protocol):
    """What these figures read of a `TableExplanation`."""

    target: str
    reference: float
    predicted: Array
    inputs: pd.DataFrame
    values: pd.DataFrame
    outside: list[str | None]
    simulated: bool

    @property
    def ranking(self) -> pd.DataFrame: ...

    @property
    def stability(self) -> pd.DataFrame: ...


def ranking(explained: ShapValues) -> Figure:
    """Draw each input's mean absolute SHAP value, and its rank in each fold."""
    table = explained.ranking.merge(explained.stability, on="input")[:24]
    notes = ["On the right, each dot is the rank in the model of one validation fold.", _CAVEAT]
    page = _page(
        explained, ROW_HEIGHT * len(table) + 0.65, notes, f"What matters for {column_heading(explained.target)}"
    )
    axes = row_axes(
        page,
        _LEFT,
        0.25,
        3.2,
        map(column_heading, table["input"]),
        f"Mean |SHAP| of {column_heading(explained.target)}",
    )
    rows = np.arange(len(table))
    colours = [ROLE_COLOURS.get(group, OTHER_ROLE) for group in table["group"]]
    axes.barh(rows, table["mean_abs_shap"], 0.7, color=colours)
    keys = [Patch(color=ROLE_COLOURS.get(group, OTHER_ROLE), label=group) for group in table["group"].unique()]
    axes.legend(
        handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False, fontsize=SMALL_PT, borderpad=0
    )
    ranks = row_axes(page, 5.1, 0.25, 1.65, [""] * len(table), "Rank across folds")
    ranks.hlines(rows, table["best_rank"], table["worst_rank"], colors=colours, linewidth=1)
    for _, column in table.filter(like="rank_in_fold").items():
        ranks.scatter(column, rows, 10, colours, alpha=0.6, linewidths=0)
    ranks.set_xticks([1, *range(5, table["worst_rank"].max() + 1, 5)] if len(table) > 9 else rows + 1)
    return page.figure


def beeswarm(explained: ShapValues) -> Figure:
    """Draw a dot for each row's SHAP value of each leading input, coloured by the input's value."""
    import shap  # slow to import

    names, shades = list(explained.ranking["input"][:14]), colormaps["coolwarm"]
    notes, height = ["A dot is a row. Dark grey is text or a blank.", _CAVEAT], 0.28 * len(names)
    page = _page(explained, height + 0.45, notes, f"SHAP values of {column_heading(explained.target)}")
    axes = page.axes(_LEFT, 0.05, 4.5, height)
    numbers = explained.inputs.select_dtypes(float).reindex(columns=names).to_numpy(float)
    values = shap.Explanation(
        explained.values[names].to_numpy(), data=numbers, feature_names=list(map(str, range(len(names))))
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a column that has no numbers
        shap.plots.beeswarm(
            values,
            len(names),
            np.arange(len(names)),
            color=shades,
            ax=axes,
            show=False,
            color_bar=False,
            s=7,
            plot_size=None,
        )
    # Its labels are too large for a journal, and would read a dollar sign as the start of a formula.
    labels = [" ".join(wrap_text(column_heading(name), _LEFT + 0.25, SMALL_PT, 1)) for name in reversed(names)]
    axes.set_yticks(range(len(names)), labels, **text_style(size=SMALL_PT))
    axes.tick_params(labelsize=SMALL_PT)
    axes.tick_params("y", length=0)
    axes.set_xlabel(f"Effect on {column_heading(explained.target)}", **text_style())
    bar = page.colour_bar(ScalarMappable(cmap=shades), (6.25, 0.05, 0.09, min(height, 2)), "Value of the input")
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.ax.yaxis.labelpad = -10
    return page.figure


def dependence(explained: ShapValues) -> Figure:
    """Draw the SHAP values of the six leading inputs against those inputs."""
    table = explained.ranking[:6].to_dict("records")
    notes = ["The effect changes sign at the dashed line, which moves with the training rows.", _CAVEAT]
    page = _page(
        explained, 1.95 * -(-len(table) // 3), notes, f"How each input moves {column_heading(explained.target)}"
    )
    for place, row in enumerate(table):
        axes = page.axes(0.5 + 2.25 * (place % 3), 0.2 + 1.95 * (place // 3), 1.75, 1.35)
        given, effect = explained.inputs[row["input"]], explained.values[row["input"]]
        if given.dtype != float:
            common = given.fillna("blank").value_counts().index[:6]
            axes.set_xticks(range(len(common)), [_short(text, 1.8 / len(common)) for text in common], parse_math=False)
            axes.tick_params(axis="x", labelsize=5)
            given = given.fillna("blank").map({text: n for n, text in enumerate(common)}).astype(float)
            given += np.random.default_rng(0).uniform(-0.2, 0.2, len(given))
        axes.axhline(0, color="0.5", linewidth=0.6)
        axes.scatter(given, effect, 7, ROLE_COLOURS.get(row["group"], OTHER_ROLE), alpha=0.75, linewidths=0)
        if pd.notna(at := row["sign_changes_at"]):
            axes.axvline(at, color="0.2", linewidth=0.6, linestyle="--")
            axes.set_title(f"{row['above_it']} it above {at:.3g}", **text_style(size=SMALL_PT, loc="right", pad=3))
        axes.set_xlabel(" ".join(wrap_text(column_heading(row["input"]), 2.3, SMALL_PT, 1)), **text_style(labelpad=2))
        axes.set_ylabel("" if place % 3 else "SHAP value", **text_style())
        axes.spines[["top", "right"]].set_visible(False)
    return page.figure


def waterfall(explained: ShapValues, row: int) -> Figure:
    """Draw the steps to one row's prediction. `shap.plots.waterfall` draws only on pyplot's one global figure."""
    effects, given, value = explained.values.iloc[row], explained.inputs.iloc[row], explained.predicted[row]
    order = effects.abs().sort_values(ascending=False, kind="stable").index
    steps = {f"{column_heading(name)} = {_text(given[name])}": effects[name] for name in order[:10]}
    steps |= {f"{len(order) - 10} more": effects[order[10:]].sum()} if len(order) > 10 else {}
    sample, target = explained.values.index[row], column_heading(explained.target)
    title = f"{sample}: {target} is {value:.4g}, from a reference of {explained.reference:.4g}"
    notes = ["The reference is the mean prediction for the training rows.", _CAVEAT]
    if explained.outside[row]:
        notes.insert(0, f"It lies outside the training data: {explained.outside[row]}.")
    page = _page(explained, 0.22 * len(steps) + 0.62, notes, title)
    axes, sizes = (
        row_axes(page, 2.1, 0.2, 4.6, steps, column_heading(explained.target), 0.22),
        np.array(list(steps.values())),
    )
    ends = value - np.cumsum(sizes) + sizes
    axes.barh(range(len(sizes)), sizes, 0.65, ends - sizes, color=np.where(sizes > 0, RAISES, LOWERS))
    for place, (size, end) in enumerate(zip(sizes, ends, strict=True)):
        style = text_style(size=SMALL_PT, va="center", bbox={"color": "white", "pad": 0})
        label = f"{size:+.3g}".replace("-", "−")
        axes.annotate(label, (max(end, end - size), place), (3, 0), textcoords="offset points", **style)
    for at, name, line in ((explained.reference, "reference", "--"), (value, "prediction", "-")):
        axes.axvline(at, color="0.4", linewidth=0.6, linestyle=line, zorder=0)
        side = "left" if (at, name) == max((explained.reference, "reference"), (value, "prediction")) else "right"
        axes.text(at, -0.6, f" {name} ", **text_style(size=SMALL_PT, ha=side, va="bottom"))
    low, high = min(ends.min(), explained.reference), max(ends.max(), explained.reference)
    axes.set_xlim(low - 0.15 * (high - low or 1), high + 0.18 * (high - low or 1))
    return page.figure


def _page(explained: ShapValues, height: float, notes: list[str], title: str) -> Page:
    return Page(None, (FULL_WIDTH, height), notes, title, explained.simulated)


def _short(text: str, width: float) -> str:
    return "\n".join(wrap_text(text, width, 5, 2))


def _text(value: Any) -> str:
    return "blank" if pd.isna(value) else value if isinstance(value, str) else f"{value:.4g}"
