"""Raw stress-strain curves, and the yield, strength and elongation that follow from them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import notify
from grainkg_kg.sheet.vocabulary.values import parse_numbers
from grainkg_kg.sheet.vocabulary.words import LEVEL

MIN_POINTS = 12
_PROOF_STRAIN = 0.002

_STRAIN = r"(?:^|_)(strain|ε|eps)(?:_|$)(?!rate|hardening|at_|to_|ratio|locali)"
_STRESS = r"(?:^|_)(?<!yield_)(?<!proof_)(?<!peak_)(?<!max_)(stress|σ|sigma)(?:_|$)(?!at_|ratio|exponent)"
_TRAVEL = r"(?:^|_)(extension|displacement|elongation|travel|stroke|crosshead|extensometer)(?:_|$)"
_FORCE = r"(?:^|_)(force|load)(?:_|$)"
_NEWTONS = {"n": 1.0, "kn": 1e3, "lbf": 4.448222}
_MEGAPASCALS = {
    **{"mpa": 1.0, "n/mm2": 1.0, "n/mm^2": 1.0, "gpa": 1e3, "kpa": 1e-3, "pa": 1e-6},
    **{"ksi": 6.894757, "psi": 6.894757e-3},
}
_MILLIMETRES = {"mm": 1.0, "um": 1e-3, "µm": 1e-3, "μm": 1e-3, "cm": 10.0, "m": 1e3, "in": 25.4, "inch": 25.4}
_LEAST_MODULUS_MPa = 3000.0  # a compliant machine reads far below any metal's modulus
_FRACTURE_DROP = 0.1  # of the strength: a larger fall between two points is the fracture


class Curve(NamedTuple):
    """An engineering curve, with the strain as a fraction. Both are positive in compression too."""

    strain: list[float]
    stress_MPa: list[float]


class CurveColumns(NamedTuple):
    """The columns of one curve, by their places in the header."""

    strain: int
    stress: int


def curve_columns(header: list[str]) -> list[CurveColumns]:
    """Pair the columns of strain and stress or, if there are none, of extension and force."""
    quantities = [parse_heading(heading.replace(LEVEL, " ")).quantity for heading in header]
    for strain_words, stress_words in ((_STRAIN, _STRESS), (_TRAVEL, _STRESS), (_STRAIN, _FORCE), (_TRAVEL, _FORCE)):
        strains = [n for n, words in enumerate(quantities) if re.search(strain_words, words)]
        stresses = [n for n, words in enumerate(quantities) if re.search(stress_words, words)]
        # Only the axial strain will do, and the extensometer's is more accurate than the crosshead's.
        strains = [n for n in strains if not re.search("transverse|lateral|width|thickness", quantities[n])]
        strains = [n for n in strains if not re.search("plastic|crosshead|stroke", quantities[n])] or strains
        if strains and stresses:
            # Where a file has both kinds, the true curve only repeats the engineering one.
            strains = [n for n in strains if "true" not in quantities[n]] or strains
            stresses = [n for n in stresses if "true" not in quantities[n]] or stresses
            if len(strains) == 1 or len(strains) == len(stresses):
                return [CurveColumns(strains[n % len(strains)], stress) for n, stress in enumerate(stresses)]
            return [CurveColumns(strains[0], stresses[0])]
    return []


def split_curves(cells: pd.DataFrame, strain: str, stress: str) -> Iterator[tuple[pd.Series, pd.DataFrame]]:
    """Yield each curve's constant cells and its two columns of points. A table that is no curve yields nothing."""
    cells = cells[(cells[strain] != "") & (cells[stress] != "")]
    others = cells.drop(columns=[strain, stress]).replace("", None).ffill().fillna("")
    changes = others.ne(others.shift())
    # Time and force change at every point. A specimen's name changes once for each curve.
    identifying = [name for name in others if changes[name].sum() * MIN_POINTS <= len(cells)]
    groups = list(cells.groupby(changes[identifying].any(axis=1).cumsum()))
    if groups and all(_is_rising_strain(points[strain]) for _, points in groups):
        names = [name for name in identifying if all(others[name][points.index].nunique() == 1 for _, points in groups)]
        for _, points in groups:
            yield others[names].loc[points.index[0]], points[[strain, stress]]


def _is_rising_strain(cells: pd.Series) -> bool:
    """Tell whether these are many strains in the order of their recording, but for noise and the recoil at the end."""
    values = pd.to_numeric(cells.str.rstrip("% "), errors="coerce").abs().dropna().to_numpy()
    values = values[: values.argmax() + 1] if len(values) else values
    if len(np.unique(values)) < MIN_POINTS or len(values) < 0.8 * len(cells):
        return False
    return bool((np.maximum.accumulate(values) - values).max() <= 0.1 * values.max())


def engineering_curve(points: pd.DataFrame, titles: list[str], subject: str) -> tuple[Curve, bool]:
    """Convert the two columns of a curve, and tell whether its signs are those of a compression."""
    x_name, y_name = (str(name) for name in points.columns)
    columns = [parse_numbers(name, points[name]) for name in (x_name, y_name)]
    if columns[0] is None or columns[1] is None:
        raise GrainKGError(f"the columns {x_name!r} and {y_name!r} of its curve are not numbers")
    if "plastic" in x_name.lower():
        raise GrainKGError(f"its curve has only {x_name!r}, and the yield and elongation need the total strain")
    (strain, strain_unit), (stress, stress_unit) = columns[0], columns[1]
    known = strain.notna() & stress.notna()
    strain, stress = strain[known], stress[known] * _factor_to_MPa(y_name, stress_unit, titles, subject)
    is_compression = bool(-stress.min() > stress.max())
    sign = -1 if is_compression else 1
    strains, stresses = strain.to_numpy() * (-1 if -strain.min() > strain.max() else 1), sign * stress.to_numpy()
    if strain_unit in _MILLIMETRES and not re.search(_STRAIN, parse_heading(x_name).quantity):
        strains = (
            strains * _MILLIMETRES[strain_unit] / _read_dimension(titles, r"gau?ge length|l_?[0oe]", "gauge length")
        )
    elif strain_unit == "pct":
        strains = strains / 100
    elif re.fullmatch(r"u[mε](/m)?|microstrain|ue", strain_unit):
        strains = strains / 1e6
    elif not strain_unit and _is_per_cent(strains, stresses):
        notify(subject, f"{x_name!r} has no unit, and is taken as per cent, since no metal is as soft as it would be")
        strains = strains / 100
    if "true" in x_name.lower():
        strains = np.expm1(sign * strains) * sign
    if "true" in y_name.lower():
        stresses = stresses / (1 + sign * strains)
    if not (np.isfinite(strains).all() and np.isfinite(stresses).all()):
        raise GrainKGError(f"the columns {x_name!r} and {y_name!r} hold numbers that no test gives")
    return Curve(strains.round(9).tolist(), stresses.round(6).tolist()), is_compression


def curve_results(curve: Curve, in_tension: bool) -> dict[str, float]:
    """Work out the 0.2% yield and, in tension, the strength and the total elongation at fracture (ASTM E8)."""
    strain, stress = np.array(curve.strain), np.array(curve.stress_MPa)
    results, origin = {}, 0.0
    if line := _fit_elastic_line(strain, stress):
        modulus, origin = line
        if (proof := _proof_stress(strain, stress, modulus, origin)) is not None:
            results["yield_MPa"] = proof
    if in_tension:
        peak = int(stress.argmax())
        broken = (-np.diff(stress[peak:]) > _FRACTURE_DROP * stress[peak]) | (
            stress[peak + 1 :] < _FRACTURE_DROP * stress[peak]
        )
        end = peak + int(broken.argmax()) if broken.any() else len(stress) - 1
        results |= {"uts_MPa": float(stress[peak]), "elongation_pct": 100 * float(strain[end] - origin)}
    return results


def flow_stress(curve: Curve, plastic_strain: float) -> float | None:
    """Return the stress at this plastic strain, or None if the curve has no elastic line or stops short."""
    strain, stress = np.array(curve.strain), np.array(curve.stress_MPa)
    line = _fit_elastic_line(strain, stress)
    return _proof_stress(strain, stress, *line, plastic_strain) if line else None


def _fit_elastic_line(strain: Array, stress: Array) -> tuple[float, float] | None:
    """Fit the modulus, and the strain at which its line leaves zero stress. That removes the slack of the grips.

    The fit is from 15% to 55% of the yield stress, which depends on the fit, so the two are found in turns.
    """
    running_max = np.maximum.accumulate(stress)
    # The first guess is the steepest of several, since a metal may harden to many times its yield stress.
    guesses = [_fit_below_yield(strain, stress, running_max, share * running_max[-1]) for share in (1, 0.5, 0.25)]
    line = max(filter(None, guesses), default=None)
    for _ in range(6):
        if line is None or (proof := _proof_stress(strain, stress, *line)) is None:
            break
        line = _fit_below_yield(strain, stress, running_max, proof) or line
    return line


def _fit_below_yield(strain: Array, stress: Array, running_max: Array, yield_MPa: float) -> tuple[float, float] | None:
    low, high = np.searchsorted(running_max, [0.15 * yield_MPa, 0.55 * yield_MPa])
    points = slice(min(low, max(high - 2, 0)), max(high, 2))  # a coarse record has few elastic points
    if not np.ptp(strain[points]) > 1e-9:
        return None
    modulus, start = np.polyfit(strain[points], stress[points], 1)
    return (float(modulus), float(-start / modulus)) if modulus > 0 else None


def _proof_stress(
    strain: Array, stress: Array, modulus: float, origin: float, offset: float = _PROOF_STRAIN
) -> float | None:
    """Find where the curve crosses the elastic line, once that is moved by the offset."""
    plastic = strain - origin - stress / modulus
    before = np.flatnonzero(plastic[: int(plastic.argmax())] < offset)
    if not len(before) or plastic.max() < offset:
        return None
    around = slice(before[-1], before[-1] + 2)
    return float(np.interp(offset, plastic[around], stress[around]))


def _is_per_cent(strain: Array, stress: Array) -> bool:
    """Tell whether strains with no unit are per cent: as fractions they would give too low a modulus."""
    early = int(np.argmax(stress >= 0.3 * stress.max()))
    modulus = stress[early] / max(strain[early] - strain[0], 1e-12)
    return bool(modulus < _LEAST_MODULUS_MPa and (strain.max() > 3 or 100 * modulus > 4 * _LEAST_MODULUS_MPa))


def _factor_to_MPa(heading: str, unit: str, titles: list[str], subject: str) -> float:
    """Give the factor that turns a column of stress or force into MPa."""
    if unit.lower() in _NEWTONS:
        return _NEWTONS[unit.lower()] / _area_mm2(titles)
    if not unit and re.search(_STRESS, parse_heading(heading).quantity):
        notify(subject, f"{heading!r} has no unit, and is taken as MPa", "If it is not, put the unit in its heading")
        return 1.0
    if unit.lower() not in _MEGAPASCALS:
        raise GrainKGError(f"its curve's column {heading!r} needs a unit such as MPa, N or kN in its heading")
    return _MEGAPASCALS[unit.lower()]


def _area_mm2(titles: list[str]) -> float:
    text = " ".join(titles)
    if re.search("(?i)width", text) and re.search("(?i)thickness", text):
        return _read_dimension(titles, "width", "width") * _read_dimension(titles, "thickness", "thickness")
    if re.search("(?i)diameter", text):
        return float(np.pi / 4 * _read_dimension(titles, "diameter", "diameter") ** 2)
    return _read_dimension(titles, r"area|cross.section|s_?0", "area", power=2)


def _read_dimension(titles: list[str], pattern: str, name: str, power: int = 1) -> float:
    """Read a size of the specimen from the lines above the table, in millimetres or their `power`."""
    for title in titles:
        # A symbol such as b0, and the 2 of mm2, are not the size.
        text = re.sub(r"(?i)(?<=[a-z] )[a-z]_?0\b", "", re.sub(r"(?i)(?<=m|n)\^?[2²]", "", title))
        match = re.search(rf"(?i)\b(?:{pattern})\b([^\d]{{0,20}}+)(\d+(?:[.,]\d+)?)\s*([^\W\d]*)", text)
        if match and (size := float(match[2].replace(",", "."))) > 0:
            units = [word for word in re.findall(r"[^\W\d]+", f"{match[1]} {match[3]}".lower()) if word in _MILLIMETRES]
            return size * _MILLIMETRES[units[-1] if units else "mm"] ** power
    raise GrainKGError(
        f"it is a curve of force or extension, and no line above it gives the specimen's {name}. "
        f"Add a line such as '{name} (mm{'²' if name == 'area' else ''}), 25', or export stress and strain"
    )
