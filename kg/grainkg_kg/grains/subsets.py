"""Subsets of the grains, named in words, such as "recrystallised and diameter_um > 10"."""

import operator
import re
from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.crystal.phase_matching import is_same_phase
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.textures import component_members
from grainkg_kg.texture.components import share_name

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
_COMPARISON = re.compile(r"(\w+)\s*(<=|>=|<|>|=)=?\s*((?!.*\d,\d{3}$)[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)", re.IGNORECASE)
_OF_WHOLE_MAP = ("intercept", "astm_number_intercept", "point_to_point")


class EmptySubset(GrainKGError):
    """Raised when no grain is of the kind that was asked for."""


def subset(microstructure: Microstructure, which: str) -> Microstructure:
    """Return some of the grains with their map, for any statistic or figure.

    Parameters
    ----------
    microstructure
        The grains to choose from.
    which
        "recrystallised", "deformed", "twins", "parents" (what the twins lie in), "untwinned", "edge", the name of a
        phase or a texture component, or a comparison such as "diameter_um > 10". Join several with "and", and put
        "not" before any.

    Returns
    -------
    Microstructure
        Those grains, and the boundaries between them. Its descriptors name the `subset` and its `subset_area_share`.
    """
    chosen = np.ones(len(microstructure.grain_columns["grain"]), bool)
    for term in re.split(r"\s+and\s+", which.strip(), flags=re.IGNORECASE):
        negated = re.fullmatch(r"not\s+(.*)", term, re.IGNORECASE)
        chosen &= ~_matching(microstructure, negated[1]) if negated else _matching(microstructure, term)
    if not chosen.any():
        raise EmptySubset(f"no grain is in the subset {which!r}")
    scan = {name: value for name, value in microstructure.scan.items() if not name.startswith(_OF_WHOLE_MAP)}
    scan["subset"] = " and ".join(filter(None, [scan.get("subset"), which.strip()]))
    scan["subset_area_share"] = scan.get("subset_area_share", 1) * float(microstructure.size_fractions[chosen].sum())
    part = microstructure.subset(microstructure.grain_columns["grain"][chosen])
    return replace(part, scan=scan, grain_map=microstructure.grain_map)


def named_subsets(microstructure: Microstructure) -> dict[str, Array]:
    """Tell which grains are in each subset that has a name."""
    grains, is_twin = microstructure.grain_columns, microstructure.is_twin
    subsets = {}
    if "recrystallised_share" in grains:
        subsets["recrystallised"] = grains["recrystallised_share"] >= 0.5
    elif "spread_deg" in grains:
        subsets["recrystallised"] = grains["spread_deg"] < microstructure.recipe.recrystallised_spread_deg
    if subsets:
        subsets["deformed"] = ~subsets["recrystallised"]
    is_twinned = np.isin(grains["parent"], grains["parent"][is_twin])
    subsets |= {"twins": is_twin, "parents": is_twinned & ~is_twin, "untwinned": ~is_twinned}
    if "on_edge" in grains:
        subsets["edge"] = grains["on_edge"]
    for _, name, rows in component_members(microstructure):
        subsets.setdefault(name, np.zeros(len(is_twin), bool))[rows] = True
    return subsets | {phase.name: grains["phase"] == phase.name for phase in microstructure.phases}


def _matching(microstructure: Microstructure, term: str) -> Array:
    grains = microstructure.grain_columns
    if match := _COMPARISON.fullmatch(term):
        numeric = {name.casefold(): name for name, values in grains.items() if values.dtype != object}
        if match[1].casefold() not in numeric:
            raise GrainKGError(f"the grains have no column {match[1]!r}. They have {listed(numeric.values(), 40)}")
        values = grains[numeric[match[1].casefold()]]
        return np.asarray(_COMPARISONS[match[2]](values, float(match[3].replace(",", "."))))
    subsets = named_subsets(microstructure)
    for name, inside in subsets.items():
        if share_name(name) in (share_name(term.lower().replace("ized", "ised")), share_name(term + "s")):
            return inside
    named = [phase.name for phase in microstructure.phases if _is_called(phase, term)]
    if len(named) == 1:
        return subsets[named[0]]
    raise GrainKGError(f"{term!r} is no subset. Give one of {listed(subsets, 40)}, or one such as 'diameter_um > 10'")


def _is_called(phase: Phase, name: str) -> bool:
    """Tell whether a word of the phase's name, or a material such as Mg, means it."""
    try:
        return name.casefold() in re.split(r"\W+", phase.name.casefold()) or is_same_phase(parse_phase(name), phase)
    except GrainKGError:
        return False
