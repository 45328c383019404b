"""What the physics and the one-descriptor line found, in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np

from grainkg_kg.errors import counted, listed
from grainkg_learning.features.descriptors import DESCRIPTORS
from grainkg_learning.models.predictor import Calibration, CrossValidated
from grainkg_learning.models.registry import MODELS, ONE_DESCRIPTOR, PHYSICS, NetworkSpec
from grainkg_learning.models.regression.frozen import Linear
from grainkg_learning.models.regression.model import RegressionModel


def rests_on_physics(used: list[str], physics: CrossValidated) -> bool:
    """Tell whether these models are the physics, or a network on top of physics that fits."""
    on_top = any(isinstance(spec := MODELS[name], NetworkSpec) and spec.design.physics for name in used)
    return PHYSICS in used or (on_top and bool(physics.calibration and physics.calibration.fits))


def descriptors_used(chosen: list[str], targets: list[str], tried: Mapping[str, CrossValidated]) -> dict[str, str]:
    """Name the descriptor of each target whose model is a line on one."""
    used = {}
    for number, (name, target) in enumerate(zip(chosen, targets, strict=True)):
        if name == ONE_DESCRIPTOR and isinstance(model := tried[name].predictor, RegressionModel):
            line = model.regressions[number].function
            assert isinstance(line, Linear)
            used[target] = list(DESCRIPTORS)[int(np.abs(line.weights[: len(DESCRIPTORS)]).argmax())]
    return used


def notes(
    chosen: list[str], targets: list[str], tried: Mapping[str, CrossValidated], obstacles: Mapping[str, str]
) -> Iterator[str]:
    """Say what was fitted, how well the physics fits, and which strengths the tests leave open."""
    for target, descriptor in descriptors_used(chosen, targets, tried).items():
        yield f"{target} is a line on {DESCRIPTORS[descriptor]}, the best of {len(DESCRIPTORS)} descriptors."
    for target, reason in obstacles.items():
        if not reason.startswith("it is not"):  # no one expects physics of those
            yield f"Crystal plasticity was not tried for {target}: {reason}."
    if PHYSICS not in tried or not (found := tried[PHYSICS].calibration):
        return
    if not found.fits:
        yield (
            f"Crystal plasticity does not fit these tests: it misses their stresses by {found.stress_error:.0%}. "
            "Texture and grain size may not be all that differs, as with cold work or precipitates."
        )
    if rests_on_physics(list(dict.fromkeys(chosen)), tried[PHYSICS]):
        yield from _of_strengths(found)


def _of_strengths(found: Calibration) -> Iterator[str]:
    yield (
        f"Strengths were calibrated on {counted(found.results, 'mean result')}, from the library's {found.material}. "
        f"The physics' own error is {found.stress_error:.1%} of a stress."
    )
    for family in dict.fromkeys(strength.family for strength in found.strengths):
        if loose := [strength for strength in found.strengths if strength.family == family and not strength.fixed]:
            where = f" in {listed(alloy, 4)}" if (alloy := [s.alloy for s in loose if s.alloy]) else ""
            tests = [strength.best_test for strength in loose if strength.best_test]
            advice = (
                f"A test in {max(tests, key=tests.count)} would fix it best" if tests else "No one test would fix it"
            )
            yield f"The tests leave the strength of {family} open{where}. {advice}."
