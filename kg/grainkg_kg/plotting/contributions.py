"""Figures of what each grain contributes to a prediction."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.maps import grain_map
from grainkg_kg.plotting.page import FULL_WIDTH, Page, text_style
from grainkg_kg.plotting.plots import LOWERS, RAISES
from grainkg_kg.plotting.section import has_positions

_MOST_CLASSES = 10


class Contributions(Protocol):
    """What these figures read of a `GrainExplanation`."""

    target: str
    reference: float
    attention: dict[str, float] | None
    outside: str | None
    simulated: bool

    @property
    def microstructure(self) -> Microstructure: ...

    def tables(self) -> dict[str, pd.DataFrame]: ...


def contribution_figures(explained: Contributions, name: str, reference_is: str) -> dict[str, Figure]:
    """Draw the `classes` that contribute most and, if the grains have positions, a `map` of their effects."""
    tables, microstructure, target = explained.tables(), explained.microstructure, column_heading(explained.target)
    value = explained.reference + tables["grains"]["contribution"].sum()
    title = f"{name}: {target} is {value:.4g}, from a reference of {explained.reference:.4g}"
    if explained.outside:
        title += " (outside the training data)"
    figures = {"classes": _class_figure(explained, tables, title, reference_is)}
    if has_positions(microstructure):
        effect, label = tables["grains"]["effect"].to_numpy(), f"Effect on {target}: contribution over share of the map"
        # Tiny grains can have extreme effects and no weight, so they do not set the scale.
        limit = np.quantile(np.abs(effect), 0.99, weights=microstructure.size_fractions, method="inverted_cdf")
        figures["map"] = grain_map(
            microstructure,
            effect.clip(-limit, limit),
            label,
            diverging=True,
            title=title,
            simulated=explained.simulated,
        )
    return figures


def _class_figure(explained: Contributions, tables: dict[str, pd.DataFrame], title: str, reference_is: str) -> Figure:
    sizes, cells = (
        table.loc[table["contribution"].abs().nlargest(_MOST_CLASSES).index]
        for table in (tables["by_size"], tables["by_component"])
    )
    sizes = sizes.sort_index()
    size_names = [
        f"{row['min_um']:g} to {row['max_um']:g}" if row.get("max_um", 0) > 0 else f"over {row['min_um']:g}"
        for row in sizes.to_dict("records")
    ]
    cell_names = list(cells["texture_component"])
    if len(explained.microstructure.phases) > 1:
        cell_names = [f"{phase[:8]}, {name}" for phase, name in zip(cells["phase"], cell_names, strict=True)]
    notes = [f"The reference is {reference_is}.", f"At most {_MOST_CLASSES} classes are shown."]
    notes.append("Contributions are not causes.")
    if explained.simulated:
        notes.append("The model was trained on simulated data.")
    if explained.attention:
        notes.append(f"Attention: {', '.join(f'{name} {share:.0%}' for name, share in explained.attention.items())}.")
    page = Page(explained.microstructure, (FULL_WIDTH, 2.7), notes, title, explained.simulated)
    for left, table, names, heading in (
        (0.7, sizes, size_names, "By diameter (µm)"),
        (4.55, cells, cell_names, "By texture component"),
    ):
        axes, values = page.axes(left, 0.25, 2.2, 2.0), table["contribution"].to_numpy()
        axes.barh(range(len(values)), values, color=[RAISES if value > 0 else LOWERS for value in values])
        axes.set_yticks(range(len(values)), names, parse_math=False)
        axes.invert_yaxis()
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_title(heading, **text_style(loc="left", pad=4))
        axes.set_xlabel(f"Contribution to {column_heading(explained.target)}", **text_style())
        axes.spines[["top", "right"]].set_visible(False)
    return page.figure
