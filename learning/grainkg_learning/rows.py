"""What a model is asked about: for each row a microstructure, a load and the sheet's inputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import Shelf
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import EULER, Microstructure
from grainkg_kg.progress import progress
from grainkg_kg.sheet.loads import loads
from grainkg_learning.features.graph import LoadedGraph, loaded_graph
from grainkg_learning.features.loaded import Loaded
from grainkg_learning.features.texture import texture_features
from grainkg_learning.inputs import LOAD, REMARK, Input, encode

_Result = TypeVar("_Result")


class Attribution(NamedTuple):
    """The grains' contributions add up to the prediction less the reference."""

    reference: float
    grains: Array
    attention: dict[str, float] | None = None


class Predictor(Protocol):
    def predict(self, rows: "Rows") -> Array:
        """(rows, targets), in the targets' units."""

    def attribute(self, rows: "Rows") -> Iterator[list[Attribution]]:
        """For each row, one for each target."""


class Rows:
    """Each view of the rows is made once. A sample under one load is a `case`, however many rows it has."""

    def __init__(
        self,
        samples: Sequence[str] | Array,
        microstructures: Mapping[str, Microstructure],
        table: pd.DataFrame,
        inputs: Sequence[Input],
        phases: Sequence[Phase],
    ) -> None:
        self.table, self.inputs, self.phases = table, inputs, phases
        self.sample, self.names = pd.factorize(np.asarray(samples, object))
        self.microstructures = microstructures
        about = [(len(own.grain_columns["grain"]), own.recipe.load) for own in self.each_microstructure()]
        self.grains, usual_loads = [count for count, _ in about], [about[number][1] for number in self.sample]
        self.case, cases = pd.MultiIndex.from_arrays([self.sample, self._loads(usual_loads)]).factorize()
        self.cases: list[tuple[int, str]] = list(cases)
        self._descriptors: dict[str, pd.DataFrame] = {}
        self._graphs: dict[tuple[bool, bool], Shelf[int, LoadedGraph]] = {}

    def microstructure(self, sample: int) -> Microstructure:
        return self.microstructures[self.names[sample]]

    def each_microstructure(self) -> Iterator[Microstructure]:
        """One at a time, since they may be on a shelf."""
        return map(self.microstructure, range(len(self.names) if self.microstructures else 0))

    def named(self) -> list[dict[str, Any]]:
        """Each row's sample and inputs."""
        columns = {"sample": self.names[self.sample], **{own.name: self.table[own.name] for own in self.inputs}}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def departures(self) -> list[list[str]]:
        """For each row, what it holds that the model has no input for."""
        remarks = self.table.get(REMARK, [""] * len(self.sample))
        return [[own] if isinstance(own, str) and own else [] for own in remarks]

    def loaded(self, row: int) -> Loaded:
        return self._loaded(self.cases[self.case[row]])

    def encoded(self, *roles: str) -> pd.DataFrame:
        """The inputs of these roles, or by default all but the load, which most models take as a direction in space."""
        return encode([own for own in self.inputs if (own.role in roles if roles else own.role != "load")], self.table)

    def graphs(self, boundaries: bool, mechanics: bool) -> Mapping[int, LoadedGraph]:
        """One for each case."""
        if (key := (boundaries, mechanics)) not in self._graphs:
            load = partial(loaded_graph, boundaries=boundaries, mechanics=mechanics)
            self._graphs[key] = Shelf(enumerate(self._each_case("Loading the grain graphs", load)))
        return self._graphs[key]

    def descriptors(self, kind: str) -> pd.DataFrame:
        """A row of numbers for each row: first those of the microstructure, then the inputs."""
        if kind not in self._descriptors:
            self._descriptors[kind] = pd.concat(self._describe(kind), axis=1)
        return self._descriptors[kind]

    def grain_descriptors(self, kind: str, row: int) -> Array | None:
        """The grains' values of the microstructure's descriptors, or None if those are not means over the grains."""
        if kind not in ("moments", "hall-petch"):
            return None if kind == "paper" else np.zeros((len(self.loaded(row).weight), 0))
        features = texture_features(self.loaded(row))
        return np.stack([features[name] for name in self.descriptors(kind).columns if name in features], axis=1)

    def _describe(self, kind: str) -> list[pd.DataFrame]:
        if kind == "moments":
            means = list(self._each_case("Describing the textures", _moments))
            return [pd.DataFrame(means).iloc[self.case].reset_index(drop=True), self.encoded()]
        if kind == "hall-petch":
            moments = self.descriptors("moments")
            easiest = [name for name in moments.columns if name.startswith("phase0_schmid_")][:1]
            return [moments[["inverse_root_diameter", *easiest]], self.encoded("test", "load", "named")]
        if kind == "paper":
            statistics = pd.DataFrame([_statistics(own) for own in self.each_microstructure()])
            return [statistics.iloc[self.sample].reset_index(drop=True), encode(self.inputs, self.table)]
        return [pd.DataFrame(index=pd.RangeIndex(len(self.sample)))]

    def _loads(self, usual: list[str]) -> list[str]:
        stated = {own.name: self.table[own.name].tolist() for own in self.inputs if own.role == "load"}
        if not stated:
            return usual
        direction, mode = (pd.Series(stated.get(name, ""), range(len(usual)), dtype="str").fillna("") for name in LOAD)
        found = loads(direction, mode)
        if found.isna().any():
            strange = f"{direction[found.isna()].iloc[0]} {mode[found.isna()].iloc[0]}".strip()
            raise GrainKGError(f"{strange!r} is not a load. Give RD, TD, ND or an angle from RD")
        return list(found)

    def _loaded(self, case: tuple[int, str]) -> Loaded:
        return Loaded(self.microstructure(case[0]), case[1], self.phases)

    def _each_case(self, description: str, work: Callable[[Loaded], _Result]) -> Iterator[_Result]:
        cases = map(self._loaded, self.cases)
        if len(self.cases) < 50 and sum(self.grains) < 20_000:  # too little to share out or to announce
            yield from map(work, cases)
            return
        with progress(description, len(self.cases)) as advance:
            for result in current_workers.get().map(work, cases, threads=2):
                yield result
                advance()


def _moments(loaded: Loaded) -> dict[str, float]:
    return {name: float(loaded.weight @ values) for name, values in texture_features(loaded).items()}


def _statistics(microstructure: Microstructure) -> dict[str, float]:
    """The first paper's features."""
    return {
        f"{name}_{statistic}": float(getattr(np, statistic)(microstructure.grain_columns[name]))
        for name in ("diameter_um", *EULER)
        for statistic in ("min", "mean", "max")
    }
