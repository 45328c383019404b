"""The figures that set conditions side by side, and the choice of conditions for them."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from grainkg.report.snapshot import Snapshot
from grainkg.report.tables import DIAMETER, sample_table
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import comparisons
from grainkg_kg.plotting.section import has_positions

SamplesByCondition = Mapping[str, Sequence[str]]


def samples_by_condition(snapshot: Snapshot) -> SamplesByCondition:
    """Return the samples of each condition that has any. A sample with no row is a condition by itself."""
    table = sample_table(snapshot)
    conditions = table["condition"].astype(object).fillna(table["sample"])
    return {str(name): list(samples) for name, samples in table["sample"].groupby(conditions, sort=False)}


def fine_to_coarse(snapshot: Snapshot, conditions: SamplesByCondition, count: int) -> list[str]:
    """Return up to `count` of these conditions, at even steps from the finest grains to the coarsest."""

    def mean_diameter(condition: str) -> float:
        return fmean(snapshot.records[sample].summary.get(DIAMETER) or 0 for sample in conditions[condition])

    ordered = sorted(conditions, key=mean_diameter)
    return [ordered[round(index)] for index in np.linspace(0, len(ordered) - 1, min(count, len(ordered)))]


def first_maps(snapshot: Snapshot, conditions: SamplesByCondition) -> dict[str, Microstructure]:
    """Load the first sample of each condition, if it can be drawn, under a title that names both."""
    maps = {}
    for condition, (sample, *_) in conditions.items():
        microstructure = snapshot.folder.load(sample, with_map=True)
        if has_positions(microstructure):
            maps[condition if condition == sample else f"{condition}, {sample}"] = microstructure
    return maps


def size_distributions(snapshot: Snapshot, conditions: SamplesByCondition) -> Figure:
    """Plot the grain size distribution of each condition, pooled over its samples."""
    grains = {name: [snapshot.folder.load(sample) for sample in samples] for name, samples in conditions.items()}
    return comparisons.size_distributions(grains, snapshot.simulated)
