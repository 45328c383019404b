"""Several fields of one material as one microstructure, with intervals that treat the fields as the sample."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import closest_phase_index, distinct_phases
from grainkg_kg.grains.extra_columns import is_reserved_for_boundaries, is_reserved_for_grains
from grainkg_kg.grains.microstructure import Columns, Microstructure
from grainkg_kg.grains.summary import summarise
from grainkg_kg.grains.textures import name_of_phase

_MOST_LEFT_OUT = 10  # more fields than this are left out in groups
_GRAIN_NUMBERS = ("grain", "parent", "grain_a", "grain_b")
_COUNTS = (
    "grains",
    "pairs",
    "parents",
    "twin_traces",
    "grains_counted",
    "texture_grains",
    "texture_effective_grains",
    "dimensions",
)
_NOT_POOLED = (
    "points",
    "indexed",
    "step_um",
    "grid",
    "dropped_share",
    "filled_share",
    "point_to_point",
    "intercept",
    "astm_number_intercept",
    "euler_axes_from",
    "subset",
)


def pool(fields: Sequence[Microstructure]) -> Microstructure:
    """Put the grains of all the fields into one table, with the derived columns that they all have."""
    phases = distinct_phases(field.phases for field in fields)
    starts = np.cumsum([0, *(field.grain_columns["grain"].max() + 1 for field in fields[:-1])])

    def join(tables: list[Columns], is_derived: Callable[[str], bool]) -> Columns:
        joined = {}
        for name in tables[0]:
            if is_derived(name) and all(name in table for table in tables):
                parts = [table[name] for table in tables]
                if name in _GRAIN_NUMBERS:
                    parts = [numbers + start for numbers, start in zip(parts, starts, strict=True)]
                joined[name] = np.concatenate(parts)
        return joined

    tables = [field.grain_columns | {"phase": _phase_names(field, phases)} for field in fields]
    grains = join(tables, is_reserved_for_grains)
    boundaries = join([field.boundary_columns for field in fields], is_reserved_for_boundaries)
    return Microstructure(grains, boundaries, tuple(phases), fields[0].frame, fields[0].recipe)


def summarise_pool(fields: Sequence[Microstructure], phase: Phase | None) -> dict[str, Any]:
    """Summarise the pooled grains, with the texture of this phase if they have it, and else of their main one."""
    pooled = pool(fields)
    return summarise(pooled, name_of_phase(pooled, phase))


def pooled_descriptors(fields: Sequence[Microstructure], phase: Phase | None = None) -> dict[str, Any]:
    """Describe the pooled grains. Each `NAME_ci95` is the jackknife's, from leaving out one field at a time."""
    if (groups := min(len(fields), _MOST_LEFT_OUT)) == 1:
        return single_field_descriptors(summarise(fields[0], name_of_phase(fields[0], phase)))
    whole = single_field_descriptors(summarise_pool(fields, phase))
    without = [
        summarise_pool([field for place, field in enumerate(fields) if place % groups != group], phase)
        for group in range(groups)
    ]
    for name in [name for name in whole if f"{name}_ci95" in whole]:
        values = np.array([summary.get(name) for summary in without], float)
        if np.isfinite(values).all():
            half_width = stdtrit(groups - 1, 0.975) * np.sqrt(groups - 1) * values.std()
            lowest = -np.inf if name.startswith("astm") else 0
            highest = 1 if "share" in name or "kearns" in name else np.inf
            interval = [whole[name] - half_width, whole[name] + half_width]
            whole[f"{name}_ci95"] = np.clip(interval, lowest, highest).tolist()
    return whole


def single_field_descriptors(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Give one field's descriptors in the same form. One field has no intervals over fields."""
    descriptors: dict[str, Any] = {}
    for name, value in summary.items():
        if not (name.startswith(_NOT_POOLED) or name.endswith("_ci95")):
            descriptors[name] = value
            if isinstance(value, float) and name not in _COUNTS and "random" not in name:
                descriptors[f"{name}_ci95"] = None
    return descriptors


def _phase_names(field: Microstructure, phases: Sequence[Phase]) -> Array:
    """Name each grain's phase as the pool does, since one file's "Mg" is another's "Magnesium"."""
    names = np.array([phases[closest_phase_index(phase, phases)].name for phase in field.phases], object)
    return np.asarray(names[field.phase_numbers])
