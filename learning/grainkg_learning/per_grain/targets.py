"""Which column of the grains a target is, and what a model must not see of them for that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import column_key, parse_heading
from grainkg_kg.grains.microstructure import EULER, NORMALS, Columns, Microstructure

_PARENT = "parent_"
_OF_SIZE = {
    "area_um2",
    "volume_um3",
    "diameter_um",
    "points",
    "perimeter_um",
    "surface_um2",
    "size_class",
    "neighbours",
}
_NO_TARGETS = {"grain", "parent", "phase"}
_OF_TWINS = {"twin_law", "twin_variant", "twin_schmid_rank"}
_GIVEN_AWAY = 0.9  # the agreement with having twins at which a column is taken to be about them
_A_SIZE = 0.99  # the rank correlation with the diameter at which a column is taken to be a size


@dataclass(frozen=True)
class GrainTarget:
    """A column of the grains or, `of_parents`, of each grain with its twins.

    `made_from` names what grainkg worked it out from, which its model is then kept from seeing.
    """

    column: str
    of_parents: bool
    made_from: Literal["size", "orientation"] | None
    yes_or_no: bool

    def nodes(self, microstructure: Microstructure) -> Microstructure:
        """Return the graph whose nodes get a value."""
        return parent_graph(microstructure) if self.of_parents else microstructure

    def values(self, microstructure: Microstructure) -> Array:
        """Return a value for each of those nodes, with NaN where there is none."""
        grains = microstructure.grain_columns
        if not self.of_parents:
            return np.asarray(grains.get(self.column, np.full(len(grains["grain"]), np.nan)), float)
        if self.column not in grains or self.made_from or self.column in ("x_um", "y_um", "z_um", "on_edge"):
            parents = microstructure.parent_columns
            return np.asarray(parents.get(self.column, np.full(len(parents["parent"]), np.nan)), float)
        parent, values = np.unique(grains["parent"], return_inverse=True)[1], grains[self.column].astype(float)
        weights = microstructure.size_fractions * np.isfinite(values)
        known = np.bincount(parent, weights)
        means = np.bincount(parent, weights * np.nan_to_num(values)) / np.where(known, known, np.nan)
        return np.asarray(np.ceil(means - 1e-12) + 0.0 if self.yes_or_no else means)  # yes, if any part is


def column_names(microstructures: Mapping[str, Microstructure]) -> tuple[list[str], list[str]]:
    """List the columns of numbers that any sample's grains have, and then those of the parents."""
    of_grains, of_parents = dict[str, None](), dict[str, None]()
    for microstructure in microstructures.values():
        for names, table in ((of_grains, microstructure.grain_columns), (of_parents, microstructure.parent_columns)):
            names |= dict.fromkeys(name for name, values in table.items() if values.dtype != object)
    barred = _NO_TARGETS | _OF_TWINS | {name for name in of_grains if name.startswith("predicted_")}
    return [name for name in of_grains if name not in barred], [name for name in of_parents if name not in barred]


def find_target(name: str, microstructures: Mapping[str, Microstructure]) -> GrainTarget | None:
    """Return the column that a name means, in any letter case and with or without its unit, or None."""
    of_grains, of_parents = column_names(microstructures)
    if (key := column_key(name).casefold()) in _OF_TWINS:
        raise GrainKGError(f"a twin's own orientation gives {name} away. Ask which parents twin: the target `twinned`")
    choices = {column: (column, False) for column in of_grains}
    choices = {column: (column, True) for column in of_parents} | choices | {_PARENT + c: (c, True) for c in of_parents}
    matches = [label for label in choices if label.casefold() == key]
    if not (matches := matches or [label for label in choices if parse_heading(label).quantity == key]):
        return None
    if len(matches) > 1:
        raise GrainKGError(f"{name} could be any of these columns of the grains: {listed(matches)}")
    column, is_of_parents = choices[matches[0]]
    from_orientation = column.startswith("schmid_") or column in (*EULER, "orientation_class")
    target = GrainTarget(
        column, is_of_parents, "size" if column in _OF_SIZE else "orientation" if from_orientation else None, False
    )

    values = np.concatenate([target.values(microstructure) for microstructure in microstructures.values()])
    target = replace(target, yes_or_no=bool(np.isin(values[np.isfinite(values)], (0, 1)).all()))
    if not is_of_parents and (_is_about_twins(column, values, microstructures)):
        return replace(target, of_parents=True)
    if not (is_of_parents or target.made_from):
        diameters = np.concatenate([m.grain_columns["diameter_um"] for m in microstructures.values()])
        if _correlation(*pd.DataFrame(np.c_[diameters, values]).dropna().rank().to_numpy().T) > _A_SIZE:
            return replace(target, made_from="size")
    return target


def _is_about_twins(column: str, values: Array, microstructures: Mapping[str, Microstructure]) -> bool:
    """Tell whether a user's column says which grains have twinned, which their boundaries would give away."""
    if column.startswith(("simulated_", "schmid_")):
        return False
    if "twin" in column:
        return True
    known, marks = np.isfinite(values), []
    for microstructure in microstructures.values():
        parent, is_twin = microstructure.grain_columns["parent"], microstructure.is_twin
        has_twins = np.isin(parent, parent[is_twin])
        marks.append(np.stack([is_twin, has_twins, has_twins & ~is_twin]))
    is_twin, has_twins, is_host = np.hstack(marks)[:, known]
    values = values[known]
    if len(levels := np.unique(values)) == 2 and has_twins.mean() < _GIVEN_AWAY:
        return any(has_twins[values == level].mean() > _GIVEN_AWAY for level in levels)
    return any(_correlation(mark, values) > _GIVEN_AWAY for mark in (is_twin, has_twins, is_host))


def _correlation(first: Array, second: Array) -> float:
    """Return the size of the correlation, or zero if either never varies."""
    return abs(float(np.corrcoef(first, second)[0, 1])) if len(set(first)) > 1 and len(set(second)) > 1 else 0.0


def parent_graph(microstructure: Microstructure) -> Microstructure:
    """Return the microstructure as it was before twinning: nothing in it shows which grains have twins."""
    parents, (size, perimeter, contact) = microstructure.parent_columns, microstructure.measures
    numbers, row = parents["parent"], np.searchsorted(parents["parent"], microstructure.grain_columns["parent"])
    first, second = (row[side] for side in microstructure.pairs)
    outer = first != second
    keys, pair = np.unique(
        (np.minimum(first, second) * len(numbers) + np.maximum(first, second))[outer], return_inverse=True
    )
    a, b = np.divmod(keys, len(numbers))
    lengths = microstructure.boundary_columns[contact][outer]
    boundaries: Columns = {
        "grain_a": numbers[a],
        "grain_b": numbers[b],
        contact: np.bincount(pair, lengths, len(a)).astype(float),
    }
    normals = [name for name in NORMALS if name in microstructure.boundary_columns]
    signed = microstructure.contacts[outer] * np.sign(second - first)[outer]
    sums = np.array(
        [np.bincount(pair, signed * microstructure.boundary_columns[name][outer], len(a)) for name in normals]
    )
    boundaries |= dict(zip(normals, sums / (np.linalg.norm(sums, axis=0) + 1e-30), strict=True))

    main = np.searchsorted(microstructure.grain_columns["grain"], numbers).clip(max=len(row) - 1)
    both_ways = np.concatenate([a, b])
    grains = {
        name: parents[name]
        for name in ("phase", *EULER, size, "diameter_um", "x_um", "y_um", "z_um", "size_class")
        if name in parents
    }
    grains |= {
        "grain": numbers,
        "parent": numbers,
        "orientation_class": microstructure.grain_columns["orientation_class"][main],
    }
    grains[perimeter] = np.bincount(both_ways, np.tile(boundaries[contact], 2), len(numbers)).astype(float)
    grains["neighbours"] = np.bincount(both_ways, minlength=len(numbers))
    merged = replace(microstructure, grain_columns=grains, boundary_columns=boundaries, grain_map=None)

    angles, phase = np.full(len(a), np.nan), merged.phase_numbers
    for number, crystal in enumerate(merged.phases):
        within = (phase[a] == number) & (phase[b] == number)
        apart = symmetry.misorientation(merged.orientations[a[within]], merged.orientations[b[within]])
        angles[within] = symmetry.angle_to_nearest_deg(apart, crystal.operators)
    boundaries["misorientation_deg"], boundaries["twin"] = angles, np.full(len(a), None, object)
    boundaries["kind"] = np.where(phase[a] == phase[b], "high_angle", "phase").astype(object)
    return merged
