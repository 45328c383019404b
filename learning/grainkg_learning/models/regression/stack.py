"""The default table model: a weighted mean of five unlike regressors on physical terms."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.folds import inner_folds
from grainkg_learning.features.terms import SUMMARIES
from grainkg_learning.models.regression import fits
from grainkg_learning.models.regression.frozen import Bounded, Forest, Frozen, Linear, Sum
from grainkg_learning.models.regression.gaussian import SmoothProcess, rough_process
from grainkg_learning.models.regression.model import Fit

_FOLDS = 5
_WIDEST = 4.0  # standard deviations. Scaled by its own spread, one alloy with a rare element would lie 30 away
_EXTRAPOLATION = 0.25  # of a term's range, beyond which a trend is no longer followed
_USUAL_WEIGHTS = np.array([0.1, 0.2, 0.25, 0.4, 0.05])
_USUAL_ROWS = 3  # the pull towards those, as a number of rows


def guarded(fit: Fit) -> Fit:
    """Wrap a fit, so that it works on terms that cannot run wild, and counts a condition's sister maps once."""

    def guarded_fit(x: Array, y: Array, group: Array, seed: int) -> Frozen:
        rows = np.sort(np.unique(np.column_stack([x, y]), axis=0, return_index=True)[1])
        span = np.ptp(x, axis=0)
        factor = _WIDEST / np.maximum(span, _WIDEST)
        function = fit(x[rows] * factor, y[rows], group[rows], seed)
        return Bounded(x.min(axis=0) - _EXTRAPOLATION * span, x.max(axis=0) + _EXTRAPOLATION * span, factor, function)

    return guarded_fit


def robust_ridge(x: Array, y: Array, group: Array, seed: int) -> Linear:
    """Fit a ridge that outliers pull only so far. It leaves out the summaries, which nearly repeat the other terms."""
    plain = x[:, : -len(SUMMARIES)]
    expected = fits.ridge(plain, y, group, seed)(plain)
    limit = 3 * np.median(np.abs(y - expected))
    fitted = fits.ridge(plain, np.clip(y, expected - limit, expected + limit), group, seed)
    return Linear(np.append(fitted.weights, np.zeros(len(SUMMARIES))), fitted.intercept)


def stack(x: Array, y: Array, group: Array, seed: int) -> Frozen:
    """Fit the five members, and weigh them by their predictions for groups that they had not seen."""
    # Smaller members stand in for the final ones while the weights are found.
    smaller = [robust_ridge, _smooth_process(200), rough_process, _extra_trees(50), _boosted_trees(80)]
    held_out = np.zeros((len(y), len(smaller)))
    for rows in inner_folds(group, _FOLDS, seed):
        held_out[rows] = np.column_stack([fit(x[~rows], y[~rows], group[~rows], seed)(x[rows]) for fit in smaller])
    members = [robust_ridge, _smooth_process(800), rough_process, _extra_trees(200), _boosted_trees(300)]
    return Sum([fit(x, y, group, seed) for fit in members], _weights(held_out, y).tolist(), 0.0)


def _weights(held_out: Array, y: Array) -> Array:
    """Return the weights with the least error that are not negative and add up to one."""
    errors, count, pull = held_out - y[:, None], held_out.shape[1], np.sqrt(_USUAL_ROWS)
    errors = errors / (np.sqrt(np.mean(errors.mean(axis=1) ** 2)) + 1e-12)
    system = np.vstack([errors, pull * np.eye(count), np.full(count, 1e3)])
    weights = nnls(system, np.concatenate([np.zeros(len(y)), pull * _USUAL_WEIGHTS, [1e3]]))[0]
    return np.asarray(weights / weights.sum())


def _smooth_process(most_rows: int) -> Fit:
    return lambda x, y, group, seed: SmoothProcess.tuned(x, y, seed, most_rows).fit(x, y, seed)


def _extra_trees(count: int) -> Fit:
    def fit(x: Array, y: Array, group: Array, seed: int) -> Forest:
        model = ExtraTreesRegressor(count, max_features=0.5, random_state=seed).fit(x, y)
        return replace(Forest.of(model.estimators_, 1 / count), trimmed=0.2)  # so that one odd test counts little

    return fit


def _boosted_trees(count: int) -> Fit:
    def fit(x: Array, y: Array, group: Array, seed: int) -> Forest:
        model = GradientBoostingRegressor(
            n_estimators=count,
            learning_rate=(rate := 10 / count),
            max_depth=int(np.clip(np.log2(len(y)) - 3, 2, 6)),
            min_samples_leaf=3,
            max_features=0.3,
            subsample=0.7 if len(y) > 5 else 1.0,
            random_state=seed,
        ).fit(x, y)
        return Forest.of(model.estimators_[:, 0], rate, model.init_.constant_.item())

    return fit
