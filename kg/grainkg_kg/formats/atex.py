"""ATEX's tables of grains and of neighbours: degrees, areas in µm², and boundary lengths in pixels."""

import re
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.grain_tables import LARGEST, SMALLEST, data_rows, numbers_of
from grainkg_kg.formats.tables.cells import read_cells
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.formats.tables.numbers import with_decimal_points
from grainkg_kg.grains.microstructure import Columns
from grainkg_kg.notices import notify

_GRAINS = {"id": "grain", "surface": "area", "phi1": "phi1", "phi": "phi", "phi2": "phi2", "xg": "x", "yg": "y"}
_NEIGHBOURS = {"idgrain": "grain_a", "idneighbor": "grain_b", "boundlength": "length"}


def read_grains(path: Path) -> tuple[Columns, Columns]:
    """The grains, and the pairs that their last column lists."""
    grains, words = _read(path, _GRAINS)
    if "phase" in words:
        grains["phase"] = words["phase"]
    # The first entry of a list is not a neighbour. Excel turns short lists into dates, which NbNbg gives away.
    lists = [re.findall(r"[0-9]{1,9}", cell)[1:] for cell in words.get("voisins", [])]
    counts = words.get("nbnbg", [""] * len(lists))
    pairs = [
        (grain, float(other))
        for grain, others, count in zip(grains["grain"], lists, counts, strict=False)
        if count in ("", str(len(others)))
        for other in others
    ]
    a, b = np.array(pairs, float).reshape(-1, 2).T
    return grains, {"grain_a": a, "grain_b": b}


def read_boundaries(path: Path) -> Columns:
    return _read(path, _NEIGHBOURS)[0]


def belong_together(grains: Columns, listed: Columns, boundaries: Columns) -> bool:
    own, other = (set(zip(pairs["grain_a"], pairs["grain_b"], strict=True)) for pairs in (listed, boundaries))
    return len(own & other) >= 0.8 * len(own) and bool(np.isin(boundaries["grain_a"], grains["grain"]).all())


def in_micrometres(path: Path, grains: Columns, boundaries: Columns) -> Columns:
    """The tables do not state the step, but every area is a whole number of pixels."""
    # Some neighbours have a length of 0 pixels. A tenth of a pixel keeps them neighbours, with next to no weight.
    boundaries = boundaries | {"length": np.where(boundaries["length"] == 0, 0.1, boundaries["length"])}
    order = np.argsort(grains["grain"])
    place = order[np.searchsorted(grains["grain"], boundaries["grain_a"], sorter=order).clip(0, len(order) - 1)]
    outline = np.bincount(place, boundaries["length"], len(order))
    known = (np.minimum(outline, grains["area"]) > SMALLEST) & (outline + grains["area"] < LARGEST)
    if not known.any():
        return boundaries
    # A round grain drawn in pixels has an outline of four diameters.
    rough = float(np.median(4 * np.sqrt(4 * grains["area"][known] / np.pi) / outline[known]))
    if (step := _step(np.unique(grains["area"][known])[:50], rough)) is None:
        notify(path, f"its areas do not reveal the step, so boundary lengths assume about {rough:.2g} µm")
    return boundaries | {"length": boundaries["length"] * (step or rough)}


def _step(areas: Array, rough: float) -> float | None:
    fewest = max(int(min(areas[0] / (2 * rough) ** 2, 1e9)), 1)
    for pixels in range(fewest, min(16 * fewest + 16, fewest + 2000)):
        counts = areas / (areas[0] / pixels)
        if np.abs(counts - np.rint(counts)).max() < 0.02:
            return float(f"{np.sqrt(areas[0] / pixels):.5g}")
    return None


def _read(path: Path, wanted: dict[str, str]) -> tuple[Columns, Columns]:
    """The wanted columns as numbers, and the others as text."""
    key = next(iter(wanted))
    cells = data_rows(read_cells(path, lambda heading: parse_heading(heading).quantity.replace("_", "") == key))
    headings = {parse_heading(heading).quantity.replace("_", ""): heading for heading in reversed(cells.columns)}
    if missing := [name for name in wanted if name not in headings]:
        raise GrainKGError(f"it has no column {missing[0]}")
    cells = with_decimal_points(cells, [headings[name] for name in wanted])
    numbers = {ours: numbers_of(cells[headings[theirs]]) for theirs, ours in wanted.items()}
    return numbers, {name: cells[heading].to_numpy() for name, heading in headings.items() if name not in wanted}
