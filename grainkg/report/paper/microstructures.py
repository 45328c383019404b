"""The paper set's maps, distributions and fractions."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import pandas as pd

from grainkg.report.paper.data import PaperData, PhaseGrains, Plate, Plates
from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import slip
from grainkg_kg.errors import listed
from grainkg_kg.grains.microstructure import Microstructure, equivalent_diameter
from grainkg_kg.grains.point_values import point_values
from grainkg_kg.grains.sizes import counted_sizes
from grainkg_kg.plotting.colourings import OF_POINTS
from grainkg_kg.plotting.labels import column_heading, family_name
from grainkg_kg.plotting.paper import charts
from grainkg_kg.plotting.paper.maps import side_by_side
from grainkg_kg.plotting.section import has_positions
from grainkg_kg.study.similar import typical_sample
from grainkg_kg.texture.uniform import random_misorientation_density

_FRACTIONS = {
    "recrystallised_share": "Recrystallised (% of area)",
    "twin_area_share": "Twins (% of area)",
    "twin_boundary_share": "Twin boundaries (% of length)",
}
_POOLED = "Each line pools all the maps of a condition."


def plates(paper: PaperData) -> Plates:
    """Yield the name and the maker of each figure that applies."""
    if not paper.fields:
        return
    grains = list(paper.pooled.values())
    typical = cache(partial(_typical_maps, paper))
    has_points = all(field.scan for fields in paper.fields.values() for field in fields.values())
    if any(map(has_positions, grains)):
        yield "ipf_maps", lambda: _maps(paper, typical(), "ipf_ND", "Inverse pole figure maps, for ND.")
    if any(len(counted_sizes(pooled)) for pooled in grains):
        yield "grain_size", partial(_sizes, paper)
    if has_points:
        caption = "Kernel average misorientation (KAM) to the nearest neighbours, up to 5°, on one scale."
        yield "kam_maps", lambda: _maps(paper, typical(), OF_POINTS + "kam_deg", caption + _steps(paper))
        yield "kam", partial(_kam, paper)
    if any(paper.descriptors(name).get(key) is not None for name in paper.fields for key in _FRACTIONS):
        yield "fractions", partial(fractions, paper, _FRACTIONS, "The recrystallised and twinned fractions.")
    for part in paper.by_phase():
        if any(len(grains.boundary_columns["grain_a"]) for grains in part.grains.values()):
            yield f"misorientation{part.suffix}", partial(_misorientations, paper, part)
        if slip.families(part.phase):
            yield f"schmid_factors{part.suffix}", partial(_schmid_factors, paper, part)


def fractions(paper: PaperData, titles: Mapping[str, str], caption: str, part: PhaseGrains | None = None) -> Plate:
    """Draw these pooled shares of each condition as percentages."""
    rows = []
    for key, title in titles.items():
        for name in part.grains if part else paper.fields:
            if (share := (pooled := paper.descriptors(name, part.phase if part else None)).get(key)) is not None:
                percents = np.multiply(100, [share, *(pooled.get(f"{key}_ci95") or (np.nan, np.nan))])
                rows.append((title, name, len(paper.fields[name]), *percents))
    table = pd.DataFrame(rows, columns=["panel", "condition", "maps", "value", "low", "high"])
    caption += " Each bar pools the maps of a condition, and has the 95% interval over those maps if they are several."
    return Plate(
        charts.by_condition(table, paper.simulated, bars=True), table, caption + paper.scope(table["condition"])
    )


def _typical_maps(paper: PaperData) -> dict[str, tuple[str, Microstructure]]:
    maps = {}
    for condition, fields in paper.fields.items():
        records = [paper.snapshot.records[name] for name in fields]
        name = typical_sample(paper.snapshot.folder, [record for record in records if record.has_map] or records)
        if (grains := paper.conditions.load(name, with_map=True)) and has_positions(grains):
            maps[condition] = name, grains
    return maps


def _maps(paper: PaperData, maps: Mapping[str, tuple[str, Microstructure]], by: str, caption: str) -> Plate:
    figure, views = side_by_side({condition: grains for condition, (_, grains) in maps.items()}, by, paper.simulated)
    columns, parts = ["grain", "x_um", "y_um", "diameter_um", "phi1_deg", "Phi_deg", "phi2_deg", "kam_deg"], []
    for condition, (left, right, bottom, top) in views.items():
        name, grains = maps[condition][0], maps[condition][1].grains
        shown = grains[grains["x_um"].between(left, right) & grains["y_um"].between(top, bottom)]
        parts.append(shown.filter(columns).assign(condition=condition, sample=name))
    sizes = {f"{right - left:.3g} × {bottom - top:.3g} µm" for left, right, bottom, top in views.values()}
    caption += f" Each shows {sizes.pop()} from the middle of" if len(sizes) == 1 else " At its own scale, each shows"
    caption += f" its condition's most typical map: {listed((name for name, _ in maps.values()), 12)}."
    drawn = [grains for _, grains in maps.values()]
    if any(grains.grain_map is None for grains in drawn):
        caption += " The grains of a table are discs of equal area."
    if any(grains.dimensions == 3 for grains in drawn):
        caption += " A 3D map is shown by its middle slice."
    table = pd.concat(parts)
    return Plate(figure, table.filter(["condition", "sample", *columns]), caption + paper.scope(maps))


def _binned(condition: str, counts: Array, edges: Array, panel: str = "") -> pd.DataFrame:
    percent = 100 * counts / (counts.sum() or np.nan)
    return pd.DataFrame(
        {"panel": panel, "condition": condition, "low": edges[:-1], "high": edges[1:], "percent": percent}
    )


def _histogram(values: Array, weights: Array | None, edges: Array) -> Array:
    known = np.isfinite(values)
    clipped = values[known].astype(float).clip(edges[0], edges[-1])
    return np.histogram(clipped, edges, weights=None if weights is None else weights[known])[0]


def _lines(
    paper: PaperData, parts: list[pd.DataFrame], labels: tuple[str, str], caption: str, log_x: bool = False
) -> Plate:
    table = pd.concat(parts, ignore_index=True).dropna(subset="percent")
    if all(grains.dimensions == 3 for grains in paper.pooled.values()):
        labels = labels[0], labels[1].replace("Area", "Volume").replace("length", "area")
    figure = charts.distributions(table, labels, paper.styles, paper.simulated, log_x)
    return Plate(figure, table, f"{caption} {_POOLED}{paper.scope(table['condition'])}")


def _sizes(paper: PaperData) -> Plate:
    sizes = {name: counted_sizes(grains) for name, grains in paper.pooled.items()}
    diameters = {name: equivalent_diameter(sizes[name], grains.dimensions) for name, grains in paper.pooled.items()}
    logs = np.log10(np.concatenate(list(diameters.values())))
    edges = 10 ** (np.arange(np.floor(10 * logs.min()) - 1, np.ceil(10 * logs.max()) + 2) / 10)
    parts = [_binned(name, _histogram(diameters[name], sizes[name], edges), edges) for name in sizes]
    recipe = next(iter(paper.pooled.values())).recipe
    caption = (
        f"Grain size distributions by area (in 3D, by volume), in ten bins to a decade. Twins are "
        f"{'merged with their parents' if recipe.merge_twins else 'counted as grains'}, and grains at a map's edge are "
        f"{'kept' if recipe.edge_grains == 'keep' else 'left out'}."
    )
    return _lines(paper, parts, ("Equivalent diameter (µm)", "Area fraction (%)"), caption, log_x=True)


def _misorientations(paper: PaperData, part: PhaseGrains) -> Plate:
    fine = np.arange(0.125, 180, 0.25)
    random = random_misorientation_density(part.phase, fine)
    edges = np.arange(0, 5 * np.ceil(fine[random > 0].max() / 5) + 1, 2.5)
    parts = [
        _binned(name, _histogram(grains.boundary_columns["misorientation_deg"], grains.contacts, edges), edges)
        for name, grains in part.grains.items()
    ]
    parts.append(_binned(charts.RANDOM, _histogram(fine, random, edges), edges))
    caption = f"Misorientations between touching grains of {part.name}, by boundary length, in bins of 2.5°."
    return _lines(paper, parts, ("Misorientation angle (°)", "Boundary length fraction (%)"), caption)


def _kam(paper: PaperData) -> Plate:
    edges, counts = np.linspace(0, 5, 101), {}
    for condition, fields in paper.fields.items():
        maps = filter(None, (paper.conditions.load(name, with_map=True) for name in fields))  # one at a time
        counts[condition] = sum(
            _histogram(point_values(grains, "kam_deg"), None, edges) * _point_size(grains) for grains in maps
        )
    last = max(np.searchsorted(np.cumsum(part), 0.999 * np.sum(part)) for part in counts.values())
    bins = 10 * (int(last) // 10 + 1)
    parts = [_binned(name, np.asarray(part), edges)[:bins] for name, part in counts.items()]
    caption = "Distributions of the kernel average misorientation (KAM), in bins of 0.05°." + _steps(paper)
    return _lines(paper, parts, (column_heading("kam_deg"), "Area fraction (%)"), caption)


def _point_size(grains: Microstructure) -> float:
    return float(grains.scan["step_um"] ** grains.dimensions)


def _steps(paper: PaperData) -> str:
    steps = sorted({field.scan["step_um"] for fields in paper.fields.values() for field in fields.values()})
    if steps[-1] < 1.05 * steps[0]:
        return f" The step is {steps[0]:g} µm."
    return f" The steps run from {steps[0]:g} to {steps[-1]:g} µm, and a coarser one raises the KAM of a bent lattice."


def _schmid_factors(paper: PaperData, part: PhaseGrains) -> Plate:
    edges, parts = np.linspace(0, 0.5, 21), []
    for family in slip.families(part.phase):
        for name, grains in part.grains.items():
            if (factors := grains.grain_columns.get(f"schmid_{family}")) is not None:
                parts.append(
                    _binned(name, _histogram(factors, grains.size_fractions, edges), edges, family_name(family))
                )
    loads = listed({grains.recipe.load for grains in paper.pooled.values()})
    caption = (
        f"The highest Schmid factor in each family of {part.name}, for the load {loads}, in tension unless stated."
    )
    return _lines(paper, parts, ("Schmid factor", "Area fraction (%)"), caption)
