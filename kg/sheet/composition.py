"""Compositions in weight per cent."""

import pandas as pd

from kg.errors import GrainKGError
from kg.readers.headings import parse_heading
from kg.sheet.roles import BALANCE, ELEMENTS


def composition(cells: pd.DataFrame, numbers: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A column for each element's symbol, and their unit. A blank is zero and "Bal." is the rest.

    Atomic per cent is converted where every alloy adds up to 100; otherwise the base element's mass is unknown.
    """
    headings = {name: parse_heading(name) for name in cells.columns}
    if strangers := [name for name, heading in headings.items() if heading.quantity not in ELEMENTS]:
        raise GrainKGError(f"the composition column {strangers[0]!r} is not headed by an element's symbol")
    atomic = {heading.unit == "at_pct" for heading in headings.values() if heading.unit in ("at_pct", "wt_pct")}
    if len(atomic) > 1:
        raise GrainKGError("its composition mixes wt% and at% columns. Use one, or mark the others as labels")
    amounts = numbers.fillna(0.0) * [1e-4 if heading.unit == "ppm" else 1.0 for heading in headings.values()]
    rest = 100 - amounts.sum(axis=1)
    for name in cells.columns:
        amounts[name] = amounts[name].mask(cells[name].str.fullmatch(BALANCE), rest)
    elements = [ELEMENTS[heading.quantity] for heading in headings.values()]
    amounts = amounts.T.groupby([element.symbol for element in elements], sort=False).sum().T
    total = amounts.sum(axis=1)
    if atomic != {True}:
        return amounts, "wt_pct"
    if not (total.between(98, 102) | total.eq(0)).all():
        return amounts, "at_pct"
    masses = amounts * [ELEMENTS[symbol.lower()].mass for symbol in amounts.columns]
    return (100 * masses.div(masses.sum(axis=1), axis=0)).fillna(0.0), "wt_pct"


def alloy_name(amounts: pd.Series) -> str:
    """A name such as Mg-2Zn-0.5Ca, or "" if no element is given."""
    present = amounts[amounts > 0].sort_values(ascending=False, kind="stable")
    return "-".join(str(symbol) if amount > 50 else f"{amount:.3g}{symbol}" for symbol, amount in present.items())
