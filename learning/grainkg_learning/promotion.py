"""Whether a new model may replace an old one: both are scored on rows that neither was fitted on."""

from typing import NamedTuple

import pandas as pd

from grainkg_kg.errors import counted


class Trial(NamedTuple):
    """Mean absolute errors, in standard deviations of each target. Each group counts once."""

    groups: int
    new_groups: int
    champion: float
    challenger: float

    @property
    def won(self) -> bool:
        return self.groups > 0 and self.challenger <= self.champion * (1 + 1e-9)

    def __str__(self) -> str:
        if not self.groups:
            return "no rows were found that both models can be tested on"
        return (
            f"on {counted(self.groups, 'held-out group')}, {self.new_groups} of them new, its error is "
            f"{self.challenger:.3f} standard deviations against {self.champion:.3f}"
        )


def trial(challenger: pd.DataFrame, champion: pd.DataFrame, fresh: pd.DataFrame, tests: list[str]) -> Trial:
    """The first two are held-out predictions, and `fresh` is what the champion predicts for today's samples.

    A group that the champion never saw is a fair test of the champion itself. For the rest, its own held-out
    predictions stand in. All are scored against today's measurements.
    """
    challenger, champion, fresh = (
        own.assign(target=own["target"].str.casefold()) for own in (challenger, champion, fresh)
    )
    seen = (
        challenger["sample"]
        .isin(champion["sample"][champion["fold"] >= 0])
        .groupby(challenger["group"])
        .transform("any")
    )

    def joined(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        keys = ["sample", "target", *(name for name in tests if name in other)]
        old = other.astype(dict.fromkeys(keys, object)).groupby(keys, dropna=False)["value"].mean().rename("old")
        return rows.astype(dict.fromkeys(keys, object)).merge(
            old.reset_index().astype(dict.fromkeys(keys, object)), on=keys
        )

    new = joined(challenger[~seen], fresh)
    rows = pd.concat([joined(challenger[seen], champion), new])
    spread = rows["target"].map(challenger.groupby("target")["measured"].std(ddof=0)).astype(float).clip(lower=1e-300)
    errors = (
        rows[["old", "value"]].sub(rows["measured"], axis=0).abs().div(spread, axis=0).groupby(rows["group"]).mean()
    )
    return Trial(len(errors), new["group"].nunique(), float(errors["old"].mean()), float(errors["value"].mean()))
