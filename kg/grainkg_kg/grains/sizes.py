"""Grain size by each of its definitions, with 95% intervals that treat the grains as a sample."""

from collections.abc import Callable

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Microstructure, equivalent_diameter

Estimates = dict[str, float | list[float] | None]

_FEWEST = 5  # grains, for an interval


def counted_sizes(microstructure: Microstructure, merge_twins: bool | None = None) -> Array:
    """Give the areas or volumes that the size statistics rest on. By default the recipe says whether twins merge."""
    size, on_edge = whole_sizes(
        microstructure, microstructure.recipe.merge_twins if merge_twins is None else merge_twins
    )
    return size if microstructure.recipe.edge_grains == "keep" else size[~on_edge]


def size_descriptors(microstructure: Microstructure) -> Estimates:
    size, parent_size = counted_sizes(microstructure), counted_sizes(microstructure, merge_twins=True)
    whole, on_edge = whole_sizes(microstructure, merge_twins=True)  # ASTM E112 does not count twins
    # Jeffries' count: a grain that the edge cuts is half a grain, and the four at the corners are a quarter each.
    count = np.where(on_edge, 0.5 - 1 / max(on_edge.sum(), 4), 1.0)
    area = ratio("area", whole, count) if microstructure.dimensions == 2 else ratio("area", whole[:0], count[:0])
    return {
        "grains_counted": len(size),
        **_diameters("diameter", size, microstructure.dimensions),
        "parents": len(whole),
        **_diameters("parent_diameter", parent_size, microstructure.dimensions),
        **converted("astm_number_planimetric", area, lambda um2: -np.log2(um2 * 1e-6) - 2.954),
    }


def whole_sizes(microstructure: Microstructure, merge_twins: bool) -> tuple[Array, Array]:
    """Give the size of each grain or parent, and whether it touches the edge."""
    table = microstructure.parent_columns if merge_twins else microstructure.grain_columns
    size = table[microstructure.measures.size]
    return size, table.get("on_edge", np.zeros(len(size), bool))


def _diameters(name: str, size: Array, dimensions: int) -> Estimates:
    diameter = equivalent_diameter(size, dimensions)
    return {
        **ratio(f"{name}_mean_um", diameter, np.ones(len(size))),
        **ratio(f"{name}_area_weighted_um", diameter * size, size),
        **_median(f"{name}_median_um", diameter),
    }


def astm_from_intercept(intercept: Estimates) -> Estimates:
    return converted("astm_number_intercept", intercept, lambda um: -2 * np.log2(um * 1e-3) - 3.288)


def ratio(name: str, above: Array, below: Array) -> Estimates:
    """Σ above / Σ below over grains. The interval is the jackknife's, on a log scale since sizes are skewed."""
    if not below.sum():
        return {name: None, f"{name}_ci95": None}
    value, n = float(above.sum() / below.sum()), len(above)
    # Beside a grain that is nearly everything, the others are lost in rounding.
    if np.count_nonzero(below) < _FEWEST or any(own.max() > (1 - 1e-12) * own.sum() for own in (above, below)):
        return {name: value, f"{name}_ci95": None}
    pull = -np.log((above.sum() - above) / (below.sum() - below))
    pull -= pull.mean()
    norm = np.sqrt(np.square(pull).sum()) + 1e-15
    skew, peak = (np.sum((pull / norm) ** power) for power in (3, 4))
    # A few large grains carry the sum: Johnson's shift for their skew, and Satterthwaite's degrees of freedom.
    freedom = min(n - 1, 2 / max(peak - 1 / n, 1e-12))
    reach = 1.96 + 2.37 / freedom + 3.3 / freedom**2  # Student's t
    ends = (1.45 * skew + np.array([-reach, reach])) * norm * np.sqrt((n - 1) / n)
    return {name: value, f"{name}_ci95": (value * np.exp(ends)).tolist()}


def converted(name: str, estimate: Estimates, function: Callable[[Array], Array]) -> Estimates:
    value, interval = (None if own is None else function(np.array(own)) for own in estimate.values())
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
