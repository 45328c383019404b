"""The results in a sheet that crystal plasticity can be calibrated on: yields, r-values, moduli and curves."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.curves import flow_stress
from grainkg_kg.sheet.vocabulary.loads import parse_direction
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_mechanics.calibration.quantities import MODULUS, OF_CURVES, R_VALUE, YIELD, Quantity
from grainkg_mechanics.results.response import MOST_STRAIN

_ROOM_C = (15, 30)
_IN_MPA = {"": 1.0, "MPa": 1.0, "GPa": 1000.0}
_COMPRESSIVE_YIELD = r"(0_?2_)?(cys|compressi(ve|on)_(yield|proof)(_strength|_stress)?)"
_MODULUS = r"((youngs?(_s)?|elastic|tensile)_)?modulus(_of_elasticity)?"
_STRESS_AT = r"(flow_)?stress_at_(\d+(?:_\d+)?)_?pct(_strain)?"


def quantity_of(heading: str) -> tuple[Quantity, float, bool] | None:
    """Return what a column measures, the factor to that quantity's unit, and whether its name says compression."""
    name, unit = parse_heading(heading)
    if known_property(heading) == "r_value":
        return R_VALUE, 1.0, False
    if unit not in _IN_MPA:
        return None
    if known_property(heading) == "yield" or re.fullmatch(_COMPRESSIVE_YIELD, name):
        return YIELD, _IN_MPA[unit], known_property(heading) != "yield"
    if unit and (re.fullmatch(_MODULUS, name) or name == "e"):
        return MODULUS, _IN_MPA[unit] / 1000, False
    if (match := re.fullmatch(_STRESS_AT, name)) and 0 < (
        strain := float(match[2].replace("_", ".")) / 100
    ) <= MOST_STRAIN:
        return Quantity("stress", strain), _IN_MPA[unit], False
    return None


def is_stress(heading: str) -> bool:
    """Tell whether a column is a yield or a flow stress, which some write as negative in compression."""
    meaning = quantity_of(heading)
    return meaning is not None and meaning[0] not in (R_VALUE, MODULUS)


def in_compression(load: str) -> str:
    """Return the same load, in compression."""
    return f"{load.removesuffix(' compression')} compression"


def mechanical_results(sheet: Sheet, usual_load: str, like_rows: list[int]) -> pd.DataFrame:
    """Return the mean `value` of each `condition`, `load` and `quantity`.

    Only tests at the temperature and rate of those in `like_rows` are taken, and only loads that are understood.
    """
    settings = sheet.measurements.settings
    usual = parse_direction(usual_load) or usual_load
    in_mode = settings["mode"].map(lambda mode: in_compression(usual) if mode == "compression" else usual)
    loads = sheet.loads().where(settings["direction"].notna(), in_mode)
    loads = loads.where(_are_alike(settings, like_rows) & ~sheet.excluded)
    table = pd.DataFrame(list(_results(sheet, loads)), columns=["condition", "load", "quantity", "value"])
    return pd.DataFrame(table[table["value"] > 0].groupby(["condition", "load", "quantity"], as_index=False).mean())


def _are_alike(settings: pd.DataFrame, like_rows: list[int]) -> pd.Series:
    """Mark the tests at the usual temperature and rate. A blank is room temperature, or the usual rate."""
    alike = pd.Series(True, settings.index)
    for name, values in settings.filter(regex="temperature|strain_rate").items():
        if name == "test_temperature_C" and values.dtype == float:
            values = values.mask(values.isna() | values.between(*_ROOM_C), _ROOM_C[0])
        if len(usual := values.iloc[like_rows].mode()):
            alike &= values.isna() | (values == usual.iloc[0])
    return alike


def _results(sheet: Sheet, loads: pd.Series) -> Iterator[tuple[str, str, Quantity, Any]]:
    meanings = {name: quantity_of(name) for name in sheet.columns("measured")}
    table, load_of, condition = sheet.measurements.table, loads.dropna().to_dict(), sheet.condition.tolist()
    for row, name, value in zip(table["row"], table["property"], table["value"], strict=True):
        if row in load_of and (meaning := meanings[name]):
            quantity, factor, compressed = meaning
            load = in_compression(load_of[row]) if compressed else load_of[row]
            yield condition[row], load, quantity, factor * (value if quantity == R_VALUE else abs(value))
    for row, curve in enumerate(sheet.origins["curve"].tolist()):
        for quantity in OF_CURVES if curve and row in load_of else ():
            yield condition[row], load_of[row], quantity, flow_stress(curve, quantity.strain) or float("nan")
