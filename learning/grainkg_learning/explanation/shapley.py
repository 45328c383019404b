"""SHAP values of any table model, by switching a row's inputs on in random orders.

The `shap` library's permutation explainer is slower and less accurate here: see `benchmarks/shap_values.py`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array

_BATCH = 4000  # rows predicted at once


def shapley_values(
    predict: Callable[[pd.DataFrame], Array],
    rows: pd.DataFrame,
    background: pd.DataFrame,
    advance: Callable[..., None] = lambda steps: None,
) -> tuple[float, Array]:
    """Return the background's mean prediction, and values (rows, inputs) that add up to each prediction less that.

    Each background row is turned into the row one input at a time, in a random order and then in its reverse, which
    is exact for effects of up to two inputs together. Steps that change nothing, as most elements do, are skipped.
    """
    both, (count, width) = pd.concat([background, rows], ignore_index=True), background.shape
    codes = np.column_stack([pd.factorize(both[name])[0] for name in both.columns])
    order = np.random.default_rng(0).permuted(np.tile(np.arange(width), (count, 1)), axis=1)
    rank, start = np.vstack([order, width - 1 - order]), np.tile(np.arange(count), 2)
    at_start, values = predict(both[:count])[start], np.zeros(rows.shape)
    for row in range(count, len(both)):
        walk, column = np.nonzero(codes[start] != codes[row])
        steps = np.lexsort((rank[walk, column], walk))
        walk, column = walk[steps], column[steps]
        source = np.where(rank[walk] <= rank[walk, column, None], row, start[walk, None])
        # Walks share many of their stops, the last one above all.
        keys = np.ascontiguousarray(np.take_along_axis(codes, source, axis=0))
        _, first, same = np.unique(keys.view(f"V{keys.itemsize * width}").ravel(), True, True)
        mixed = pd.DataFrame({name: both[name].to_numpy()[source[first, n]] for n, name in enumerate(both.columns)})
        if len(mixed):
            reached = np.concatenate([predict(mixed[n : n + _BATCH]) for n in range(0, len(mixed), _BATCH)])[same]
            before = np.where(np.diff(walk, prepend=-1) > 0, at_start[walk], np.roll(reached, 1))
            values[row - count] = np.bincount(column, reached - before, width) / len(rank)
        advance(1)
    return float(at_start.mean()), values


def sign_change(given: Array, effect: Array) -> tuple[float, bool] | None:
    """Find the value that best parts positive effects from negative ones, and whether those above it are positive.

    There is none if over a fifth of the effect would be on the wrong side, as with an optimum.
    """
    known = ~np.isnan(given)
    levels, level = np.unique(given[known], return_inverse=True)
    if len(levels) < 2 or not (effect[known].min() < 0 < effect[known].max()):
        return None
    below = np.cumsum(np.bincount(level, effect[known]))
    rising = below[-1] - 2 * below[:-1]
    best = int(np.abs(rising).argmax())
    if abs(rising[best]) < 0.6 * np.abs(effect[known]).sum() or below[best] * (below[-1] - below[best]) >= 0:
        return None
    return float(levels[best : best + 2].mean()), bool(rising[best] > 0)
