"""A sheet's inputs as the terms in which metallurgy's laws are simplest."""

import re

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.sheet.vocabulary.elements import ELEMENTS
from grainkg_learning.data.inputs import GRAIN_SIZE, TEXTURE, Basis

HALL_PETCH = "inverse_root_grain_size"
# Terms that sum up others. They always come last, as zeros where they do not apply.
SUMMARIES = (
    *("mean radius", "size misfit", "valence electrons", "valence misfit", "mixing entropy"),
    *("all solutes", "rare earths", "interstitials", "Hollomon-Jaffe"),
)

_NOBLE_GASES = (0, 2, 10, 18, 36, 54, 86)
_RARE_EARTHS = {21, 39, *range(57, 72)}
_INTERSTITIALS = {1, 5, 6, 7, 8}
_SHORTEST = 1e-3  # hours or micrometres; a zero means no anneal, and must stay finite


def physical_terms(encoded: pd.DataFrame, basis: Basis) -> pd.DataFrame:
    """Return the terms of each row. Nothing here is fitted, so no row learns of another."""
    elements = [name for name in encoded.columns if name in basis.elements]
    terms = _composition_terms(encoded[elements], basis) if elements else {}
    given = {name: encoded[name].to_numpy() for name in encoded.columns if name not in elements}
    for name, values in given.items():
        if re.fullmatch(r"grain_size(_um)?", name):
            terms[HALL_PETCH] = np.maximum(values, _SHORTEST) ** -0.5
        elif re.fullmatch(r"\w*time_h", name):
            terms[f"log {name}"] = np.log10(np.maximum(values, 0) + 0.05)
        elif re.fullmatch(rf"\w*(strain_rate|dislocation_density)\w*|{TEXTURE}", name):
            terms[f"log {name}"] = np.log10(np.maximum(values, 1e-9))
        else:
            terms[name] = values
    if GRAIN_SIZE in given and "grain_size_sd_um" in given:
        terms["relative width of grain sizes"] = given["grain_size_sd_um"] / np.maximum(given[GRAIN_SIZE], _SHORTEST)
    for name in (name for name in given if name.endswith("temperature_C")):
        if (time := f"log {name.removesuffix('temperature_C')}time_h") in terms:
            exposure = (given[name] + 273.15) * (20 + terms[time])
            terms["Hollomon-Jaffe"] = np.maximum(terms.get("Hollomon-Jaffe", 0), exposure)  # of the severest step
    order = [name for name in terms if name not in SUMMARIES] + list(SUMMARIES)
    return pd.DataFrame(terms, encoded.index).reindex(columns=order, fill_value=0.0)


def _composition_terms(amounts: pd.DataFrame, basis: Basis) -> dict[str, Array]:
    """Return a term for each element, and sums over them, which let a rare element borrow from those like it."""
    symbols, values = list(amounts.columns), np.maximum(amounts.to_numpy(), 0)
    if not basis.whole:
        return dict(zip(symbols, values.T, strict=True))
    if basis.base:
        symbols, values = [*symbols, basis.base], np.column_stack([values, np.maximum(100 - values.sum(axis=1), 0)])
    elements = [ELEMENTS[symbol.lower()] for symbol in symbols]
    moles = values / [element.mass if basis.unit == "wt_pct" else 1 for element in elements]
    fractions = moles / (moles.sum(axis=1, keepdims=True) + 1e-300)
    # A solute strengthens as the root of its amount while it is dilute.
    solutes = np.sqrt(fractions[:, :-1]) if basis.base else values
    terms = dict(zip(amounts.columns, solutes.T, strict=True))
    radius = np.array([element.interatomic_distance or 2 * element.covalent_radius for element in elements])
    valence = np.array([_valence(element.number) for element in elements])
    mean_radius, mean_valence = fractions @ radius, fractions @ valence
    terms |= {
        "mean radius": mean_radius,
        "size misfit": np.sqrt((fractions * (radius - mean_radius[:, None]) ** 2).sum(axis=1)),
        "valence electrons": mean_valence,
        "valence misfit": np.sqrt((fractions * (valence - mean_valence[:, None]) ** 2).sum(axis=1)),
        "mixing entropy": -(fractions * np.log(fractions + 1e-300)).sum(axis=1),
    }
    if basis.base:
        terms["all solutes"] = np.sqrt(values[:, :-1].sum(axis=1))
    for name, family in (("rare earths", _RARE_EARTHS), ("interstitials", _INTERSTITIALS)):
        if (members := np.array([element.number in family for element in elements])).sum() > 1:
            terms[name] = np.sqrt(fractions @ members)
    return terms


def _valence(number: int) -> int:
    """Count the electrons outside the noble-gas core, less full d shells and all f electrons."""
    outer = number - max(core for core in _NOBLE_GASES if core < number)
    if number > 56:
        outer = max(outer - 14, 3)
    return outer - 10 if outer > 12 else outer
