"""A model's rows as the specimens and alloys of the mechanics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_learning.data.loaded import match_phases
from grainkg_learning.data.new_inputs import ALLOY
from grainkg_learning.data.rows import GrainRows
from grainkg_mechanics.materials.choosing import fits, usual_material
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.materials.toml_files import from_library
from grainkg_mechanics.specimens.phases import MOST_LEFT_OUT
from grainkg_mechanics.specimens.texture import Texture


@dataclass(frozen=True)
class Metal:
    """The materials of a model's phases. `order` has the phases' numbers, with the one that is calibrated first."""

    order: list[int]
    materials: list[Material]

    @classmethod
    def of(cls, phases: Sequence[Phase], microstructures: Sequence[Microstructure]) -> "Metal | None":
        """Choose from the library. There is none if too much of the area has no material."""
        shares = np.mean(
            [np.bincount(match_phases(m, phases) + 1, m.size_fractions, len(phases) + 1)[1:] for m in microstructures],
            0,
        )
        order = np.argsort(-shares, kind="stable").tolist()
        chosen = {number: usual_material(phases[number]) for number in order}
        # The tests set the main phase's strengths, so another metal of its lattice will do as a start.
        alike = [from_library(name) for name in ("AZ31", "austenite", "ferrite") if phases[order[0]].lattice]
        chosen[order[0]] = chosen[order[0]] or next((m for m in alike if fits(m, phases[order[0]])), None)
        known = {number: material for number, material in chosen.items() if material}
        if order[0] not in known or shares[list(known)].sum() < 1 - MOST_LEFT_OUT:
            return None
        return cls(list(known), list(known.values()))

    def texture(self, microstructure: Microstructure, phases: Sequence[Phase]) -> Texture:
        """Return the grains with their phases numbered as the materials are, and -1 for one that has none."""
        numbers = np.full(len(phases) + 1, -1)
        numbers[self.order] = np.arange(len(self.order))
        kept = tuple(phases[number] for number in self.order)
        return Texture(
            microstructure.orientations,
            microstructure.size_fractions,
            kept,
            numbers[match_phases(microstructure, phases)],
        )


def grain_size_um(microstructure: Microstructure) -> float:
    """Return the area-weighted mean diameter."""
    return float(microstructure.size_fractions @ microstructure.grain_columns["diameter_um"])


@dataclass(frozen=True)
class Alloys:
    """The alloys that were tested, with the amounts of the `elements` that are a model's inputs."""

    names: list[str]
    elements: list[str]
    amounts: Array

    @classmethod
    def of(cls, rows: GrainRows, fitted: Array) -> "Alloys":
        elements = [spec.name for spec in rows.inputs if spec.role == "composition"]
        amounts = rows.table[elements].astype(float)[fitted].groupby(alloy_names(rows)[fitted]).mean()
        return cls(amounts.index.tolist(), elements, amounts.to_numpy())

    @property
    def count(self) -> int:
        """The number of alloys with frictions of their own. One alone has the common ones."""
        return len(self.names) if len(self.names) > 1 else 0

    def number(self, name: str) -> int:
        """Return the place of the alloy of this name, in any letter case, or -1."""
        folded = [known.casefold() for known in self.names]
        return folded.index(name.casefold()) if name.casefold() in folded else -1

    def numbers(self, rows: GrainRows) -> Array:
        """Recognise each row's alloy by its name, or else by its composition. One that is not known is -1."""
        numbers = np.array([self.number(name) if name or len(self.names) > 1 else 0 for name in alloy_names(rows)])
        if self.elements:
            given = rows.table[self.elements].to_numpy(float)[:, None]
            same = np.isclose(given, self.amounts, rtol=0.05, atol=0.01).all(axis=2)
            numbers = np.where((numbers < 0) & (same.sum(axis=1) == 1), same.argmax(axis=1), numbers)
        return numbers


def alloy_names(rows: GrainRows) -> Array:
    """Return the alloy that each row names, or ""."""
    return np.asarray(rows.table.get(ALLOY, pd.Series("", rows.table.index)).fillna("").to_numpy(str))
