"""Calibrated crystal plasticity, as it is saved and as it predicts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.progress import log, progress
from grainkg_learning.data.mechanical import in_compression
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.models.physics.specimens import Alloys, Metal, alloy_names, grain_size_um
from grainkg_learning.models.predictor import COVERAGE, Attribution
from grainkg_mechanics.calibration.fitting import nearest_lead, on_workers
from grainkg_mechanics.calibration.posterior import ERROR_KINDS, Linearised, Posterior
from grainkg_mechanics.calibration.quantities import R_VALUE, Quantity
from grainkg_mechanics.calibration.strength_law import StrengthLaw
from grainkg_mechanics.calibration.trials import Bench, Trial, varied
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.results.response import principal_values, run_test
from grainkg_mechanics.solver.tensors import mandel
from grainkg_mechanics.specimens.aggregates import aggregate, aggregate_rows
from grainkg_mechanics.specimens.loads import parse_loading
from grainkg_mechanics.specimens.texture import Texture

_WORTH_OF_USUAL_ERRORS = 6  # in results, for the degrees of freedom of an interval
# The scatter of single grains, in the logarithm of a stress, in the width's share of the strain, and in the modulus.
_GRAIN_SD = (0.3, 0.25, 0.05)
_SIDE_TO_EXPLAIN = 20


@dataclass(frozen=True)
class Target:
    """Which of the model's quantities a column is, the factor to that one's unit, and its mean in training.

    `widening` stretches its intervals, where held-out conditions were missed by more than the posterior expects.
    """

    quantity: int
    factor: float
    compressive: bool
    mean: float
    widening: float = 1.0


@dataclass(frozen=True)
class PhysicsModel:
    """`leads` are the shares, values and slopes of some training trials, whose slopes serve any trial like them."""

    order: list[int]
    materials: list[str]  # as JSON, so that a later library changes nothing
    quantities: list[list[str | float]]
    targets: list[Target]
    alloys: Alloys
    posterior: Posterior
    leads: list[Array]
    grains: float  # the effective number behind a tested condition's texture

    @cached_property
    def metal(self) -> Metal:
        return Metal(self.order, [Material.model_validate_json(text) for text in self.materials])

    @cached_property
    def bench(self) -> Bench:
        quantities = [Quantity(str(kind), float(strain)) for kind, strain in self.quantities]
        return Bench(dict(enumerate(self.metal.materials)), quantities)

    @cached_property
    def law(self) -> StrengthLaw:
        return StrengthLaw(self.metal.materials[0], self.alloys.count)

    def material(self, alloy: int, diameter_um: float) -> Material:
        """Return the main phase's material in an alloy, by its number, at a grain size."""
        state = self.law.states(self.posterior.mean, self._own_friction(np.array([alloy])), np.array([diameter_um]))[0]
        return varied(self.law.base, state[0])

    def _own_friction(self, alloy: Array) -> Array:
        return alloy if self.alloys.count else np.full_like(alloy, -1)

    def _simulated(self, rows: GrainRows, target: Target) -> Linearised:
        """Return the target of each row. The simulations are kept with the rows, for the other targets."""
        key = f"physics {id(self)} {target.compressive}"
        alloy = self._own_friction(self.alloys.numbers(rows))
        if key not in rows.feature_cache:
            if len(self.alloys.names) == 1 and self.alloys.names[0] and "" in alloy_names(rows):
                log.warning("A map whose alloy no sheet names is taken to be %s.", self.alloys.names[0])
            textures = [
                self.metal.texture(microstructure, rows.phases) for microstructure in rows.each_microstructure()
            ]
            diameter = np.array([grain_size_um(m) for m in rows.each_microstructure()])[rows.sample]
            state = self.law.states(self.posterior.mean, alloy, diameter)[0]
            trials = [Trial(textures[sample], load_of(rows, row, target)) for row, sample in enumerate(rows.sample)]
            with progress("Simulating the tests"):
                values, shares = map(
                    np.array, zip(*on_workers(self.bench.run, zip(trials, state, strict=True)), strict=True)
                )
            slopes = self.leads[2][nearest_lead(shares, values, *self.leads[:2])]
            rows.feature_cache[key] = self, diameter, state, values, slopes  # holding the model keeps its id unique
        _, diameter, state, values, slopes = rows.feature_cache[key]
        offsets = self.law.offsets([self.bench.quantities[target.quantity]]).repeat(len(rows), axis=0)
        return Linearised(alloy, diameter, state, values[:, target.quantity], slopes[:, target.quantity], offsets)

    def predict(self, rows: Rows) -> Array:
        assert isinstance(rows, GrainRows)
        columns = [self.value(target, self._simulated(rows, target), self.posterior) for target in self.targets]
        return np.stack(columns, axis=1)

    def value(self, target: Target, physics: Linearised, posterior: Posterior) -> Array:
        """Return the target in its own unit, under any posterior."""
        return self.bench.quantities[target.quantity].unscaled(physics.at(self.law, posterior.mean)[0]) / target.factor

    def ends(self, rows: GrainRows, number: int, value: Array, maps: Array) -> Array:
        """Return the 90% interval (2, rows) around values of one target, each the mean of so many maps."""
        target = self.targets[number]
        reach = self.reach(self.posterior, rows, target, self._simulated(rows, target), maps)
        return self.around(target, value, target.widening * reach)

    def reach(self, posterior: Posterior, rows: GrainRows, target: Target, physics: Linearised, maps: Array) -> Array:
        """The variance is that of the parameters, the model's own, and what fewer grains than in training add."""
        quantity, known = self.bench.quantities[target.quantity], self.alloys.numbers(rows) >= 0
        kind, grains = ERROR_KINDS[quantity.kind], maps * effective_grains(rows)[rows.sample]
        variance = posterior.variances(self.law, physics, unknown_alloy=~known) + (posterior.errors[kind] ** 2).sum()
        variance += _GRAIN_SD[kind] ** 2 * np.maximum(1 / grains - 1 / self.grains, 0)
        reach = stdtrit(_WORTH_OF_USUAL_ERRORS + posterior.results[kind], (1 + COVERAGE) / 2) * np.sqrt(variance)
        return np.asarray(reach)

    def around(self, target: Target, value: Array, reach: Array) -> Array:
        """Return the ends (2, rows) of intervals that reach so far on the quantity's own scale."""
        quantity = self.bench.quantities[target.quantity]
        return quantity.unscaled(quantity.scaled(value * target.factor) + np.array([-reach, reach])) / target.factor

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        predicted, alloy = self.predict(rows), self.alloys.numbers(rows)
        for row, sample in enumerate(rows.sample):
            microstructure = rows.microstructure(int(sample))
            texture = self.metal.texture(microstructure, rows.phases)
            materials = {**self.bench.materials, 0: self.material(alloy[row], grain_size_um(microstructure))}
            attributions = []
            for target, value in zip(self.targets, predicted[row], strict=True):
                quantity = self.bench.quantities[target.quantity]
                effects = value * _relative_effects(texture, materials, load_of(rows, row, target), quantity)
                attributions.append(Attribution(target.mean, texture.weights * (value - target.mean + effects)))
            yield attributions


def load_of(rows: GrainRows, row: int, target: Target) -> str:
    """Return a row's load, in compression if the target's name says so."""
    load = rows.cases[rows.case[row]][1]
    return in_compression(load) if target.compressive else load


def effective_grains(rows: GrainRows) -> Array:
    """Return for each sample the number of equal grains that would sample its texture as well."""
    if "effective grains" not in rows.feature_cache:
        rows.feature_cache["effective grains"] = [1 / np.sum(m.size_fractions**2) for m in rows.each_microstructure()]
    return np.array(rows.feature_cache["effective grains"])


def _relative_effects(texture: Texture, materials: dict[int, Material], load: str, quantity: Quantity) -> Array:
    """Return how far each grain's cells lie above the aggregate's result, as a share of it. Their mean is zero."""
    loading, phases = parse_loading(load), list(materials)
    strain = {"modulus": 1e-4, "flow_stress": 0.005 + quantity.strain}.get(quantity.kind, quantity.strain or 0.02)
    _, grid = run_test(aggregate(texture, phases, _SIDE_TO_EXPLAIN), materials, loading, strain)
    if quantity == R_VALUE:
        _, width, thickness = principal_values(grid.strain[:, : grid.count].T, loading).T
        of_cells = width / width.mean() - thickness / thickness.mean()
    else:
        stress = mandel(loading.stress_direction) @ grid.stress[:, : grid.count]
        of_cells = stress / stress.mean() - 1
    grain, count = aggregate_rows(texture, phases, _SIDE_TO_EXPLAIN), len(texture.weights)
    effects = np.bincount(grain, of_cells, count) / np.maximum(np.bincount(grain, minlength=count), 1)
    return np.asarray(effects - texture.weights @ effects)
