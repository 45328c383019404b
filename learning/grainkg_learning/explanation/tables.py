"""What each input contributes to a table model's predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.progress import progress
from grainkg_learning.data.rows import TableRows
from grainkg_learning.explanation.shapley import shapley_values, sign_change
from grainkg_learning.features.sets import row_features
from grainkg_learning.models.registry import MODELS, RegressionSpec
from grainkg_learning.models.regression.model import Regression
from grainkg_learning.store.card import Card
from grainkg_learning.store.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BACKGROUND, _FOR_STABILITY = 64, 40  # rows
_WATERFALLS = 12


@dataclass(eq=False)
class TableExplanation:
    """SHAP values for one target. They describe the model, and are not causes.

    Attributes
    ----------
    target
        The column that was predicted. `reference`, `predicted` and `values` are in its unit.
    reference, predicted
        The mean prediction for 64 training rows, and the prediction for each row that was explained.
    inputs, values
        Those rows and their SHAP values, indexed by sample. A row of values adds up to `predicted` less `reference`.
    groups
        Each input's role.
    outside
        For each row, why it is unlike the training data, if it is.
    simulated
        Whether the model was trained on simulated data.
    """

    target: str
    reference: float
    predicted: Array
    inputs: pd.DataFrame
    values: pd.DataFrame
    groups: dict[str, str]
    simulated: bool
    outside: list[str | None]
    _importance_by_fold: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Inputs by mean absolute SHAP value, overall and in their group, and where each one's effect changes sign."""
        rows = []
        for name, group in self.groups.items():
            given, effect = self.inputs[name], self.values[name]
            row: dict[str, Any] = {"input": name, "group": group, "mean_abs_shap": effect.abs().mean()}
            if given.dtype == float and (change := sign_change(given.to_numpy(), effect.to_numpy())):
                row["sign_changes_at"], rises = change
                row["above_it"] = "raises" if rises else "lowers"
            rows.append(row)
        table = pd.DataFrame(rows, columns=["input", "group", "mean_abs_shap", "sign_changes_at", "above_it"])
        table = table.sort_values("mean_abs_shap", ascending=False, kind="stable", ignore_index=True)
        return table.assign(rank=table.index + 1, rank_in_group=table.groupby("group").cumcount() + 1)

    @cached_property
    def stability(self) -> pd.DataFrame:
        """Each input's rank in the model of each validation fold. Those are fitted again, which takes a while."""
        ranks = self._importance_by_fold().rank(ascending=False, method="min").astype(int).loc[self.ranking["input"]]
        return ranks.assign(best_rank=ranks.min(axis=1), worst_rank=ranks.max(axis=1)).reset_index(names="input")

    @property
    def is_overview(self) -> bool:
        """Whether there are enough rows, over twelve, to rank inputs by. Fewer are shown one by one."""
        return len(self.values) > _WATERFALLS

    def waterfall(self, sample: str | int = 0) -> "Figure":
        """Draw the steps from the reference to one row's prediction. Give its sample's name or its position."""
        from grainkg_kg.plotting.shap_values import waterfall  # matplotlib is slow to import

        names = list(self.values.index)
        if sample not in (names if isinstance(sample, str) else range(len(names))):
            raise GrainKGError(f"{sample!r} is not among the {counted(len(names), 'row')} explained: {listed(names)}")
        return waterfall(self, names.index(sample) if isinstance(sample, str) else sample)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables `shap` and `inputs`, and for an overview the `ranking` with its stability."""
        values = self.values.assign(reference=self.reference, value=self.predicted).reset_index(names="sample")
        tables = {"shap": values, "inputs": self.inputs.reset_index(names="sample")}
        return tables | {"ranking": self.ranking.merge(self.stability, on="input")} if self.is_overview else tables

    def figures(self) -> dict[str, "Figure"]:
        """Draw the ranking, beeswarm, dependence and highest prediction's waterfall; for a few rows, each waterfall."""
        from grainkg_kg.plotting import shap_values

        if not self.is_overview:
            return {f"waterfall_{n + 1}_{name}": self.waterfall(n) for n, name in enumerate(self.values.index)}
        return {
            "ranking": shap_values.ranking(self),
            "beeswarm": shap_values.beeswarm(self),
            "dependence": shap_values.dependence(self),
            "waterfall": self.waterfall(int(self.predicted.argmax())),
        }

    def to_shap(self) -> Any:
        """Return a `shap.Explanation`, for that library's other plots."""
        import shap

        reference, names = np.full(len(self.values), self.reference), list(self.groups)
        return shap.Explanation(self.values.to_numpy(), reference, self.inputs.to_numpy(), feature_names=names)


def explain_table(model: FittedModel, rows: TableRows) -> Iterator[TableExplanation]:
    """Yield an explanation for each target."""
    card, held_out = model.card, model.held_out
    inputs, predicted = typed_inputs(card, rows.table), model.predictor.predict(rows)
    groups = {spec.name: spec.role for spec in card.inputs}
    for number, target in enumerate(card.targets):
        training = held_out[(held_out["target"] == target) & (held_out["fold"] >= 0)]

        def predict(table: pd.DataFrame, number: int = number) -> Array:
            return model.predictor.predict(rows.with_table(table))[:, number]

        with threadpool_limits(1, "blas"), progress(f"Explaining {target}", len(inputs)) as advance:
            background = typed_inputs(card, representative_rows(training, _BACKGROUND))
            reference, values = shapley_values(predict, inputs, background, advance)
        table = pd.DataFrame(values, inputs.index, inputs.columns)
        by_fold = partial(_importance_by_fold, card, card.chosen[number], rows, training)
        outside = model.outside(rows, target)
        yield TableExplanation(
            target, reference, predicted[:, number], inputs, table, groups, card.simulated, outside, by_fold
        )


def _importance_by_fold(card: Card, model: str, rows: TableRows, training: pd.DataFrame) -> pd.DataFrame:
    """Let all the folds' models explain the same rows, so that ranks differ only as the models do."""
    spec, explained = MODELS[model], typed_inputs(card, representative_rows(training, _FOR_STABILITY))
    assert isinstance(spec, RegressionSpec)

    def features(table: pd.DataFrame) -> Array:
        return np.asarray(row_features(spec.features["table"], rows.with_table(table)).to_numpy(float))

    def importance(rest: pd.DataFrame) -> Array:
        x, y, group = features(typed_inputs(card, rest)), rest["measured"].to_numpy(), rest["group"].to_numpy()
        regression = Regression.fitted(spec.fit, x, y, group, card.job.settings.seed, spec.logarithm)
        _, values = shapley_values(lambda table: regression(features(table)), explained, explained[::2])
        return np.asarray(np.abs(values).mean(axis=0))

    folds, by_fold = sorted(training["fold"].unique()), {}
    with threadpool_limits(1, "blas"), progress("Ranking the inputs in each fold", len(folds)) as advance:
        for fold in folds:
            by_fold[f"rank_in_fold_{fold + 1}"] = importance(training[training["fold"] != fold])
            advance()
    return pd.DataFrame(by_fold, explained.columns)


def typed_inputs(card: Card, table: pd.DataFrame) -> pd.DataFrame:
    """Return the model's inputs alone, as numbers or as text."""
    types = {spec.name: float if spec.numeric else object for spec in card.inputs}
    return table[list(types)].astype(types)


def representative_rows(training: pd.DataFrame, count: int) -> pd.DataFrame:
    """Take rows at even steps through the predictions, which stand for all better than a random few."""
    places = np.unique(((np.arange(count) + 0.5) * len(training) / count).astype(int))
    return training.sort_values("value", kind="stable").iloc[places]
