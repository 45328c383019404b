"""What each input contributes to a table model's predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.progress import progress
from grainkg_learning.model import Card, FittedModel
from grainkg_learning.tables.rows import TableRows
from grainkg_learning.tables.shapley import shapley_values, sign_change

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BACKGROUND, _FOR_STABILITY = 64, 40  # rows
_WATERFALLS = 12


@dataclass(frozen=True)
class TableExplanation:
    """SHAP values for one target. A row of `values` adds up to its `predicted` less the `reference`.

    `inputs` has the rows that were explained. Both tables are indexed by sample, with a column for each input.
    """

    target: str
    reference: float
    predicted: Array
    inputs: pd.DataFrame
    values: pd.DataFrame
    groups: dict[str, str]  # each input's role
    simulated: bool
    outside: list[str | None]  # for each row, why it is unlike the training data
    _by_fold: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Inputs by mean absolute SHAP value, overall and in their group, and where each one's effect changes sign."""
        rows = []
        for name, effect in self.values.items():
            given = self.inputs[str(name)]
            found = sign_change(given.to_numpy(), effect.to_numpy()) if given.dtype == float else None
            change = {"sign_changes_at": found[0], "above_it": ("lowers", "raises")[found[1]]} if found else {}
            rows.append(
                {"input": name, "group": self.groups[str(name)], "mean_abs_shap": effect.abs().mean(), **change}
            )
        table = pd.DataFrame(rows, columns=["input", "group", "mean_abs_shap", "sign_changes_at", "above_it"])
        table = table.sort_values("mean_abs_shap", ascending=False, kind="stable", ignore_index=True)
        return table.assign(rank=table.index + 1, rank_in_group=table.groupby("group").cumcount() + 1)

    @cached_property
    def stability(self) -> pd.DataFrame:
        """Each input's rank in the model of each validation fold. Those are fitted again, which takes a while."""
        ranks = self._by_fold().rank(ascending=False, method="min").astype(int).loc[self.ranking["input"]]
        return ranks.assign(best_rank=ranks.min(axis=1), worst_rank=ranks.max(axis=1)).reset_index(names="input")

    def waterfall(self, sample: str | int = 0) -> "Figure":
        """From the reference to one row's prediction. Give its sample's name or its position."""
        from grainkg_learning.tables import shap_figures

        names = list(self.values.index)
        if sample not in (names if isinstance(sample, str) else range(len(names))):
            raise GrainKGError(f"{sample!r} is not among the {counted(len(names), 'row')} explained: {listed(names)}")
        return shap_figures.waterfall(self, names.index(sample) if isinstance(sample, str) else sample)

    @property
    def is_overview(self) -> bool:
        """Whether there are enough rows to rank inputs by. Fewer are shown one by one."""
        return len(self.values) > _WATERFALLS

    def tables(self) -> dict[str, pd.DataFrame]:
        values = self.values.assign(reference=self.reference, value=self.predicted).reset_index(names="sample")
        found = {"shap": values, "inputs": self.inputs.reset_index(names="sample")}
        return found | ({"ranking": self.ranking.merge(self.stability, on="input")} if self.is_overview else {})

    def figures(self) -> dict[str, "Figure"]:
        """Ranking, beeswarm, dependence and the highest prediction's waterfall; or for a few rows, each waterfall."""
        from grainkg_learning.tables import shap_figures

        if not self.is_overview:
            return {f"waterfall_{n + 1}_{name}": self.waterfall(n) for n, name in enumerate(self.values.index)}
        found = {name: getattr(shap_figures, name)(self) for name in ("ranking", "beeswarm", "dependence")}
        return found | {"waterfall": self.waterfall(int(self.predicted.argmax()))}

    def to_shap(self) -> Any:
        """As a `shap.Explanation`, for that library's own plots."""
        import shap

        reference = np.full(len(self.values), self.reference)
        return shap.Explanation(
            self.values.to_numpy(), reference, self.inputs.to_numpy(), feature_names=list(self.groups)
        )


def explain_table(model: FittedModel, rows: TableRows, held_out: pd.DataFrame) -> Iterator[TableExplanation]:
    """One for each target. `held_out` is the model's, and holds the rows that it was fitted on."""
    card, outside = model.card, model.outside(rows)
    inputs, predicted = _inputs(card, rows.table), model.predictor.predict(rows)
    for number, target in enumerate(card.targets):
        training = held_out[(held_out["target"] == target) & (held_out["fold"] >= 0)]

        def predict(table: pd.DataFrame, number: int = number) -> Array:
            return model.predictor.predict(rows.like(table))[:, number]

        def by_fold(training: pd.DataFrame = training) -> pd.DataFrame:
            return _importance_by_fold(card, rows, training)

        with threadpool_limits(1, "blas"), progress(f"Explaining {target}", len(inputs)) as advance:
            reference, values = shapley_values(predict, inputs, _inputs(card, _spread(training, _BACKGROUND)), advance)
        table, groups = pd.DataFrame(values, inputs.index, inputs.columns), {own.name: own.role for own in card.inputs}
        yield TableExplanation(
            target, reference, predicted[:, number], inputs, table, groups, card.simulated, outside, by_fold
        )


def _importance_by_fold(card: Card, rows: TableRows, training: pd.DataFrame) -> pd.DataFrame:
    """All the folds' models explain the same rows, so that ranks differ only as the models do."""
    from grainkg_learning.regression.baselines import regress
    from grainkg_learning.tables.regressors import table_models

    model = table_models()[card.chosen[card.targets.index(training["target"].iloc[0])]]
    some, found = _inputs(card, _spread(training, _FOR_STABILITY)), {}

    def described(table: pd.DataFrame) -> Array:
        return np.asarray(rows.like(table).descriptors(model.descriptors).to_numpy(float))

    def importance(fitted: Callable[[Array], Array]) -> Array:
        return np.asarray(np.abs(shapley_values(lambda own: fitted(described(own)), some, some[::2])[1]).mean(axis=0))

    folds, seed = sorted(training["fold"].unique()), card.job["seed"]
    with threadpool_limits(1, "blas"), progress("Ranking the inputs in each fold", len(folds)) as advance:
        for fold in folds:
            own = training[training["fold"] != fold]
            x, y, group = described(_inputs(card, own)), own["measured"].to_numpy(), own["group"].to_numpy()
            found[f"rank_in_fold_{fold + 1}"] = importance(regress(model.fit, x, y, group, seed, model.logarithm))
            advance()
    return pd.DataFrame(found, some.columns)


def _inputs(card: Card, table: pd.DataFrame) -> pd.DataFrame:
    return table[[own.name for own in card.inputs]].astype(
        {own.name: float if own.numeric else object for own in card.inputs}
    )


def _spread(training: pd.DataFrame, count: int) -> pd.DataFrame:
    """Rows at even steps through the predictions, which stand for all better than a random few."""
    places = np.unique(((np.arange(count) + 0.5) * len(training) / count).astype(int))
    return training.sort_values("value", kind="stable").iloc[places]
