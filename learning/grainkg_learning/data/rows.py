"""What a model is asked about: for each row the sheet's inputs and, for a model of grains, a sample and a load."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, TypeVar

import pandas as pd

from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.progress import progress
from grainkg_kg.sheet.vocabulary.loads import combine_loads
from grainkg_learning.data.inputs import LOAD, Basis, Input, encode
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.data.new_inputs import REMARK

Kind = Literal["grains", "table", "per-grain"]
ABOUT_TEXTURE = ["texture_half_width_deg", "texture_grains"]

_Result = TypeVar("_Result")


class Rows:
    """The `table` is indexed by sample. Beside the inputs, it may have the columns ABOUT_TEXTURE and REMARK."""

    kind: ClassVar[Kind]

    def __init__(self, table: pd.DataFrame, inputs: Sequence[Input]) -> None:
        self.table, self.inputs = table, inputs
        self.sample, self.names = pd.factorize(table.index.to_numpy(object))
        self.feature_cache: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self.table)

    def with_table(self, table: pd.DataFrame) -> "Rows":
        """Return other rows of the same inputs."""
        return Rows(table, self.inputs)

    def records(self) -> list[dict[str, Any]]:
        """Return each row's sample and inputs."""
        shown = [spec.name for spec in self.inputs] + [name for name in ABOUT_TEXTURE if name in self.table]
        columns = {"sample": self.names[self.sample], **{name: self.table[name] for name in shown}}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def remarks(self) -> list[str]:
        """Say for each row what it holds that the model has no input for."""
        return self.table[REMARK].fillna("").tolist() if REMARK in self.table else [""] * len(self)

    def encoded(self, *roles: str) -> pd.DataFrame:
        """Return the inputs of these roles as numbers. By default that is all but the load."""
        chosen = [spec for spec in self.inputs if (spec.role in roles if roles else spec.role != "load")]
        return encode(chosen, self.table)


class TableRows(Rows):
    """Rows of a sheet, with no grains."""

    kind = "table"

    def __init__(self, table: pd.DataFrame, inputs: Sequence[Input], basis: Basis) -> None:
        super().__init__(table, inputs)
        self.basis = basis

    def with_table(self, table: pd.DataFrame) -> "TableRows":
        """Return other rows of the same inputs."""
        return TableRows(table, self.inputs, self.basis)


class GrainRows(Rows):
    """Rows that each have a microstructure. A sample under one load is a `case`, however many rows it has."""

    kind = "grains"

    def __init__(
        self,
        table: pd.DataFrame,
        inputs: Sequence[Input],
        microstructures: Mapping[str, Microstructure],
        phases: Sequence[Phase],
    ) -> None:
        super().__init__(table, inputs)
        self.microstructures, self.phases = microstructures, phases
        self.grain_counts, recipe_loads = [], []
        for microstructure in self.each_microstructure():
            self.grain_counts.append(len(microstructure.grain_columns["grain"]))
            recipe_loads.append(microstructure.recipe.load)
        load = self._stated_loads() or [recipe_loads[sample] for sample in self.sample]
        self.case, cases = pd.MultiIndex.from_arrays([self.sample, load]).factorize()
        self.cases: list[tuple[int, str]] = list(cases)

    def with_table(self, table: pd.DataFrame) -> "GrainRows":
        """Return other rows of the same inputs and samples."""
        return GrainRows(table, self.inputs, self.microstructures, self.phases)

    def microstructure(self, sample: int) -> Microstructure:
        """Return the microstructure of a sample, by its number."""
        return self.microstructures[self.names[sample]]

    def each_microstructure(self) -> Iterator[Microstructure]:
        """Yield the samples one at a time, since they may not all fit in memory."""
        return map(self.microstructure, range(len(self.names)))

    def loaded(self, case: int) -> Loaded:
        """Return a case's microstructure under its load."""
        sample, load = self.cases[case]
        return Loaded(self.microstructure(sample), load, self.phases)

    def map_cases(self, description: str, work: Callable[[Loaded], _Result]) -> Iterator[_Result]:
        """Do the work for each case, in order."""
        cases = map(self.loaded, range(len(self.cases)))
        if len(self.cases) < 50 and sum(self.grain_counts) < 20_000:  # too little to share out or to announce
            yield from map(work, cases)
            return
        with progress(description, len(self.cases)) as advance:
            for result in current_workers.get().map(work, cases, threads=2):
                yield result
                advance()

    def _stated_loads(self) -> list[str]:
        stated = {spec.name: self.table[spec.name].tolist() for spec in self.inputs if spec.role == "load"}
        if not stated:
            return []
        direction, mode = (pd.Series(stated.get(name, ""), range(len(self)), dtype="str").fillna("") for name in LOAD)
        parsed = combine_loads(direction, mode)
        if parsed.isna().any():
            strange = f"{direction[parsed.isna()].iloc[0]} {mode[parsed.isna()].iloc[0]}".strip()
            raise GrainKGError(f"{strange!r} is not a load. Give RD, TD, ND or an angle from RD")
        return list(parsed)
