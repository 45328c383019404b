"""Figures of a comparison of models, and of suggested alloys."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, text_style, wrap_text

ROLE_COLOURS = {"composition": "#e69f00", "processing": "#0072b2", "microstructure": "#009e73"}
OTHER_ROLE = "0.45"
ROW_HEIGHT = 0.19  # inches


def row_axes(
    page: Page, left: float, top: float, width: float, names: Iterable[str], label: str, row: float = ROW_HEIGHT
) -> Axes:
    """Make axes with a row for each name, the first on top."""
    shown = [
        " ".join(wrap_text(name, left + 0.25, SMALL_PT, 1)) if len(name) * 0.056 > left else name for name in names
    ]
    axes = page.axes(left, top, width, row * len(shown))
    axes.set_yticks(range(len(shown)), shown, parse_math=False)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(label, **text_style())
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def model_scores(scores: pd.DataFrame, target: str, notes: Sequence[str], simulated: bool) -> Figure:
    """Draw each model's R² and RMSE on each set of descriptors."""
    sets = list(scores.groupby("descriptors", sort=False))
    names, row = list(sets[-1][1].sort_values("rmse")["model"]), 0.1 + 0.07 * len(sets)
    page = Page(None, (FULL_WIDTH, row * len(names) + 0.65), notes, f"Models of {column_heading(target)}", simulated)
    panels = {
        "r2": row_axes(page, 1.1, 0.25, 2.6, names, "R² on held-out rows", row),
        "rmse": row_axes(page, 4.1, 0.25, 2.6, [""] * len(names), f"RMSE of {column_heading(target)}", row),
    }
    for key, axes in panels.items():
        for place, (label, of_set) in enumerate(sets):
            table = of_set.set_index("model").loc[names, [key, f"{key}_sd"]].astype(float)
            height = np.arange(len(names)) + 0.24 * (place - (len(sets) - 1) / 2)
            colour = ROLE_COLOURS.get(str(label).lstrip("+ "), OTHER_ROLE)
            axes.errorbar(table[key], height, xerr=table[f"{key}_sd"], fmt="o", ms=3, lw=0.7, color=colour, label=label)
        axes.axvline(table[key]["mean"], color="0.3", linewidth=0.6, linestyle="--")
        for stripe in range(0, len(names), 2):
            axes.axhspan(stripe - 0.5, stripe + 0.5, color="0.95", zorder=0, linewidth=0)
    panels["r2"].set_xlim(max(panels["r2"].get_xlim()[0], min(-1, scores["r2"].min() - 0.1)), 1)
    panels["rmse"].set_xlim(left=0)
    panels["r2"].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=SMALL_PT, borderpad=0)
    return page.figure


def correlation_map(correlation: pd.DataFrame, target: str, simulated: bool) -> Figure:
    """Draw Pearson's r between each two columns."""
    values, names = correlation.to_numpy(), [column_heading(str(name)) for name in correlation.columns]
    side = min(4.7, 0.4 * len(names))
    notes = ["Pearson's coefficient sees only straight lines, and rows of one alloy count as if they were independent."]
    page = Page(
        None,
        (side + 2.1, side + min(1.25, 0.15 + 0.052 * max(map(len, names)))),
        notes,
        f"Correlations with {column_heading(target)}",
        simulated,
    )
    axes, size = row_axes(page, 1.4, 0, side, names, "", side / len(names)), min(SMALL_PT, 62 * side / len(names))
    image = axes.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    shown = [label.get_text() for label in axes.get_yticklabels()]
    axes.set_xticks(range(len(names)), shown, rotation=60, ha="right", rotation_mode="anchor", parse_math=False)
    axes.tick_params(length=0, labelsize=size)
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values) if len(names) <= 24 else ():
        if row != column and abs(value) >= 0.25:
            style = text_style(size=5.5, ha="center", va="center", color="white" if abs(value) > 0.6 else "black")
            axes.text(column, row, f"{value:.1f}".replace("-", "−"), **style)
    page.colour_bar(image, (side + 1.52, 0, 0.1, min(side, 2.4)), "Pearson's r")
    return page.figure


def suggested_alloys(alloys: pd.DataFrame, target: str, best: float | None, simulated: bool) -> Figure:
    """Draw the first thirty alloys' predictions, and their distances from the data."""
    table = alloys[:30]
    notes = ["Bars are 90% intervals. Open marks lie outside the training data. The table gives the treatments."]
    notes.append(f"Amounts are in {table['unit'].iloc[0]}.")
    page = Page(
        None,
        (FULL_WIDTH, ROW_HEIGHT * len(table) + 0.6),
        notes,
        f"Alloys to try for {column_heading(target)}",
        simulated,
    )
    names = [f"{rank}. {name}" for rank, name in zip(table["rank"], table["alloy"], strict=True)]
    axes, rows = row_axes(page, 2.7, 0.2, 2.6, names, f"Predicted: {column_heading(target)}"), np.arange(len(table))
    colour = ROLE_COLOURS["processing"]
    axes.hlines(rows, table[f"{target}_low"], table[f"{target}_high"], color=colour, linewidth=1)
    axes.scatter(
        table[target], rows, 16, np.where(table["outside"].isna(), colour, "white"), edgecolors=colour, zorder=3
    )
    if best is not None:
        axes.axvline(best, color="0.3", linewidth=0.6, linestyle="--")
        axes.text(best, -0.6, "best measured", **text_style(size=SMALL_PT, ha="center", va="bottom"))
    far = row_axes(page, 5.55, 0.2, 1.15, [""] * len(table), "Distance from the data")
    far.barh(rows, table["distance"], 0.6, color="0.65")
    far.set_xlim(0, max(1, far.get_xlim()[1]))
    return page.figure
