"""Size, texture moments and Schmid factors for each grain. Their means over the area describe the sample."""

from functools import cache

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, slip, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_learning.data.loaded import Loaded

Features = dict[str, Array]

# Powers of a crystal direction's parts along and across the load. Even ones do not tell a specimen's two ends apart.
_POWERS = [(2, 0), (0, 2), (4, 0), (2, 2), (0, 4), (6, 0), (4, 2), (2, 4), (0, 6), (8, 0), (10, 0)]


def texture_features(loaded: Loaded) -> Features:
    """Describe each grain. Equivalent orientations of a crystal give the same values."""
    features = {
        "log_diameter": np.log(loaded.diameter),
        "log_mean_diameter": loaded.logarithm_of_mean(loaded.diameter),
        "inverse_root_diameter": loaded.diameter**-0.5,
        "load_sense": np.full(len(loaded.weight), loaded.load.sense),
    }
    for number, phase in enumerate(loaded.phases):
        in_phase = loaded.phase == number
        rotation, of_phase = loaded.crystal_to_load[in_phase], {"share": np.ones(in_phase.sum())}
        for axis, directions in _axes(phase).items():
            along, across = (_even_powers(directions @ rotation[:, part].T) for part in (0, 1))
            of_phase |= {f"{axis}_moment_{i}_{j}": (along[i // 2] * across[j // 2]).mean(0) for i, j in _POWERS}
            of_phase[f"{axis}_nearest"] = along[1].max(axis=0)
        for name, family in slip.families(phase).items():
            highest = slip.system_schmid_factors(family, rotation[:, 0], loaded.load.sense).max(axis=0, initial=0)
            of_phase |= {f"schmid_{name}": highest, f"schmid_{name}_squared": highest**2}
        for name, values in of_phase.items():
            features[f"phase{number}_{name}"] = column = np.zeros(len(in_phase))
            column[in_phase] = values
            if name.startswith("schmid_") and not name.endswith("_squared"):
                scatter = (column - loaded.weight @ column) ** 2
                features[f"phase{number}_{name}_log_scatter"] = loaded.logarithm_of_mean(scatter, 1e-4)
    return features


def _even_powers(values: Array) -> Array:
    """Return the powers 0, 2, ... 10 along a new first axis."""
    return np.cumprod([np.ones_like(values)] + [values * values] * 5, axis=0)


@cache
def _axes(phase: Phase) -> dict[str, Array]:
    """Return two crystal directions, each with all its equivalents."""
    chosen = {"100": [1, 0, 0], "111": [1, 1, 1]} if phase.laue in symmetry.CUBIC else {"c": [0, 0, 1], "a": [1, 0, 0]}
    axes = {}
    for name, indices in chosen.items():
        every = rotations.to_matrix(phase.operators) @ phase.direction(indices)
        axes[name] = every[(np.abs(every @ every.T) > 1 - 1e-9).argmax(1) == np.arange(len(every))]
    return axes
