"""Compositions from an alloy's name: `Mg-1.5Zn` in weight per cent, `Al0.25CoCrFeNi` in mole ratios, or `AZ31`."""

import re
from typing import NamedTuple

from grainkg_kg.formats.tables.headings import parse_unit
from grainkg_kg.sheet.vocabulary.elements import ELEMENTS

_AMOUNT = r"(?>\d+(?:\.\d+)?|\.\d+)"
_UNIT = r"[(\[]?(?:(?<!\s)\s+)?((?:wt|mass|at|mol)\.?\s*%)\s*[)\]]?"
_TERM = rf"([A-Z][a-z]?) ?({_AMOUNT})? ?"
_MAX_AMOUNT = 1e100  # enough digits would be infinite

TRACE_WT_PCT = 0.25  # the digit 0 says that there is some, but less than 0.5

# B951's letters. G and V are both gadolinium in the literature, and E is any mixture of rare earths.
_LETTERS = {
    **{"A": "Al", "C": "Cu", "E": "Ce", "G": "Gd", "H": "Th", "J": "Sr", "K": "Zr", "L": "Li", "M": "Mn"},
    **{"Q": "Ag", "S": "Si", "T": "Sn", "V": "Gd", "W": "Y", "X": "Ca", "Z": "Zn"},
}
# Steels have names of the same shape (ST52, CK45, HS65), so only these families are taken for magnesium.
_FAMILIES = r"A[EJMSTXZ]|Z[ACEGHKMTWX]|W[EZ]|E[KQVWZ]|QE|L[AZ]|H[KMZ]|M[EX]|[GV][WZ]|T[AXZ]|X[MZ]"
_NEODYMIUM_RICH = ("WE", "QE", "EQ", "EV", "EW")
_ASTM_NAME = re.compile(
    rf"(?:MG[ -])?((?:{_FAMILIES})[A-Z]{{0,2}})[ -]?(\d{{2,5}})[A-E]?(?![A-Z\d.,])(.*)", re.IGNORECASE
)
_ADDITION = re.compile(r"\s*[-+–]\s*(\d*\.?\d+)\s*(?:wt\.?)?%?\s*([A-Z][a-z]?)(?![A-Za-z])")


class Formula(NamedTuple):
    """The amount of each element by its symbol, and their unit, "wt_pct" or "at_pct"."""

    amounts: dict[str, float]  # adding up to 100
    unit: str


def parse_formula(text: str, unit: str = "") -> Formula | None:
    """Read a formula, or return None for a name such as AZ31 or an ambiguous one. `unit` is the heading's."""
    text = re.sub(r"(?<=\d),(?=\d)", ".", re.sub("[‐‑–—−]", "-", text))
    text = text.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789"))
    if stated := re.search(_UNIT, text, re.IGNORECASE):
        unit = parse_unit(stated[1])
    text = re.sub(rf"{_UNIT}|%|^pure ", "", text, flags=re.IGNORECASE).strip()
    if "-" in text or text.lower() in ELEMENTS:
        amounts = _parse_additions(text.replace(" ", "").lower())
        return Formula(amounts, "at_pct" if unit == "at_pct" else "wt_pct") if amounts else None
    amounts = _parse_ratios(text)
    if not (total := sum(amounts.values())):
        return None
    by_weight = unit == "wt_pct" and 98 <= total <= 102
    return Formula(
        {symbol: 100 * parts / total for symbol, parts in amounts.items()}, "wt_pct" if by_weight else "at_pct"
    )


def _parse_additions(text: str) -> dict[str, float]:
    base, *parts = text.split("-")
    additions = {}
    for part in parts:
        if not (match := re.fullmatch(rf"({_AMOUNT})([a-z]+)", part)) or match[2] not in ELEMENTS.keys() - {base}:
            return {}
        additions[ELEMENTS[match[2]].symbol] = float(match[1])
    rest = round(100 - sum(additions.values()), 10)
    return {ELEMENTS[base].symbol: rest} | additions if base in ELEMENTS and rest > 0 else {}


def _parse_ratios(text: str) -> dict[str, float]:
    if group := re.fullmatch(rf"([^()]*)\(([^()]+)\) ?({_AMOUNT}) ?([^()]*)", text):  # (CoCrNi)94Al3Ti3
        inner, outer = _parse_terms(group[2]), _parse_terms(group[1] + group[4])
        share = float(group[3]) / (sum(inner.values()) or 1)
        amounts = {symbol: share * parts for symbol, parts in inner.items()} | outer
        return amounts if inner and outer and 99 <= sum(amounts.values()) <= 101 else {}
    amounts = _parse_terms(text)
    has_amount = [bool(amount) for _, amount in re.findall(_TERM, text)]
    if len(amounts) < 2 or all(len(symbol) == 1 for symbol in amounts):  # grades such as IN718 and HK31
        return {}
    # Ti6Al4V, CuZn37 and AlSi10Mg look like ratios, but mean weight per cent.
    # Four or more elements that are all near one part, as in Hf0.5Nb0.5Ta0.5Ti1.5Zr, are no base with additions.
    if all(has_amount[:-1]) and not has_amount[-1] and not (len(amounts) >= 4 and max(amounts.values()) <= 3):
        return {}
    looks_like_grade = max(amounts.values()) > 2.5 or re.match("Al(Mg|Si|Zn|Cu|Mn)", text)
    return {} if looks_like_grade and not has_amount[0] and len(amounts) < 5 else amounts


def _parse_terms(text: str) -> dict[str, float]:
    terms = re.findall(_TERM, text)
    amounts = {symbol: min(float(amount or 1), _MAX_AMOUNT) for symbol, amount in terms if symbol.lower() in ELEMENTS}
    return amounts if len(amounts) == len(terms) and not re.sub(_TERM, "", text) else {}


def nominal_composition(name: str) -> Formula | None:
    """Decode an ASTM B951 name such as AZ31, AZ31B-H24, ZEK100 or AZ31-0.5Ca. Any other name gives None."""
    if not (match := _ASTM_NAME.fullmatch(name.strip())):
        return None
    letters, digits, rest = match[1].upper(), match[2], match[3]
    extra_digits = len(digits) - len(letters)  # one, if the first amount is ten or more
    if extra_digits not in (0, 1) or set(letters) - set(_LETTERS):
        return None
    numbers = [int(digits[: extra_digits + 1]), *map(int, digits[extra_digits + 1 :])]
    if not numbers[1] <= numbers[0] <= 15 or (extra_digits and numbers[0] < 10):  # the larger amount always comes first
        return None
    symbols = _LETTERS | ({"E": "Nd"} if letters.startswith(_NEODYMIUM_RICH) else {})
    amounts = {symbols[letter]: float(number or TRACE_WT_PCT) for letter, number in zip(letters, numbers, strict=True)}
    while (addition := _ADDITION.match(rest)) and addition[2].lower() in ELEMENTS:
        amounts[addition[2]] = amounts.get(addition[2], 0) + float(addition[1])
        rest = rest[addition.end() :]
    # An addition with no amount, as in AZ31+Ca, leaves the composition unknown.
    unmeasured = re.match(r"\s*[+/]|-(?![OFHTW]\d*\b)[\dA-Z]", rest)
    balance = round(100 - sum(amounts.values()), 10)
    return None if unmeasured or balance < 50 else Formula({"Mg": balance} | amounts, "wt_pct")


def names_composition(text: str) -> bool:
    """Tell whether a text is an ASTM name, or a formula with hyphens. Any other word may be a formula by chance."""
    return bool(nominal_composition(text) or ("-" in text and parse_formula(text)))
