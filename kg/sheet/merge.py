"""Several sheets as one."""

from collections.abc import Mapping, Sequence

import pandas as pd

from kg.readers.headings import parse_heading
from kg.sheet.roles import Role
from kg.sheet.sheet import Sheet, row_keys


def merge_sheets(sheets: Sequence[pd.DataFrame], samples: list[str], overrides: Mapping[str, Role]) -> Sheet:
    """Oldest first. What a newer sheet says of a sample replaces what an older one said in the same columns.

    Nothing else is lost, so a second batch of samples or a second kind of test simply adds to the study.
    """
    merged = Sheet(sheets[0] if sheets else pd.DataFrame(), samples, overrides)
    for cells in sheets[1:]:
        spelled = {parse_heading(name): name for name in merged.roles}
        renamed = {name: spelled.get(parse_heading(name), name) for name in cells.columns if name not in merged.roles}
        newer = Sheet(cells.rename(columns=renamed), samples, overrides)
        merged = Sheet(_overlay(merged, newer), samples, overrides)
    return merged


def _overlay(older: Sheet, newer: Sheet) -> pd.DataFrame:
    roles = older.roles | newer.roles
    old, new = (sheet.cells.reindex(columns=list(roles), fill_value="").astype("str") for sheet in (older, newer))
    old_key, new_key = (sheet.sample.mask(sheet.sample == "", row_keys(sheet.named)) for sheet in (older, newer))
    superseded = old_key.isin(new_key[new_key != ""])

    def of_sample(cells: pd.Series, own_key: pd.Series, key: pd.Series) -> pd.Series:
        given = (cells != "") & (own_key != "")
        return key.map(cells[given].groupby(own_key[given]).first()).astype("str").fillna("")

    for name, role in roles.items():
        if role == "measured":
            old[name] = old[name].mask(of_sample(new[name], new_key, old_key) != "", "")
        elif role != "test" and name in newer.roles:
            fresh = of_sample(new[name], new_key, old_key)
            old[name] = old[name].mask(superseded & ((fresh != "") | (role == "composition")), fresh)
        elif role != "test":
            new[name] = of_sample(old[name], old_key, new_key)
    measured = old[[name for name, role in roles.items() if role == "measured"]].ne("").any(axis=1)
    return pd.concat([old[measured | ~superseded], new], ignore_index=True)
