"""A simulated table of Erichsen values, within the ranges of the formability paper's Table 1. It is not its data."""

from pathlib import Path

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.writing import write_table

TARGET = "erichsen_mm"
TEXTURE_STEP_MRD = 6.0

# Each element's highest content in wt%, and the share of alloys that have it.
_ELEMENTS = {
    **{"Al": (9.07, 0.4), "Zn": (6.2, 0.8), "Ca": (2.1, 0.5), "Mn": (1.3, 0.4), "Y": (4.2, 0.12)},
    **{"Zr": (0.5, 0.12), "Sr": (2, 0.05), "Ag": (11, 0.05), "Ce": (0.2, 0.12), "Li": (3, 0.05)},
    **{"Gd": (2.74, 0.15), "Sc": (1.5, 0.05), "Cu": (0.31, 0.05), "Nd": (2.3, 0.05), "Si": (0.22, 0.05)},
}
_ALLOYS, _ANNEALS = 45, 3
_OTHER_COLUMNS = [
    "anneal temperature (K)",
    "anneal time (h)",
    "grain size (µm)",
    "texture intensity (mrd)",
    TARGET,
    "yield_MPa",
]


def simulated_table(seed: int = 0) -> pd.DataFrame:
    """Return 135 rows, three anneals of each of 45 alloys, made by the rule that the manual states."""
    random, count = np.random.default_rng(seed), _ALLOYS * _ANNEALS

    def noise(deviation: float) -> Array:
        return random.normal(0, deviation, count)

    amounts = {}
    for symbol, (highest, share) in _ELEMENTS.items():
        content = highest * random.beta(1.2, 2.5, _ALLOYS)
        is_added = random.random(_ALLOYS) < share
        amounts[symbol] = np.repeat(np.where(is_added, content, 0), _ANNEALS).round(2)
    al, zn, ca, mn, zr = (amounts[symbol] for symbol in ("Al", "Zn", "Ca", "Mn", "Zr"))
    kelvin, hours = random.choice(np.arange(473, 754, 20), count), random.choice([0.25, 0.5, 1, 1.5, 2, 4, 8], count)
    rare_earths = sum(amounts[symbol] for symbol in ("Y", "Ce", "Gd", "Sc", "Nd"))
    weakening = (1 - np.exp(-3 * ca - 1.5 * rare_earths)) * (1 - 0.4 * np.exp(-zn))
    texture = np.clip(11 * np.exp(0.03 * al - 1.2 * weakening - 0.08 * np.log(hours) + noise(0.25)), 2, 18.4)
    size = np.clip(16 * np.exp((kelvin - 613) / 220 - 0.3 * mn - zr + noise(0.25)) * hours**0.15, 5, 63)
    step = 1 / (1 + np.exp((texture - TEXTURE_STEP_MRD) / 1.2))
    erichsen = 3.9 + 4 * step - 0.8 * np.log(size / 16) + 0.4 * np.log(hours) + 0.6 * ca - 0.12 * al + noise(0.35)
    strength = 45 + 220 / np.sqrt(size) + 3 * texture + 14 * np.sqrt(al + zn + rare_earths) + noise(6)
    results = [kelvin, hours, size.round(1), texture.round(1), erichsen.clip(1.7, 10.7).round(1), strength.round()]
    return pd.DataFrame(
        {"sample": [f"simulated-{number + 1:03}" for number in range(count)], "Mg (wt%)": "Bal."}
        | {f"{symbol} (wt%)": values for symbol, values in amounts.items()}
        | dict(zip(_OTHER_COLUMNS, results, strict=True))
    )


def write_template(path: Path) -> None:
    """Write an empty sheet with the formability paper's columns."""
    if path.suffix.lower() != ".csv":
        raise GrainKGError(f"{path}: the template's name must end in .csv. Excel opens that")
    if path.exists():
        raise GrainKGError(f"{path} exists already. Give the template a new name")
    elements = [f"{symbol} (wt%)" for symbol in ("Mg", *_ELEMENTS)]
    write_table(path, pd.DataFrame(columns=["sample", "source", *elements, *_OTHER_COLUMNS]))
