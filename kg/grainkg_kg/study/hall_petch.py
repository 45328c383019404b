"""The Hall-Petch line, σ = σ0 + k/√d, through the conditions of one alloy in one test."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.properties import known_property
from grainkg_kg.sheet.units import standard

_LEAST_RANGE = 1.1  # sizes closer than this factor cannot give a slope
_STRENGTH = re.compile(r"yield|proof|(^|_)[tc]?ys(_|$)|hardness|^hv|flow_stress|^stress_at")
_SCATTER = re.compile(r"(^|_)(sd|std|stdev|dev|error|ratio)(_|$)")


def is_strength(heading: str, unit: str) -> bool:
    """Whether a property is one that the law is about: a yield or flow stress, or a hardness."""
    quantity = parse_heading(heading).quantity
    named = known_property(heading) == "yield" or _STRENGTH.search(quantity) or standard(unit) == "HV"
    return bool(named) and not _SCATTER.search(quantity)


def hall_petch_fit(points: pd.DataFrame) -> dict[str, Any] | None:
    """Fit rows of `mean`, `sd`, `n`, `diameter_um` and `diameter_error_um`, one for each condition.

    The 95% intervals come from the scatter about the line or from the scatter of replicates and fields, whichever is
    wider. Two conditions always lie on a line, so there they say nothing of whether the law holds.
    """
    diameter, strength = points["diameter_um"].to_numpy(float), points["mean"].to_numpy(float)
    if len(points) < 2 or diameter.max() < _LEAST_RANGE * diameter.min():
        return None
    design = np.column_stack([np.ones(len(points)), diameter**-0.5])
    solver = np.linalg.pinv(design)
    sigma0, k = solver @ strength
    residuals, spare = strength - design @ (sigma0, k), len(points) - 2
    reaches = {}
    if spare:
        reaches["conditions"] = stdtrit(spare, 0.975) * np.sqrt(
            np.sum(solver**2, axis=1) * (residuals @ residuals) / spare
        )
    if repeats := int((points["n"] - 1).sum()):
        variance = float(((points["n"] - 1) * points["sd"].fillna(0) ** 2).sum()) / repeats
        of_size = (k * 0.5 * diameter**-1.5 * points["diameter_error_um"].fillna(0).to_numpy(float)) ** 2
        reaches["replicates"] = stdtrit(repeats, 0.975) * np.sqrt(
            solver**2 @ (variance / points["n"].to_numpy() + of_size)
        )
    basis = max(reaches, key=lambda name: reaches[name][1], default=None)
    return {
        "conditions": len(points),
        "sigma0": float(sigma0),
        "sigma0_ci95": _around(sigma0, reaches[basis][0]) if basis else None,
        "k": float(k),
        "k_ci95": _around(k, reaches[basis][1]) if basis else None,
        "r2": float(1 - residuals.var() / strength.var()) if spare and strength.var() else None,
        "intervals_from": basis,
    }


def _around(value: float, reach: Array) -> list[float]:
    return [float(value - reach), float(value + reach)]
