"""Units that are converted, so that it does not matter which one a sheet uses."""

import pandas as pd

# A value times the factor, plus the offset, is in the standard unit.
_STANDARD = {
    "K": ("C", 1.0, -273.15),
    "F": ("C", 5 / 9, -160 / 9),
    "s": ("h", 1 / 3600, 0.0),
    "min": ("h", 1 / 60, 0.0),
    "days": ("h", 24.0, 0.0),
    "nm": ("um", 1e-3, 0.0),
    "mm": ("um", 1e3, 0.0),
    "GPa": ("MPa", 1e3, 0.0),
    "ppm": ("wt_pct", 1e-4, 0.0),
}
_SHOWN = {"C": "°C", "F": "°F", "um": "µm", "pct": "%", "wt_pct": "wt%", "at_pct": "at%", "per_s": "/s"}


def standard_unit(unit: str) -> str:
    """Return the unit that values in this one are converted to: "C" for "K", and "h" for "min"."""
    return _STANDARD[unit][0] if unit in _STANDARD else unit


def display_unit(unit: str) -> str:
    """Return a unit as people write it: "°C" for "C"."""
    return _SHOWN.get(unit, unit)


def is_convertible(unit: str, wanted: str) -> bool:
    """Tell whether two units measure one quantity. A bare % fits any kind of per cent."""
    per_cent = (unit == "pct" and wanted.endswith("_pct")) or (unit, wanted) == ("ppm", "pct")
    return per_cent or standard_unit(unit) == standard_unit(wanted)


def convert_units(values: pd.Series, unit: str, wanted: str) -> pd.Series:
    """Convert values from `unit` to `wanted`. The two must be convertible."""
    if unit in (wanted, "pct"):
        return values
    _, factor, offset = _STANDARD.get(unit, (unit, 1.0, 0.0))
    _, wanted_factor, wanted_offset = _STANDARD.get(wanted, (wanted, 1.0, 0.0))
    return ((values * factor + offset - wanted_offset) / wanted_factor).round(10)  # 573.15 K is 300 °C exactly


def in_standard_unit(value: float, unit: str) -> float:
    """Convert one value to the standard unit of its quantity."""
    _, factor, offset = _STANDARD.get(unit, (unit, 1.0, 0.0))
    return round(value * factor + offset, 10)
