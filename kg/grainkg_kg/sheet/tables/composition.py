"""Compositions in weight per cent, from element columns or formulas."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.vocabulary.elements import ELEMENTS, parse_element_heading
from grainkg_kg.sheet.vocabulary.formulas import nominal_composition, parse_formula
from grainkg_kg.sheet.vocabulary.values import BALANCE, NOT_KNOWN, parse_amounts


class Composition(NamedTuple):
    """The composition of each row of a table."""

    amounts: pd.DataFrame  # a column for each element's symbol, with NaN where the amount is not known
    unit: str
    atomic_fractions: pd.DataFrame | None  # NaN in a row that gives no composition
    written_unit: str  # of the element columns, as stated or as taken
    nominal: pd.Series  # whether a row's composition is only what its ASTM name implies


def read_composition(cells: pd.DataFrame, names: pd.Series, names_unit: str) -> Composition:
    """Work out each row's composition from its element columns, else its formula, else its alloy's name.

    `cells` are the composition columns, and `names` the alloys' names, whose heading has `names_unit`. Atomic per
    cent is converted where every alloy adds up to 100; otherwise the base element's mass is unknown.
    """
    elements = [name for name in cells.columns if parse_element_heading(name)]
    amounts, written_unit = _read_element_columns(cells[elements])
    atomic = pd.Series(written_unit == "at_pct", cells.index)
    unfilled = cells[elements].isin(["", NOT_KNOWN]).all(axis=1)
    unknown, nominal = _unknown_amounts(cells[elements]), pd.Series(False, cells.index)
    if base := _implied_base(amounts, names):
        amounts.insert(0, base, (100 - amounts.sum(axis=1)).round(10).mask(unfilled, 0.0))
        unknown[base] = unknown.any(axis=1)
    sources = [(name, cells[name], parse_heading(name).unit) for name in cells.columns if name not in elements]
    for column, texts, unit in [*sources, ("", names, names_unit)]:
        texts = texts[unfilled & (texts != "")]
        parsed = {text: parse_formula(text, unit) or nominal_composition(text) for text in texts.unique()}
        formulas = {text: formula for text, formula in parsed.items() if formula}
        if column and (unreadable := [text for text in parsed if text not in formulas]):
            raise GrainKGError(
                f"the composition column {column!r} is not headed by an element's symbol, and {unreadable[0]!r} "
                "is not a formula with one meaning. Write Ti-6Al-4V for wt%, or Ni3 Al1 for mole ratios"
            )
        if formulas:
            texts = texts[texts.isin(formulas)]
            table = pd.DataFrame([formulas[text].amounts for text in texts], texts.index)
            amounts = pd.concat([amounts.drop(texts.index), table]).sort_index().fillna(0.0)
            atomic[texts.index] = texts.map({text: formula.unit for text, formula in formulas.items()}) == "at_pct"
            nominal[texts.index] = texts.map({text: not parse_formula(text, unit) for text in formulas})
            unfilled[texts.index] = False
            unknown.loc[texts.index] = False

    unknown = unknown.reindex(columns=amounts.columns, fill_value=False).astype(bool)
    total, masses = amounts.sum(axis=1), np.array([ELEMENTS[symbol.lower()].mass for symbol in amounts.columns])
    if not (total.any() and (total.between(90, 110) | total.eq(0) | unknown.any(axis=1)).all()):
        if atomic[total > 0].nunique() > 1:
            raise GrainKGError("its composition mixes wt% and at%, and gives no base element to convert them by")
        return Composition(amounts.mask(unknown), "at_pct" if atomic.any() else "wt_pct", None, written_unit, nominal)
    moles = amounts.where(atomic, amounts / masses, axis=0)
    fractions = moles.div(moles.sum(axis=1), axis=0)
    weights = (100 * fractions * masses).div(fractions @ masses, axis=0).fillna(0.0).round(10)
    return Composition(amounts.mask(atomic, weights, axis=0).mask(unknown), "wt_pct", fractions, written_unit, nominal)


def alloy_names(amounts: pd.DataFrame) -> pd.Series:
    """Name each row's alloy as in Mg-2Zn-0.5Ca, or "" where no element is given."""

    def name(row: list[float]) -> str:
        present = [(symbol, amount) for symbol, amount in zip(amounts.columns, row, strict=True) if amount > 0]
        present.sort(key=lambda pair: -pair[1])
        return "-".join(symbol if amount > 50 else f"{amount:.3g}{symbol}" for symbol, amount in present)

    return pd.Series([name(row) for row in amounts.to_numpy().tolist()], amounts.index, dtype="str")


def _read_element_columns(cells: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return amounts and their unit. A blank is zero, but for the base element it is the balance, like "Bal."."""
    columns, symbols, units = {}, [], set()
    for name in cells.columns:
        symbol, unit = parse_element_heading(name) or ("", "")
        numbers = parse_amounts(f"{symbol} ({unit})" if unit else symbol, cells[name])
        values = numbers.values if numbers else pd.to_numeric(cells[name], errors="coerce")
        if (unreadable := values.isna() & ~cells[name].str.fullmatch(f"{BALANCE}|") & (cells[name] != NOT_KNOWN)).any():
            raise GrainKGError(
                f"the column {name!r} holds {cells[name][unreadable].iloc[0]!r}, which is not an amount. "
                "Write a number, a range, Bal., or a limit such as <0.01"
            )
        unit = numbers.unit if numbers else unit
        columns[name] = values.fillna(0.0) / (1e4 if unit == "ppm" else 1)
        symbols.append(symbol)
        units |= {unit} & {"wt_pct", "at_pct"}
    if len(units) > 1:
        raise GrainKGError("its composition mixes wt% and at% columns. Use one, or mark the others as labels")
    amounts = pd.DataFrame(columns, cells.index, dtype=float)
    rest = (100 - amounts.sum(axis=1)).round(10)
    for name in cells.columns:
        blank = cells[name] == ""
        base = blank & (rest > 50) & (rest < 100) & bool(amounts[name][~blank].min() > 50)
        amounts[name] = amounts[name].mask(cells[name].str.fullmatch(BALANCE) | base, rest)
    if symbols:
        amounts = amounts.T.groupby(symbols, sort=False).sum().T
    if units:
        return amounts, units.pop()
    return amounts, "at_pct" if _are_multi_principal(amounts) else "wt_pct"


def _unknown_amounts(cells: pd.DataFrame) -> pd.DataFrame:
    """Tell which amounts are not known. The balance of such a row is not known either."""
    unknown = cells.eq(NOT_KNOWN)
    if unknown.any(axis=None):
        unknown |= cells.apply(lambda column: column.str.fullmatch(BALANCE) & unknown.any(axis=1))
    symbols = [element[0] for element in map(parse_element_heading, cells.columns) if element]
    return unknown.T.groupby(symbols, sort=False).any().T if symbols else unknown


def _are_multi_principal(amounts: pd.DataFrame) -> bool:
    """Tell whether most alloys have no base and no minor element. Such high-entropy alloys are given in at%."""
    whole = amounts[amounts.sum(axis=1).between(98, 102)]
    baseless = (whole.max(axis=1) <= 50) & ((whole == 0) | (whole >= 1)).all(axis=1)
    return 2 * int(baseless.sum()) > len(amounts)


def _implied_base(amounts: pd.DataFrame, names: pd.Series) -> str:
    """Return the element that names such as Mg-2Zn and AZ31 imply, if the columns give only what was added to it."""
    bases = {match[1] for name in names.unique() if (match := re.match(r"([A-Z][a-z]?)[-–]\d[\d.,]*[A-Z]", name))}
    bases |= {"Mg" for name in names.unique() if nominal_composition(name)}
    base = bases.pop() if len(bases) == 1 else ""
    known = base.lower() in ELEMENTS and base not in amounts and 0 < amounts.sum(axis=1).max() < 50
    return base if known else ""
