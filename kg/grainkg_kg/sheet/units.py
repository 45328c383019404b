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


def standard(unit: str) -> str:
    return _STANDARD[unit][0] if unit in _STANDARD else unit


def shown(unit: str) -> str:
    return _SHOWN.get(unit, unit)


def convertible(unit: str, wanted: str) -> bool:
    """Whether the two units measure one thing. A bare % is whichever per cent is wanted."""
    per_cent = (unit == "pct" and wanted.endswith("_pct")) or (unit, wanted) == ("ppm", "pct")
    return per_cent or standard(unit) == standard(wanted)


def converted(values: pd.Series, unit: str, wanted: str) -> pd.Series:
    """The units must be `convertible`."""
    if unit in (wanted, "pct"):
        return values
    (_, factor, offset), (_, back, shift) = (_STANDARD.get(own, (own, 1.0, 0.0)) for own in (unit, wanted))
    return ((values * factor + offset - shift) / back).round(10)  # so that 573.15 K equals 300 °C exactly


def in_standard_unit(value: float, unit: str) -> float:
    _, factor, offset = _STANDARD.get(unit, (unit, 1.0, 0.0))
    return round(value * factor + offset, 10)
