"""An explanation's tables and figures, written to a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from grainkg_kg import plotting as figures
from grainkg_kg.plotting.labels import labelled
from grainkg_kg.plotting.page import FULL_WIDTH, Page, plain
from grainkg_kg.plotting.plots import LOWERS, RAISES
from grainkg_kg.plotting.section import has_positions
from grainkg_kg.study.results import marked, write_results
from grainkg_learning.attribution import REFERENCE, GrainExplanation
from grainkg_learning.inputs import LOAD

_MOST_CLASSES = 10


def save_explanation(explanation: GrainExplanation, folder: Path, name: str, formats: Sequence[str]) -> list[Path]:
    tables = {
        "grains": explanation.grains,
        "by_size": explanation.by_size,
        "by_orientation": explanation.by_orientation,
    }
    return write_results(
        folder,
        lambda what: f"{name}_{what}",
        formats,
        lambda: marked(tables, explanation.simulated),
        lambda: explanation_figures(explanation),
    )


def explanation_figures(explanation: GrainExplanation) -> dict[str, Figure]:
    own = explanation
    load = "".join(f", {own.given[name]}" for name in LOAD if name in own.given)
    title = f"{own.sample}{load}: {labelled(own.target)} is {own.value:.4g}, from a reference of {own.reference:.4g}"
    title += " (outside the training data)" * bool(own.outside)
    found = {"classes": _class_figure(own, title)}
    if has_positions(own.microstructure):
        label = f"Effect on {labelled(own.target)}: contribution over share of the map"
        effect = own.grains["effect"].to_numpy()
        # Tiny grains can have extreme effects and no weight, so they do not set the scale.
        reach = np.quantile(np.abs(effect), 0.99, weights=own.microstructure.size_fractions, method="inverted_cdf")
        options: dict[str, Any] = {"title": title, "simulated": own.simulated}
        found["map"] = figures.grain_map(
            own.microstructure, effect.clip(-reach, reach), label, diverging=True, **options
        )
    return found


def _class_figure(own: GrainExplanation, title: str) -> Figure:
    sizes, cells = (
        table.loc[table["contribution"].abs().nlargest(_MOST_CLASSES).index]
        for table in (own.by_size, own.by_orientation)
    )
    sizes, several = sizes.sort_index(), len(own.microstructure.phases) > 1
    size_names = [
        f"{row['min_um']:g} to {row['max_um']:g}" if row.get("max_um", 0) > 0 else f"over {row['min_um']:g}"
        for row in sizes.to_dict("records")
    ]
    cell_names = [
        f"{row['phase'][:6]} " * several
        + ", ".join(f"{row[f'{a}_min_deg']:.0f}–{row[f'{a}_max_deg']:.0f}" for a in ("phi1", "Phi", "phi2"))
        for row in cells.to_dict("records")
    ]
    notes = [f"The reference is {REFERENCE}. At most {_MOST_CLASSES} classes are shown. Contributions are not causes."]
    notes += ["The model was trained on simulated data."] * own.simulated
    if own.attention:
        notes.append(f"Attention: {', '.join(f'{name} {share:.0%}' for name, share in own.attention.items())}.")
    page = Page(own.microstructure, (FULL_WIDTH, 2.7), notes, title, own.simulated)
    for left, table, names, heading in (
        (0.7, sizes, size_names, "By diameter (µm)"),
        (4.55, cells, cell_names, "By orientation class: φ1, Φ, φ2 (°)"),
    ):
        axes, values = page.axes(left, 0.25, 2.2, 2.0), table["contribution"].to_numpy()
        axes.barh(range(len(values)), values, color=[RAISES if value > 0 else LOWERS for value in values])
        axes.set_yticks(range(len(values)), names, parse_math=False)
        axes.invert_yaxis()
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_title(heading, **plain(loc="left", pad=4))
        axes.set_xlabel(f"Contribution to {labelled(own.target)}", **plain())
        axes.spines[["top", "right"]].set_visible(False)
    return page.figure
