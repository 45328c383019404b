"""Alloys written as formulas: `Mg-1.5Zn-0.2Ca` in weight per cent, and `Al0.25CoCrFeNi` in mole ratios."""

import re
from typing import NamedTuple

from grainkg_kg.formats.tables.headings import unit_named
from grainkg_kg.sheet.elements import ELEMENTS

_AMOUNT = r"(?>\d+(?:\.\d+)?|\.\d+)"
_UNIT = r"[(\[]?(?:(?<!\s)\s+)?((?:wt|mass|at|mol)\.?\s*%)\s*[)\]]?"
_TERM = rf"([A-Z][a-z]?) ?({_AMOUNT})? ?"
_MOST = 1e100  # enough digits would be infinite


class Formula(NamedTuple):
    amounts: dict[str, float]  # adding up to 100
    unit: str


def parse_formula(text: str, unit: str = "") -> Formula | None:
    """None for a name such as AZ31, and for a formula that reads two ways. `unit` is the heading's."""
    text = re.sub(r"(?<=\d),(?=\d)", ".", re.sub("[‐‑–—−]", "-", text))
    text = text.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789"))
    if stated := re.search(_UNIT, text, re.IGNORECASE):
        unit = unit_named(stated[1])
    text = re.sub(rf"{_UNIT}|%|^pure ", "", text, flags=re.IGNORECASE).strip()
    if "-" in text or text.lower() in ELEMENTS:
        amounts = _base_and_additions(text.replace(" ", "").lower())
        return Formula(amounts, "at_pct" if unit == "at_pct" else "wt_pct") if amounts else None
    amounts = _ratios(text)
    if not (total := sum(amounts.values())):
        return None
    by_weight = unit == "wt_pct" and 98 <= total <= 102
    return Formula({symbol: 100 * own / total for symbol, own in amounts.items()}, "wt_pct" if by_weight else "at_pct")


def _base_and_additions(text: str) -> dict[str, float]:
    base, *parts = text.split("-")
    additions = {}
    for part in parts:
        if not (match := re.fullmatch(rf"({_AMOUNT})([a-z]+)", part)) or match[2] not in ELEMENTS.keys() - {base}:
            return {}
        additions[ELEMENTS[match[2]].symbol] = float(match[1])
    rest = round(100 - sum(additions.values()), 10)
    return {ELEMENTS[base].symbol: rest} | additions if base in ELEMENTS and rest > 0 else {}


def _ratios(text: str) -> dict[str, float]:
    if group := re.fullmatch(rf"([^()]*)\(([^()]+)\) ?({_AMOUNT}) ?([^()]*)", text):  # (CoCrNi)94Al3Ti3
        inner, outer = (_terms(own) for own in (group[2], group[1] + group[4]))
        share = float(group[3]) / (sum(inner.values()) or 1)
        amounts = {symbol: share * own for symbol, own in inner.items()} | outer
        return amounts if inner and outer and 99 <= sum(amounts.values()) <= 101 else {}
    amounts = _terms(text)
    numbered = [bool(amount) for _, amount in re.findall(_TERM, text)]
    if len(amounts) < 2 or all(len(symbol) == 1 for symbol in amounts):  # grades such as IN718 and HK31
        return {}
    # Ti6Al4V, CuZn37 and AlSi10Mg look like ratios, but mean weight per cent.
    # Four or more elements that are all near one part, as in Hf0.5Nb0.5Ta0.5Ti1.5Zr, are no base with additions.
    if all(numbered[:-1]) and not numbered[-1] and not (len(amounts) >= 4 and max(amounts.values()) <= 3):
        return {}
    graded = max(amounts.values()) > 2.5 or re.match("Al(Mg|Si|Zn|Cu|Mn)", text)
    return {} if graded and not numbered[0] and len(amounts) < 5 else amounts


def _terms(text: str) -> dict[str, float]:
    terms = re.findall(_TERM, text)
    amounts = {symbol: min(float(amount or 1), _MOST) for symbol, amount in terms if symbol.lower() in ELEMENTS}
    return amounts if len(amounts) == len(terms) and not re.sub(_TERM, "", text) else {}
