"""Columns' names as headings and axis labels, and numbers for a reader."""

import re
from typing import Any

import numpy as np
import pandas as pd

_UNITS = {"um": "µm", "um2": "µm²", "um3": "µm³", "deg": "°", "pct": "%", "C": "°C", "wt_pct": "wt%", "at_pct": "at%"}
_WITH_UNIT = re.compile(rf"(\w+?)_({'|'.join(_UNITS)}|[MG]Pa|HV|mm|nm|mrd|K|h)")
_FAMILIES = {
    "111_110": "{111}<110> or {110}<111>",
    "twin_1012": "{10-12} twinning",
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
    "auc": "AUC",
    "mae": "MAE",
    "rmse": "RMSE",
    "mape_pct": "MAPE (%)",
    "coverage_pct": "In the 90% interval (%)",
    "low": "90% low",
    "high": "90% high",
    "sd": "SD",
    "n": "Replicates",
    "pairs": "Boundaries",
    "map_value": "This map alone",
    "outside": "Out of range because",
    "auto_r2": "R² with the choosing",
    "auto_mae": "MAE with the choosing",
    "intercept_mean_um": "Mean intercept (µm)",
    "astm_number_intercept": "ASTM number, by intercepts",
    "astm_number_planimetric": "ASTM number, by area",
    "basal_tilt_mean_rd_deg": "Mean basal tilt to RD (°)",
    "basal_tilt_mean_td_deg": "Mean basal tilt to TD (°)",
    "texture_max_mrd_5deg": "Texture maximum at 5° (mrd)",
    "texture_random_max_mrd_10deg": "Maximum of a random texture at 10° (mrd)",
    "hall_petch_MPa_root_um": "Hall-Petch slope (MPa √µm)",
    "sigma0": "σ₀",
    "r_value": "r-value",
    "mean_abs_shap": "Mean size of SHAP value",
}
_COMPOSED = {
    r"(.+)_ci95_low": "{}, 95% low",
    r"(.+)_ci95_high": "{}, 95% high",
    r"(.+)_ci95": "{}, 95% interval",
    r"(.+)_low": "{}, 90% low",
    r"(.+)_high": "{}, 90% high",
    r"measured_(.+)": "{}, measured",
}
_CAPITALS = ("rd", "td", "nd", "kam", "gnd", "grod", "crss", "uts", "ipf", "odf")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def column_heading(name: str) -> str:
    """Return the heading for a column, such as "Yield (MPa)" for `yield_MPa`. A name with spaces stays as it is."""
    if name in _KNOWN:
        return _KNOWN[name]
    for pattern, words in _COMPOSED.items():
        if match := re.fullmatch(pattern, name):
            return words.format(*map(column_heading, match.groups()))
    if match := re.fullmatch(r"schmid_(\w+?)(_area_weighted)?", name):
        return f"{'Mean ' * bool(match[2])}Schmid factor, {family_name(match[1])}"
    if name.startswith("share_") and name != "share_pct":
        return f"Share of {family_name(name.removeprefix('share_'))}"
    if not name.isidentifier():
        return name
    if match := _WITH_UNIT.fullmatch(name):
        name = f"{match[1]} ({_UNITS.get(match[2], match[2])})"
    words = " ".join(word.upper() if word in _CAPITALS else word for word in name.split("_"))
    words = re.sub(rf"\b({'|'.join(_CAPITALS)}) \(", lambda match: match[0].upper(), words)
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
        rounded = float(f"{value:.{digits}g}")
        if np.isfinite(value) and value and not 1e-6 <= abs(rounded) < 1e9:
            mantissa, exponent = f"{value:.2e}".split("e")
            return f"{mantissa} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
        return f"{value:,.0f}" if abs(rounded) >= 1e3 else np.format_float_positional(rounded, trim="-")
    return f"{value:,}" if isinstance(value, int) else str(value)


def column_format(values: pd.Series) -> str:
    """Return a format that shows three digits of a typical value, and no decimals that are zero in every row."""
    known = values[np.isfinite(values) & (values != 0)].abs()
    most = int(max(2 - np.floor(np.log10(known.median())), 1)) if len(known) else 0
    if most > 6 or known.max() > 1e12:
        return "%.3g"
    decimals = next((n for n in range(most) if (known.round(n) == known).all()), most)
    return f"%.{decimals}f"
