"""All that a model learns from, whether grains or a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase_matching import distinct_phases
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.vocabulary.loads import parse_direction
from grainkg_learning.data.examples import Columns, Examples, make_examples
from grainkg_learning.data.inputs import Basis, Input
from grainkg_learning.data.mechanical import is_stress, mechanical_results
from grainkg_learning.data.new_inputs import ALLOY, alloy_of_maps
from grainkg_learning.data.rows import GrainRows, Kind, Rows, TableRows


@dataclass(frozen=True)
class Dataset:
    """Examples with their microstructures, of which a table has none."""

    kind: Kind
    examples: Examples
    basis: Basis
    microstructures: Mapping[str, Microstructure] = field(default_factory=dict)
    details: pd.DataFrame = field(default_factory=pd.DataFrame)  # more columns for the held-out predictions
    notes: Sequence[str] = ()
    maps: Sequence[str] = ()  # those that gave a table its grain sizes or textures
    # For the physics: each target's heading in the sheet, each map's condition and alloy, and all usable results.
    headings: Mapping[str, str] = field(default_factory=dict)
    condition_of: Mapping[str, str] = field(default_factory=dict)
    alloy_of: Mapping[str, str] = field(default_factory=dict)
    mechanical: pd.DataFrame = field(default_factory=pd.DataFrame)

    def rows(self, fitted: Array | slice = slice(None), without: Sequence[str] = ()) -> Rows:
        """Return all the examples, with the inputs and phases that the `fitted` ones show, less some roles."""
        table = self.examples.inputs.set_axis(pd.Index(self.examples.sample))
        inputs = [
            Input.of(name, role, table[name].iloc[fitted])
            for name, role in self.examples.roles.items()
            if role not in without and table[name].iloc[fitted].notna().any()
        ]
        if self.kind == "table":
            return TableRows(table, inputs, self.basis)
        phases = distinct_phases(self.microstructures[name].phases for name in np.unique(self.examples.sample[fitted]))
        return GrainRows(
            table.assign(**{ALLOY: table.index.map(dict(self.alloy_of))}), inputs, self.microstructures, phases
        )


def grain_dataset(
    sheet: Sheet, microstructures: Mapping[str, Microstructure], columns: Columns, originals: Mapping[str, str]
) -> Dataset:
    """Join microstructures to their tests. `originals` names the map that each copy is of."""
    examples = make_examples(sheet, list(microstructures), columns, originals)
    signed = [
        name for name in examples.targets.columns if is_stress(sheet.find(name)) and (examples.targets[name] < 0).any()
    ]
    examples = replace(examples, targets=examples.targets.assign(**{n: examples.targets[n].abs() for n in signed}))
    basis = Basis.of(sheet, pd.Series(sheet.cells.index.isin(examples.sheet_rows)))
    recipe_direction = parse_direction(microstructures[examples.sample[0]].recipe.load)
    if "direction" not in examples.roles and recipe_direction:
        basis.fixed.setdefault("direction", recipe_direction)
    no_inputs = columns.inputs is not None and all(name.lower() == "none" for name in columns.inputs)
    return Dataset(
        "grains",
        examples,
        basis,
        microstructures,
        notes=[f"{name} is taken without its sign, so it is positive in compression too." for name in signed],
        headings={name: sheet.find(name) for name in examples.targets.columns},
        condition_of=sheet.condition_of,
        alloy_of={} if no_inputs else alloy_of_maps(sheet),
        mechanical=mechanical_results(sheet, microstructures[examples.sample[0]].recipe.load, examples.sheet_rows),
    )
