"""Columns' names as headings and axis labels, and numbers for a reader."""

import re
from typing import Any

import numpy as np
import pandas as pd

_UNITS = {"um": "µm", "um2": "µm²", "um3": "µm³", "deg": "°", "pct": "%", "C": "°C", "wt_pct": "wt%", "at_pct": "at%"}
_WITH_UNIT = re.compile(rf"(\w+?)_({'|'.join(_UNITS)}|[MG]Pa|HV|mm|nm|mrd|K|h)")
_FAMILIES = {
    "111_110": "{111}<110> or {110}<111>",
    "bcc_112": "{112}<111>",
    "pyramidal_a": "pyramidal <a>",
    "pyramidal_ca1": "pyramidal I <c+a>",
    "pyramidal_ca2": "pyramidal II <c+a>",
}
_KNOWN = {
    "diameter_area_weighted_um": "Area-weighted diameter (µm)",
    "texture_max_mrd_10deg": "Texture maximum at 10° (mrd)",
    "inverse_root_diameter": "Diameter^−½ (µm^−½)",
    "slip_transfer": "Slip transfer m′",
    "diameter_mean_um": "Mean diameter (µm)",
    "kam_deg": "KAM (°)",
    "kam_mean_deg": "Mean KAM (°)",
    "grod_deg": "GROD (°)",
    "grod_max_deg": "Largest GROD (°)",
    "gnd_per_m2": "GND density (1/m²)",
    "gnd_mean_per_m2": "Mean GND density (1/m²)",
    "basal_tilt_mean_deg": "Mean basal tilt (°)",
    "hall_petch": "Hall-Petch",
    "up_to_date": "Up to date",
    "r2": "R²",
    "mae": "MAE",
    "rmse": "RMSE",
    "mape_pct": "MAPE (%)",
    "coverage_pct": "In the 90% interval (%)",
    "low": "90% low",
    "high": "90% high",
}


def column_heading(name: str) -> str:
    """Return the heading for a column, such as "Yield (MPa)" for `yield_MPa`. A name with spaces stays as it is."""
    if name in _KNOWN or not name.isidentifier():
        return _KNOWN.get(name, name)
    if match := _WITH_UNIT.fullmatch(name):
        name = f"{match[1]} ({_UNITS.get(match[2], match[2])})"
    words = name.replace("_", " ")
    first = words.split(" ")[0]
    # A symbol such as r or phi1 means something else in capitals.
    return words[0].upper() + words[1:] if len(first) > 2 and first.isalpha() else words


def direction_name(direction: str) -> str:
    """Return a test's direction with a degree sign, if it is an angle."""
    return re.sub(r"^(-?[\d.]+)( compression)?$", r"\1°\2", direction)


def family_name(family: str) -> str:
    """Return the name of a slip or twinning family as papers write it."""
    return _FAMILIES.get(family, family.replace("_", " "))


def format_number(value: Any, digits: int = 4) -> str:
    """Format a number for a reader, to `digits` significant figures if under 1000. A missing value is a dash."""
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.{digits}g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def column_format(values: pd.Series) -> str:
    """Return a %-format that shows three digits of a typical value, and no decimals that are zero in every row."""
    known = values[np.isfinite(values) & (values != 0)].abs()
    most = int(max(2 - np.floor(np.log10(known.median())), 1)) if len(known) else 0
    if most > 6 or known.max() > 1e12:
        return "%.3g"
    decimals = next((n for n in range(most) if (known.round(n) == known).all()), most)
    return f"%.{decimals}f"
