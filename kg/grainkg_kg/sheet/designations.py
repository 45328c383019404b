"""The nominal compositions that magnesium's ASTM names stand for (ASTM B951)."""

import re

from grainkg_kg.sheet.elements import ELEMENTS
from grainkg_kg.sheet.formulas import Formula

TRACE_WT_PCT = 0.25  # the digit 0 says that there is some, but less than 0.5

# B951's letters. G and V are both gadolinium in the literature, and E is any mixture of rare earths.
_LETTERS = {
    **{"A": "Al", "C": "Cu", "E": "Ce", "G": "Gd", "H": "Th", "J": "Sr", "K": "Zr", "L": "Li", "M": "Mn"},
    **{"Q": "Ag", "S": "Si", "T": "Sn", "V": "Gd", "W": "Y", "X": "Ca", "Z": "Zn"},
}
# Steels have names of the same shape (ST52, CK45, HS65), so only these families are taken for magnesium.
_FAMILIES = r"A[EJMSTXZ]|Z[ACEGHKMTWX]|W[EZ]|E[KQVWZ]|QE|L[AZ]|H[KMZ]|M[EX]|[GV][WZ]|T[AXZ]|X[MZ]"
_NEODYMIUM_RICH = ("WE", "QE", "EQ", "EV", "EW")
_NAME = re.compile(rf"(?:MG[ -])?((?:{_FAMILIES})[A-Z]{{0,2}})[ -]?(\d{{2,5}})[A-E]?(?![A-Z\d.,])(.*)", re.IGNORECASE)
_ADDITION = re.compile(r"\s*[-+–]\s*(\d*\.?\d+)\s*(?:wt\.?)?%?\s*([A-Z][a-z]?)(?![A-Za-z])")


def nominal_composition(name: str) -> Formula | None:
    """Decode a name such as AZ31, AZ31B-H24, ZEK100 or AZ31-0.5Ca. Any other name gives None."""
    if not (match := _NAME.fullmatch(name.strip())):
        return None
    letters, digits, rest = match[1].upper(), match[2], match[3]
    spare = len(digits) - len(letters)  # one, if the first amount is ten or more
    if spare not in (0, 1) or set(letters) - set(_LETTERS):
        return None
    numbers = [int(digits[: spare + 1]), *map(int, digits[spare + 1 :])]
    if not numbers[1] <= numbers[0] <= 15 or (spare and numbers[0] < 10):  # the larger amount always comes first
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
