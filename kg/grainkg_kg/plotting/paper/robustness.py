"""The conditions' descriptors across the variants of a recipe."""

import math

import pandas as pd
from matplotlib.figure import Figure

from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.page import FULL_WIDTH, LINE, SMALL_PT, Page, text_style, text_width
from grainkg_kg.plotting.paper import layout

_ACROSS = 3


def variant_lines(values: pd.DataFrame, simulated: bool) -> Figure:
    """Draw a panel for each `descriptor`, with a line for each `condition` down the rows of the variants."""
    variants, descriptors = list(values["variant"].unique()), list(values["descriptor"].unique())
    key = layout.condition_styles(dict.fromkeys(values["condition"].unique()))
    left = min(max(text_width(name, SMALL_PT) for name in variants) + 0.1, 2.5)
    pitch, height = (FULL_WIDTH - left) / _ACROSS, 0.14 * len(variants) + 0.1
    headings = layout.panel_headings(list(map(column_heading, descriptors)), pitch - 0.1)
    above = LINE * max(map(len, headings)) + 0.05
    row = above + height + 0.3
    bottom = row * math.ceil(len(descriptors) / _ACROSS)
    notes = ["Lines that cross are rankings that depend on the recipe. Bars are 95% intervals over the fields."]
    page = Page(None, (FULL_WIDTH, bottom + layout.key_height(key, FULL_WIDTH)), notes, None, simulated)
    for number, (descriptor, heading) in enumerate(zip(descriptors, headings, strict=True)):
        x, y = left + number % _ACROSS * pitch, number // _ACROSS * row + above
        page.text(x, y - 0.05, "\n".join(heading), va="bottom")
        axes, of_descriptor = page.axes(x, y, pitch - 0.2, height), values[values["descriptor"] == descriptor]
        for place, (condition, rows) in enumerate(of_descriptor.groupby("condition", sort=False)):
            axes.plot(
                rows["value"], rows["variant"].map(variants.index), marker="o", ms=1.8, lw=0.9, **key[str(condition)]
            )
            above_first = -0.25 - 0.6 * place / len(key)
            axes.hlines(
                above_first, *rows[["ci95_low", "ci95_high"]].iloc[0], color=key[str(condition)]["color"], lw=0.8
            )
        low, high = of_descriptor["value"].min(), of_descriptor["value"].max()
        margin = 0.15 * (high - low) or 0.1
        axes.set_xlim(low - margin, high + margin)  # a wide interval must not flatten the rest
        axes.set_yticks(range(len(variants)), variants, **text_style(size=SMALL_PT))
        axes.tick_params(axis="y", length=0, labelleft=number % _ACROSS == 0)
        axes.set_ylim(len(variants) - 0.5, -1)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    layout.draw_key(page, key, bottom, FULL_WIDTH)
    return page.figure
