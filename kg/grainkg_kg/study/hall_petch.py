"""The Hall-Petch line, σ = σ0 + k/√d, through the conditions of one alloy in one test."""

import re
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_kg.sheet.vocabulary.units import standard_unit

_MIN_SIZE_RATIO = 1.1  # sizes closer than this factor cannot give a slope
_STRENGTH = re.compile(r"yield|proof|(^|_)[tc]?ys(_|$)|hardness|^hv|flow_stress|^stress_at")
_SCATTER = re.compile(r"(^|_)(sd|std|stdev|dev|error|ratio)(_|$)")


class HallPetchFit(TypedDict):
    """`sigma0` is in the property's unit, and `k` in that unit times √µm."""

    conditions: int
    sigma0: float
    sigma0_ci95: list[float] | None
    k: float
    k_ci95: list[float] | None
    r2: float | None
    intervals_from: str | None


def is_strength(heading: str, unit: str) -> bool:
    """Return whether the law is about this property: a yield or flow stress, or a hardness."""
    quantity = parse_heading(heading).quantity
    named = known_property(heading) == "yield" or _STRENGTH.search(quantity) or standard_unit(unit) == "HV"
    return bool(named) and not _SCATTER.search(quantity)


def hall_petch_fit(points: pd.DataFrame) -> HallPetchFit | None:
    """Fit rows of `mean`, `sd`, `n`, `diameter_um` and `diameter_error_um`, one for each condition.

    The 95% intervals come from the scatter about the line or from the scatter of replicates and fields, whichever is
    wider. Two conditions always lie on a line, so there they say nothing of whether the law holds.
    """
    diameter, strength = points["diameter_um"].to_numpy(float), points["mean"].to_numpy(float)
    if len(points) < 2 or diameter.max() < _MIN_SIZE_RATIO * diameter.min():
        return None
    design = np.column_stack([np.ones(len(points)), diameter**-0.5])
    pseudoinverse = np.linalg.pinv(design)
    sigma0, k = pseudoinverse @ strength
    residuals, residual_dof = strength - design @ (sigma0, k), len(points) - 2
    half_widths = {}  # of the intervals of sigma0 and k, by the source of the scatter
    if residual_dof:
        variances = np.sum(pseudoinverse**2, axis=1) * (residuals @ residuals) / residual_dof
        half_widths["conditions"] = stdtrit(residual_dof, 0.975) * np.sqrt(variances)
    if replicate_dof := int((points["n"] - 1).sum()):
        pooled_variance = float(((points["n"] - 1) * points["sd"].fillna(0) ** 2).sum()) / replicate_dof
        size_variance = (k * 0.5 * diameter**-1.5 * points["diameter_error_um"].fillna(0).to_numpy(float)) ** 2
        variances = pseudoinverse**2 @ (pooled_variance / points["n"].to_numpy() + size_variance)
        half_widths["replicates"] = stdtrit(replicate_dof, 0.975) * np.sqrt(variances)
    widest = max(half_widths, key=lambda source: half_widths[source][1], default=None)
    return HallPetchFit(
        conditions=len(points),
        sigma0=float(sigma0),
        sigma0_ci95=_interval(sigma0, half_widths[widest][0]) if widest else None,
        k=float(k),
        k_ci95=_interval(k, half_widths[widest][1]) if widest else None,
        r2=float(1 - residuals.var() / strength.var()) if residual_dof and strength.var() else None,
        intervals_from=widest,
    )


def _interval(value: float, half_width: float) -> list[float]:
    return [float(value - half_width), float(value + half_width)]


def is_scatter(name: str) -> bool:
    """Tell whether a column gives the scatter of another, as "SD, YS" does."""
    return bool(re.search(r"(^|_)(sd|std|stdev|error)(_|$)", parse_heading(name).quantity))
