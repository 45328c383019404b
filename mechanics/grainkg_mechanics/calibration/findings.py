"""What a calibration found: the strengths with their intervals, and the test that would fix them best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.calibration.fitting import Calibrator, on_workers
from grainkg_mechanics.calibration.posterior import ERROR_KINDS, Posterior
from grainkg_mechanics.calibration.quantities import R_VALUE, YIELD
from grainkg_mechanics.calibration.trials import FACTORS, Trial

_FIXED_WITHIN = 1.3  # a factor either way, for the 90% interval
_ENDS = np.array([-1, 1]) * ndtri(0.95)
_LOADS = ["RD tension", "45° tension", "TD tension", "RD compression", "TD compression", "ND compression"]


@dataclass(frozen=True)
class Strength:
    """One family's calibrated strength in one alloy.

    Attributes
    ----------
    alloy, family, diameter_um
        The alloy's name, which is empty if the study names none, and the mean grain size of its tested conditions.
    crss_MPa, low, high
        The strength at that size, with its 90% interval.
    friction_MPa, hall_petch_MPa_root_um
        The strength is the first plus the second over the root of the size in µm. Each is less certain than their sum.
    fixed
        Whether the tests fix it to within a factor of 1.3 either way.
    best_test
        If they do not: the one further test that would narrow its interval most, if any would by a tenth.
    """

    alloy: str
    family: str
    diameter_um: float
    crss_MPa: float
    low: float
    high: float
    friction_MPa: float
    hall_petch_MPa_root_um: float
    fixed: bool
    best_test: str | None


def strengths(calibrator: Calibrator, posterior: Posterior, alloys: Sequence[str], tested: Array) -> list[Strength]:
    """Describe each family of each alloy. `tested` marks the trials that the calibration had results for."""
    law, trials, found = calibrator.law, calibrator.trials, []
    slopes, noise = _further_tests(calibrator, posterior, int(np.flatnonzero(tested)[0]))
    for number, name in enumerate(alloys):
        alloy = np.array([number if law.alloys else -1])
        diameter = float(np.mean(trials.diameter_um[tested & (trials.alloy == alloy)] ** -0.5) ** -2)
        state, friction_share = law.states(posterior.mean, alloy, np.array([diameter]))

        def gradients(by_state: Array, alloy: Array = alloy, friction_share: Array = friction_share) -> Array:
            return law.gradients(by_state, alloy.repeat(len(by_state)), friction_share)

        of_strengths = gradients(np.eye(law.families + FACTORS)[: law.families])
        variance = _variances(of_strengths, posterior.covariance)
        after = {}
        for load in slopes:
            results = gradients(slopes[load])
            gain = posterior.covariance @ results.T
            learned = gain @ np.linalg.solve(results @ gain + np.diag(noise[: len(results)]), gain.T)
            after[load] = _variances(of_strengths, posterior.covariance - learned)
        for place, family in enumerate(law.base.family_names):
            crss, share = float(np.exp(state[0, place])), float(friction_share[0, place])
            low, high = (crss * np.exp(_ENDS * variance[place] ** 0.5)).tolist()
            fixed, best = high < _FIXED_WITHIN * crss, min(after, key=lambda load: after[load][place])
            helps = not fixed and after[best][place] < 0.9**2 * variance[place]
            parts = share * crss, (1 - share) * crss * diameter**0.5
            found.append(Strength(name, family, diameter, crss, low, high, *parts, fixed, best if helps else None))
    return found


def _variances(gradients: Array, covariance: Array) -> Array:
    return np.asarray(((gradients @ covariance) * gradients).sum(axis=1))


def _further_tests(calibrator: Calibrator, posterior: Posterior, trial: int) -> tuple[dict[str, Array], Array]:
    """Return the slopes of each possible test's yield and, in tension, r-value, and the variances of their errors."""
    bench, texture, state = calibrator.bench, calibrator.trials.trials[trial].texture, calibrator.state[trial]
    solved = on_workers(bench.slopes, [(Trial(texture, load), state) for load in _LOADS])
    rows = [bench.quantities.index(quantity) for quantity in (YIELD, R_VALUE)]
    slopes = {load: of[2][rows if "tension" in load else rows[:1]] for load, of in zip(_LOADS, solved, strict=True)}
    return slopes, (posterior.errors[[ERROR_KINDS[YIELD.kind], ERROR_KINDS[R_VALUE.kind]]] ** 2).sum(axis=1)
