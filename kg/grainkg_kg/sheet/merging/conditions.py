"""Grouping rows into conditions: the same alloy after the same treatment."""

from dataclasses import dataclass

import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.tables.grouping import (
    composition_keys,
    fill_if_unique,
    first_in_group,
    group_key,
    number_duplicates,
    row_keys,
)


@dataclass(frozen=True)
class RowFacts:
    """What the sheet says of each row, as text with "" for nothing."""

    subject: pd.Series  # the map or specimen that the row is about; never blank
    specimen: pd.Series  # its name, which several maps may share
    condition: pd.Series
    alloy: pd.Series
    alloy_is_named: pd.Series
    composition: pd.DataFrame
    treatment: pd.Series
    results: pd.Series


def name_conditions(rows: RowFacts, treatment_names: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Return each row's condition, whether the sheet names it, and whether the sheet itself groups its rows."""
    stated = rows.condition.replace("", None).groupby(rows.subject)
    if len(clash := stated.nunique().loc[lambda count: count > 1]):
        names = listed(stated.get_group(clash.index[0]).dropna().unique())
        raise GrainKGError(f"the sheet puts the sample {clash.index[0]!r} in several conditions: {names}")
    row_alloy = rows.alloy + row_keys(rows.composition.where(rows.composition > 0))
    alloy, treatment = group_key(row_alloy, rows.subject), group_key(rows.treatment, rows.subject)
    condition = first_in_group(rows.condition, rows.subject)

    # Maps of one specimen belong together, unless its name was used again for another material.
    name = group_key(rows.specimen, rows.subject)
    material = row_keys(pd.concat([fill_if_unique(keys, name) for keys in (alloy, treatment, condition)], axis=1))
    specimen = (name + material).where(name != "", rows.subject)
    shares_specimen = rows.subject.groupby(specimen).transform("nunique") > 1
    alloy, treatment, results = (group_key(texts, specimen) for texts in (row_alloy, rows.treatment, rows.results))
    condition = first_in_group(condition, specimen)

    # With no treatment to go by, only equal results or one specimen show that rows are of one material.
    key = alloy + "\n" + treatment.mask(treatment == "", results.mask(results == "", specimen))
    first_name = (
        rows.subject.mask(shares_specimen & (rows.specimen != ""), rows.specimen).groupby(key).transform("first")
    )
    is_named = condition != ""
    if not is_named.any():
        return number_duplicates(first_name, key), is_named, shares_specimen
    titles, parts = _split_by_material(rows, condition, specimen, treatment, treatment_names)
    first_name = first_name.mask(first_name.isin(titles[is_named]), first_name + " (sample)")
    unique = number_duplicates(titles.where(is_named, first_name), parts.where(is_named, key))
    return unique, is_named, is_named | shares_specimen


def _split_by_material(
    rows: RowFacts, condition: pd.Series, specimen: pd.Series, treatment: pd.Series, treatment_names: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Split a condition such as "T6" by alloy and treatment, and return the names and the keys of its parts."""
    alloy_name = fill_if_unique(group_key(rows.alloy.where(rows.alloy_is_named, ""), specimen), condition)
    alloy = condition + "\n" + alloy_name
    amounts = rows.composition.groupby(specimen).transform("max") if rows.composition.size else rows.composition
    alloy += "\n" + fill_if_unique(composition_keys(amounts, alloy, alloy_name != ""), alloy)
    part = alloy + "\n" + fill_if_unique(treatment, alloy)
    # The very same results are one test, whatever else differs.
    results = group_key(rows.results, part)
    part = part.mask(results != "", part.groupby(condition + "\n" + results).transform("first"))
    alloy = first_in_group(alloy, part)
    prefix = first_in_group(rows.alloy, part).where(alloy.groupby(condition).transform("nunique") > 1, "")
    suffix = first_in_group(treatment_names, part).where(part.groupby(alloy).transform("nunique") > 1, "")
    return (prefix + " " + condition + " " + suffix).str.strip(), part
