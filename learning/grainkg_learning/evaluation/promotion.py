"""Whether a new model may replace an old one: both are scored on rows that neither was fitted on."""

from typing import NamedTuple

import pandas as pd

from grainkg_kg.errors import counted


class Contest(NamedTuple):
    """Mean absolute errors, in standard deviations of each target. Each group counts once."""

    groups: int
    new_groups: int
    champion: float
    challenger: float

    @property
    def won(self) -> bool:
        """Whether the challenger does at least as well."""
        return self.groups > 0 and self.challenger <= self.champion * (1 + 1e-9)

    def __str__(self) -> str:
        if not self.groups:
            return "no rows were found that both models can be tested on"
        return (
            f"on {counted(self.groups, 'held-out group')}, {self.new_groups} of them new, its error is "
            f"{self.challenger:.3f} standard deviations against {self.champion:.3f}"
        )


def contest(challenger: pd.DataFrame, champion: pd.DataFrame, fresh: pd.DataFrame, tests: list[str]) -> Contest:
    """Compare two models' held-out predictions. `fresh` is what the champion predicts for today's samples.

    A group that the champion never saw is a fair test of the champion itself. For the rest, its own held-out
    predictions stand in. All are scored against today's measurements.
    """
    challenger, champion, fresh = (
        table.assign(target=table["target"].str.casefold()) for table in (challenger, champion, fresh)
    )
    trained_on = champion["sample"][champion["fold"] >= 0]
    seen = challenger["sample"].isin(trained_on).groupby(challenger["group"]).transform("any")

    def beside(rows: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
        keys = ["sample", "target", *(name for name in tests if name in predictions)]
        as_objects = dict.fromkeys(keys, object)
        old = predictions.astype(as_objects).groupby(keys, dropna=False)["value"].mean().rename("old")
        return rows.astype(as_objects).merge(old.reset_index().astype(as_objects), on=keys)

    new = beside(challenger[~seen], fresh)
    rows = pd.concat([beside(challenger[seen], champion), new])
    spread = rows["target"].map(challenger.groupby("target")["measured"].std(ddof=0)).astype(float).clip(lower=1e-300)
    errors = rows[["old", "value"]].sub(rows["measured"], axis=0).abs().div(spread, axis=0)
    errors = errors.groupby(rows["group"]).mean()
    return Contest(len(errors), new["group"].nunique(), float(errors["old"].mean()), float(errors["value"].mean()))
