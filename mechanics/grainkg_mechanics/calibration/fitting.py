"""Simulating a lab's tests until the strengths that explain them are found.

The response to the strengths is smooth. So once each trial has been simulated near its best strengths, and the slopes
there are known, any subset of the results can be fitted with no more simulation. That serves to leave conditions out.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.progress import progress
from grainkg_mechanics.calibration.posterior import ERROR_KINDS, Linearised, Posterior, find_posterior
from grainkg_mechanics.calibration.strength_law import StrengthLaw
from grainkg_mechanics.calibration.trials import FACTORS, Bench, Trial

_MOST_LEADS = 24  # the trials whose slopes are simulated. Each other trial takes those of the lead most like it
_MOST_PASSES, _SETTLED = 5, 0.12  # the largest change in the logarithm of a strength


class Trials(NamedTuple):
    """Each trial with its alloy's number and its grain size."""

    trials: Sequence[Trial]
    alloy: Array
    diameter_um: Array


class Results(NamedTuple):
    """Measured results, scaled. `trials` (results, trials) averages the maps that each is a test of."""

    value: Array
    quantity: Array
    condition: Array
    trials: csr_array


def on_workers(work: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """Do the jobs on the cluster if there is one. Small grids spend much time in Python, so two threads are enough."""
    return list(current_workers.get().map(work, jobs, min(2, os.cpu_count() or 1)))


def nearest_lead(shares: Array, values: Array, lead_shares: Array, lead_values: Array) -> Array:
    """Return for each trial the lead that deforms most like it: by the same families, to the same results."""
    differences = np.nan_to_num(values[:, None] - lead_values)
    return np.asarray((((shares[:, None] - lead_shares) ** 2).sum(2) + 0.1 * (differences**2).mean(2)).argmin(axis=1))


class Calibrator:
    """Simulates all the trials, near the strengths that the `fitted` results ask for."""

    def __init__(self, bench: Bench, law: StrengthLaw, trials: Trials, results: Results, fitted: Array) -> None:
        self.bench, self.law, self.trials, self.results = bench, law, trials, results
        self._kind = np.array([ERROR_KINDS[quantity.kind] for quantity in bench.quantities])[results.quantity]
        # One map of a test stands for it until the strengths have settled.
        first_map = results.trials.indices[results.trials.indptr[:-1]]
        candidates = np.unique(first_map[fitted])
        self.leads = leads = np.sort(np.random.default_rng(0).permutation(candidates)[:_MOST_LEADS])
        of_leads = csr_array((np.ones(len(first_map)), (np.arange(len(first_map)), first_map)), results.trials.shape)
        count, parameters = len(trials.trials), law.prior()[0]
        self.state = self._states(parameters)
        self.values = np.zeros((count, len(bench.quantities)))
        self.slopes, self.shares = (
            np.zeros((*self.values.shape, law.families + FACTORS)),
            np.zeros((count, law.families)),
        )

        with progress("Calibrating the crystal plasticity") as advance:
            for number in range(_MOST_PASSES):
                advance(0, f"pass {number + 1}")
                solved = on_workers(bench.slopes, [(trials.trials[lead], self.state[lead]) for lead in leads])
                self.values[leads], self.shares[leads], self.slopes[leads] = map(np.array, zip(*solved, strict=True))
                better = self._states(self.posterior(fitted & np.isin(first_map, leads), of_leads).mean)
                moved, self.state = np.abs(better - self.state)[leads, : law.families].max(), better
                if moved < _SETTLED:
                    break
            advance(0, "each map")
            solved = on_workers(bench.run, zip(trials.trials, self.state, strict=True))
        self.values, self.shares = map(np.array, zip(*solved, strict=True))
        self.slopes = self.slopes[leads][nearest_lead(self.shares, self.values, self.shares[leads], self.values[leads])]

    def _states(self, parameters: Array) -> Array:
        return self.law.states(parameters, self.trials.alloy, self.trials.diameter_um)[0]

    def posterior(self, used: Array, averaging: csr_array | None = None) -> Posterior:
        """Fit these of the results."""
        results, averaging = self.results, self.results.trials if averaging is None else averaging
        rows, first = np.arange(len(results.value)), averaging.indices[averaging.indptr[:-1]]
        slopes = (averaging @ self.slopes.reshape(len(self.slopes), -1)).reshape(len(rows), *self.slopes.shape[1:])
        physics = Linearised(
            self.trials.alloy[first],
            (averaging @ self.trials.diameter_um**-0.5) ** -2,
            averaging @ self.state,
            (averaging @ self.values)[rows, results.quantity],
            slopes[rows, results.quantity],
            self.law.offsets(list(self.bench.quantities))[results.quantity],
        )
        used = used & np.isfinite(physics.value)  # a load through the thickness has no r-value
        return find_posterior(
            self.law, physics.rows(used), results.value[used], self._kind[used], results.condition[used]
        )

    def linearised(self, quantity: int) -> Linearised:
        """Return one quantity of each trial."""
        offsets = self.law.offsets([self.bench.quantities[quantity]]).repeat(len(self.state), axis=0)
        return Linearised(*self.trials[1:], self.state, self.values[:, quantity], self.slopes[:, quantity], offsets)
