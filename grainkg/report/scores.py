"""A model's scores as tables for a reader."""

import pandas as pd

from grainkg.model import Model
from grainkg_kg.errors import counted

_SCORES = ["r2", "mae", "rmse", "mape_pct", "coverage_pct"]


def model_for_each_target(model: Model) -> str:
    """Say which model answers for which target."""
    card = model.card
    if len(set(card.chosen)) == 1:
        return f"{card.name} for {', '.join(card.targets)}"
    return ", ".join(f"{name} for {target}" for name, target in zip(card.chosen, card.targets, strict=True))


def learned_from(model: Model, conditions_in_study: int) -> str:
    """Say how much the model learned from, and why that is not the study's own number of conditions."""
    card, grouping = model.card, model.card.job.group
    samples = f"{counted(len(card.samples), 'sample')} in " if card.samples and not model.is_table else ""
    words = f"It learned from {samples}{counted(card.conditions, 'independent condition')}."
    if card.conditions == conditions_in_study or not conditions_in_study:
        return words
    alike = f"the same {grouping}" if grouping else "the same composition" if model.is_table else "the same map"
    return (
        f"{words} That is not the study's {counted(conditions_in_study, 'condition')}: only those count that it was "
        f"given and that have the result, and rows with {alike} count as one."
    )


def test_sets(model: Model) -> list[tuple[str, str]]:
    """List each target with each set that it was scored on."""
    return list(dict.fromkeys((score.target, score.split) for score in model.card.scores))


def ranked(model: Model, target: str, split: str) -> pd.DataFrame:
    """Return the scores of the model and its baselines, best first."""
    scores = _of_test(model.scores, target, split)
    if len(set(model.card.chosen)) > 1:  # the joined name repeats the row of this target's model
        scores = scores[scores["model"] != model.card.name]
    shown = ["auc", *_SCORES] if "auc" in scores and scores["auc"].notna().any() else _SCORES
    return scores[["model", *shown]].astype(dict.fromkeys(shown, float)).sort_values("mae", ignore_index=True)


def worst(model: Model, target: str, split: str, count: int = 10) -> pd.DataFrame:
    """Return the held-out predictions that are furthest off."""
    rows = _of_test(model.held_out, target, split)
    table = rows.filter(["sample", "grain", *model.card.tests, "measured"]).assign(
        predicted=rows["value"], error=rows["value"] - rows["measured"]
    )
    return table.loc[table["error"].abs().nlargest(count).index]


def _of_test(table: pd.DataFrame, target: str, split: str) -> pd.DataFrame:
    return table[(table["target"] == target) & (table["split"] == split)]
