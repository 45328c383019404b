"""The parameters and the model's own error, given results and the linearised physics. Nothing is simulated here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.calibration.strength_law import StrengthLaw

# The errors expected at first: of the logarithm of a stress, and of r / (1 + r). For each, one part is the same
# in all of a condition's tests, and one is each test's own.
_USUAL_ERRORS = np.array([[0.02, 0.02], [0.012, 0.02], [0.005, 0.01]])
ERROR_KINDS = {"flow_stress": 0, "stress": 0, "r_value": 1, "modulus": 2}
_ERROR_SD = 0.7  # of their logarithms
_ROUNDS, _STEPS = 3, 8


class Linearised(NamedTuple):
    """Results as functions of the parameters: each is `value` in its `state`, and changes at its `slopes`."""

    alloy: Array
    diameter_um: Array
    state: Array
    value: Array
    slopes: Array
    offsets: Array

    def rows(self, chosen: Array) -> "Linearised":
        return Linearised(*(column[chosen] for column in self))

    def at(self, law: StrengthLaw, parameters: Array) -> tuple[Array, Array]:
        """Return the results for these parameters, and their gradients."""
        state, friction_share = law.states(parameters, self.alloy, self.diameter_um)
        values = self.value + (self.slopes * (state - self.state)).sum(axis=1) + self.offsets @ parameters
        return values, law.gradients(self.slopes, self.alloy, friction_share) + self.offsets


@dataclass(frozen=True)
class Posterior:
    """The parameters' mean and covariance, and for each kind of result the model's shared and own `errors`."""

    mean: Array
    covariance: Array
    errors: Array
    results: Array  # how many there were of each kind

    def variances(self, law: StrengthLaw, physics: Linearised, unknown_alloy: Array) -> Array:
        """Return the variance that the parameters leave in each result. An unknown alloy adds that between alloys."""
        gradients = physics.at(law, self.mean)[1]
        by_friction = gradients[:, : law.families] * unknown_alloy[:, None]
        of_alloy = ((by_friction @ law.between_alloys) * by_friction).sum(axis=1)
        return np.asarray(((gradients @ self.covariance) * gradients).sum(axis=1) + of_alloy)


def find_posterior(law: StrengthLaw, physics: Linearised, measured: Array, kind: Array, condition: Array) -> Posterior:
    """Find the most probable parameters and, in turn with them, the errors that make the results most probable."""
    mean, covariance = law.prior()
    root, counts = np.linalg.cholesky(covariance), np.bincount(kind, minlength=len(_USUAL_ERRORS))
    if not len(measured):
        return Posterior(mean, covariance, _USUAL_ERRORS, counts)
    group = np.unique(condition * len(_USUAL_ERRORS) + kind, return_inverse=True)[1]
    standard, log_errors = np.zeros(len(mean)), np.log(_USUAL_ERRORS)

    def linear_problem() -> Array:
        """Return the gradients against the standardised parameters, and last what they are to add up to."""
        values, gradients = physics.at(law, mean + root @ standard)
        gradients = gradients @ root
        return np.column_stack([gradients, measured - values + gradients @ standard])

    def surprise(flat: Array, problem: Array) -> float:
        whitened, log_volume = _whiten(problem, np.exp(flat).reshape(-1, 2)[kind], group)
        factor = np.linalg.cholesky(whitened.T @ whitened + np.eye(len(mean) + 1))
        misfit, prior = factor[-1, -1] ** 2 - 1, np.sum(((flat - np.log(_USUAL_ERRORS).ravel()) / _ERROR_SD) ** 2)
        return float((misfit + prior + log_volume) / 2 + np.log(np.diag(factor)[:-1]).sum())

    for turn in range(_ROUNDS):
        if turn:
            best = minimize(
                surprise, log_errors.ravel(), (linear_problem(),), "L-BFGS-B", bounds=[(-7, 0)] * 6, tol=1e-4
            )
            log_errors = best.x.reshape(-1, 2)
        for _ in range(_STEPS):
            whitened = _whiten(linear_problem(), np.exp(log_errors)[kind], group)[0]
            precision = whitened[:, :-1].T @ whitened[:, :-1] + np.eye(len(mean))
            step = np.linalg.solve(precision, whitened[:, :-1].T @ whitened[:, -1]) - standard
            standard += 0.8 * step / max(1, np.abs(step).max())  # the sum of two exponentials bends
    return Posterior(mean + root @ standard, root @ np.linalg.solve(precision, root.T), np.exp(log_errors), counts)


def _whiten(columns: Array, errors: Array, group: Array) -> tuple[Array, float]:
    """Make the errors independent and of size 1, and return the log determinant of their covariance too."""
    shared, own = errors.T
    members = np.bincount(group)[group]
    inflation, sums = 1 + members * (shared / own) ** 2, np.zeros((group.max() + 1, columns.shape[1]))
    np.add.at(sums, group, columns)
    whitened = (columns - ((1 - inflation**-0.5) / members)[:, None] * sums[group]) / own[:, None]
    return whitened, float(np.sum(2 * np.log(own) + np.log(inflation) / members))
