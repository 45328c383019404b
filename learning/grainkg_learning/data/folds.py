"""Folds that keep whole groups of rows together. By default a group is a condition."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.sheet.tables.grouping import row_keys
from grainkg_learning.data.examples import Examples

FOLDS = 5
LEAVE_ONE_OUT_UP_TO = 10

_STOPPING_SHARE = 0.15


class TooFewGroups(GrainKGError):
    """Raised when a target has too few independent groups for models to be compared on."""


class Folds(NamedTuple):
    """Each row's fold, or -1 in a test set, and the number of the group that it must stay with."""

    fold: Array
    group: Array
    seed: int

    @property
    def fitted(self) -> Array:
        """The mask of the rows that the final model is fitted on."""
        return self.fold >= 0

    @property
    def total(self) -> int:
        """The number of folds."""
        return int(self.fold.max()) + 1

    @classmethod
    def of(cls, examples: Examples, seed: int) -> "Folds":
        """Set any test sets aside, and deal the other rows into folds."""
        fitted, group = _training_rows(examples)
        fold = np.full(len(fitted), -1)
        fold[fitted] = _deal(group[fitted], examples.targets[fitted], seed)
        return cls(fold, group, seed)

    @classmethod
    def of_few(cls, examples: Examples, seed: int) -> "Folds":
        """Make each group a fold or, of a single one, each load. Only the physics can learn from what is left."""
        fitted, group = _training_rows(examples)
        loads = row_keys(examples.inputs[[name for name, role in examples.roles.items() if role == "load"]])
        fold = np.full(len(fitted), -1)
        fold[fitted] = pd.factorize((group if np.ptp(group[fitted]) else loads.to_numpy())[fitted], sort=True)[0]
        return cls(fold, group, seed)


def _training_rows(examples: Examples) -> tuple[Array, Array]:
    """Return the mask of the rows that are in no test set, and each row's group."""
    fitted = np.ones(len(examples.sample), bool)
    if examples.split is not None:
        fitted = np.array([value.casefold() == "train" for value in examples.split])
        if fitted.all() or not fitted.any():
            raise GrainKGError(
                "the `split` column must mark some rows `train` and some otherwise. "
                f"It has: {listed(sorted(set(examples.split)))}"
            )
    return fitted, examples.condition if examples.group is None else pd.factorize(examples.group, sort=True)[0]


def _deal(group: Array, targets: pd.DataFrame, seed: int) -> Array:
    """Return each row's fold. With up to ten groups, each is a fold of its own."""
    codes, names = pd.factorize(group, sort=True)
    present = targets.notna().groupby(codes).any()
    for target, count in present.sum().items():
        if count < 3:
            raise TooFewGroups(
                f"{target} has values for {counted(count, 'independent group')}, and validation needs at "
                "least 3. Maps of one condition count once"
            )
    shuffled = np.random.default_rng(seed).permutation(len(names))
    # Groups are dealt by which targets they have, so that every fold gets its share of a scarce one.
    scarce_last = present.to_numpy()[:, np.argsort(-present.sum().to_numpy())]
    place = np.argsort(np.lexsort((shuffled, *scarce_last.T)))
    return np.asarray((place if len(names) <= LEAVE_ONE_OUT_UP_TO else place % FOLDS)[codes])


def inner_folds(group: Array, most: int, seed: int) -> list[Array]:
    """Return masks of whole groups, for tuning within training rows. One group alone gives none."""
    names, codes = np.unique(group, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(names))[codes] % most
    return [fold == number for number in np.unique(fold)] if len(names) > 1 else []


def stopping_rows(group: Array, available: Array, targets: Array, seed: int) -> Array:
    """Return a mask of whole groups among those `available`, set aside to tell when to stop training."""
    names = np.unique(group[available])
    wanted = max(1, round(_STOPPING_SHARE * len(names)))
    stopping = np.zeros_like(available)
    for name in np.random.default_rng(seed).permutation(names):
        more = stopping | (available & (group == name))
        if (~np.isnan(targets[available & ~more])).any(axis=0).all():  # a scarce target keeps something to learn from
            stopping, wanted = more, wanted - 1
        if not wanted:
            break
    return stopping


def count_divided(condition: Array, side: Array) -> int:
    """Count the conditions that have rows on more than one side."""
    return int((pd.Series(side).groupby(condition).nunique() > 1).sum())
