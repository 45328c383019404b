"""Grain size by each of its definitions, with 95% intervals that treat the grains as a sample."""

from collections.abc import Callable

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Microstructure, equivalent_diameter

Estimates = dict[str, float | list[float] | None]

_FEWEST_FOR_INTERVAL = 5


def counted_sizes(microstructure: Microstructure, merge_twins: bool | None = None) -> Array:
    """Return the areas or volumes that the size statistics rest on. The recipe has the default `merge_twins`."""
    if merge_twins is None:
        merge_twins = microstructure.recipe.merge_twins
    size, on_edge = sizes_and_edge_flags(microstructure, merge_twins)
    return size if microstructure.recipe.edge_grains == "keep" else size[~on_edge]


def size_descriptors(microstructure: Microstructure) -> Estimates:
    """Return the diameters of the grains and parents in µm, and the planimetric ASTM number, with intervals."""
    size, parent_size = counted_sizes(microstructure), counted_sizes(microstructure, merge_twins=True)
    all_parents, on_edge = sizes_and_edge_flags(microstructure, merge_twins=True)  # ASTM E112 does not count twins
    # Jeffries' count: a grain that the edge cuts is half a grain, and the four at the corners are a quarter each.
    count = np.where(on_edge, 0.5 - 1 / max(on_edge.sum(), 4), 1.0)
    area: Estimates = {"area": None, "area_ci95": None}
    if microstructure.dimensions == 2:
        area = ratio_estimate("area", all_parents, count)
    return {
        "grains_counted": len(size),
        **_diameters("diameter", size, microstructure.dimensions),
        "parents": len(all_parents),
        **_diameters("parent_diameter", parent_size, microstructure.dimensions),
        **_convert_estimate("astm_number_planimetric", area, lambda um2: -np.log2(um2 * 1e-6) - 2.954),
    }


def sizes_and_edge_flags(microstructure: Microstructure, merge_twins: bool) -> tuple[Array, Array]:
    """Return the size of each grain or parent, and whether it touches the edge."""
    table = microstructure.parent_columns if merge_twins else microstructure.grain_columns
    size = table[microstructure.measures.size]
    return size, table.get("on_edge", np.zeros(len(size), bool))


def _diameters(name: str, size: Array, dimensions: int) -> Estimates:
    diameter = equivalent_diameter(size, dimensions)
    return {
        **ratio_estimate(f"{name}_mean_um", diameter, np.ones(len(size))),
        **ratio_estimate(f"{name}_area_weighted_um", diameter * size, size),
        **_median(f"{name}_median_um", diameter),
    }


def astm_from_intercept(intercept: Estimates) -> Estimates:
    """Convert a mean lineal intercept in µm, and its interval, to ASTM E112's grain size number."""
    return _convert_estimate("astm_number_intercept", intercept, lambda um: -2 * np.log2(um * 1e-3) - 3.288)


def ratio_estimate(name: str, numerators: Array, denominators: Array) -> Estimates:
    """Return the ratio of two sums over grains, and its jackknife interval, found on a log scale."""
    if not denominators.sum():
        return {name: None, f"{name}_ci95": None}
    value, n = float(numerators.sum() / denominators.sum()), len(numerators)
    # Beside a grain that is nearly everything, the others are lost in rounding.
    is_dominated = any(terms.max() > (1 - 1e-12) * terms.sum() for terms in (numerators, denominators))
    if is_dominated or np.count_nonzero(denominators) < _FEWEST_FOR_INTERVAL:
        return {name: value, f"{name}_ci95": None}
    influence = -np.log((numerators.sum() - numerators) / (denominators.sum() - denominators))
    influence -= influence.mean()
    norm = np.sqrt(np.square(influence).sum()) + 1e-15
    skewness, kurtosis = (np.sum((influence / norm) ** power) for power in (3, 4))
    # A few large grains carry the sum: Johnson's shift for their skew, and Satterthwaite's degrees of freedom.
    freedom = min(n - 1, 2 / max(kurtosis - 1 / n, 1e-12))
    student_t = 1.96 + 2.37 / freedom + 3.3 / freedom**2  # its 97.5% point
    ends = (1.45 * skewness + np.array([-student_t, student_t])) * norm * np.sqrt((n - 1) / n)
    return {name: value, f"{name}_ci95": (value * np.exp(ends)).tolist()}


def _convert_estimate(name: str, estimate: Estimates, function: Callable[[Array], Array]) -> Estimates:
    """Apply a monotonic function to a value and to its interval."""
    value, interval = (None if bound is None else function(np.array(bound)) for bound in estimate.values())
    return {
        name: None if value is None else float(value),
        f"{name}_ci95": None if interval is None else sorted(interval.tolist()),
    }


def _median(name: str, values: Array) -> Estimates:
    ordered, n = np.sort(values), len(values)
    low = int((n + 1) / 2 - 0.98 * np.sqrt(n)) - 1  # the rank that the binomial distribution gives
    return {
        name: float(ordered[(n - 1) // 2] + ordered[n // 2]) / 2 if n else None,
        f"{name}_ci95": [float(ordered[low]), float(ordered[-1 - low])] if low >= 0 else None,
    }
