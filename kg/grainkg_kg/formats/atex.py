"""ATEX's tables of grains and of neighbours: degrees, areas in µm², and boundary lengths in pixels."""

import re
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.grain_tables import BOUNDARIES, GRAINS, LARGEST, SMALLEST, Layout
from grainkg_kg.formats.tables.cells import read_cells
from grainkg_kg.formats.tables.columns import data_rows, parse_extra_columns, parse_numbers
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.formats.tables.numbers import decimal_marks_in, with_decimal_points
from grainkg_kg.grains.microstructure import Columns
from grainkg_kg.notices import notify

_GRAIN_COLUMNS = {"id": "grain", "surface": "area", "phi1": "phi1", "phi": "phi", "phi2": "phi2", "xg": "x", "yg": "y"}
_NEIGHBOUR_COLUMNS = {"idgrain": "grain_a", "idneighbor": "grain_b", "boundlength": "length"}


def read_grains(path: Path) -> tuple[Columns, Columns]:
    """Read the grains, and the pairs that their last column lists."""
    grains, texts = _read(path, GRAINS, _GRAIN_COLUMNS, ("phase", "voisins", "nbnbg"))
    if "phase" in texts:
        grains["phase"] = texts["phase"]
    # The first entry of a list is not a neighbour. Excel turns short lists into dates, which NbNbg gives away.
    lists = [re.findall(r"[0-9]{1,9}", cell)[1:] for cell in texts.get("voisins", [])]
    counts = texts.get("nbnbg", [""] * len(lists))
    pairs = [
        (grain, float(neighbour))
        for grain, others, count in zip(grains["grain"], lists, counts, strict=False)
        if count in ("", str(len(others)))
        for neighbour in others
    ]
    a, b = np.array(pairs, float).reshape(-1, 2).T
    return grains, {"grain_a": a, "grain_b": b}


def read_boundaries(path: Path) -> Columns:
    """Read the table of neighbours, with lengths in pixels."""
    # BoundLengthTOT belongs to a grain and not to a pair, and becomes its perimeter.
    return _read(path, BOUNDARIES, _NEIGHBOUR_COLUMNS, ("boundlengthtot",))[0]


def belong_together(grains: Columns, listed: Columns, boundaries: Columns) -> bool:
    """Tell whether the boundaries are those of these grains, whose file lists the pairs `listed`."""
    in_lists, in_table = (set(zip(pairs["grain_a"], pairs["grain_b"], strict=True)) for pairs in (listed, boundaries))
    return len(in_lists & in_table) >= 0.8 * len(in_lists) and bool(
        np.isin(boundaries["grain_a"], grains["grain"]).all()
    )


def in_micrometres(path: Path, grains: Columns, boundaries: Columns) -> Columns:
    """Convert the lengths from pixels. The tables state no step, but every area is a whole number of pixels."""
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
    if (step := _find_step(np.unique(grains["area"][known])[:50], rough)) is None:
        notify(path, f"its areas do not reveal the step, so boundary lengths assume about {rough:.2g} µm")
    return boundaries | {"length": boundaries["length"] * (step or rough)}


def _find_step(areas: Array, rough: float) -> float | None:
    fewest = max(int(min(areas[0] / (2 * rough) ** 2, 1e9)), 1)
    for pixels in range(fewest, min(16 * fewest + 16, fewest + 2000)):
        counts = areas / (areas[0] / pixels)
        if np.abs(counts - np.rint(counts)).max() < 0.02:
            return float(f"{np.sqrt(areas[0] / pixels):.5g}")
    return None


def _read(path: Path, layout: Layout, numeric: dict[str, str], textual: tuple[str, ...]) -> tuple[Columns, Columns]:
    """Read the `numeric` columns, by our names, with the extra ones. The `textual` ones are returned apart."""
    key = next(iter(numeric))
    cells = data_rows(read_cells(path, lambda heading: parse_heading(heading).quantity.replace("_", "") == key))
    headings = {parse_heading(heading).quantity.replace("_", ""): heading for heading in reversed(cells.columns)}
    if missing := [name for name in numeric if name not in headings]:
        raise GrainKGError(f"it has no column {missing[0]}")
    of_numbers = {ours: headings[theirs] for theirs, ours in numeric.items()}
    of_texts = {name: headings[name] for name in textual if name in headings}
    marks = decimal_marks_in(cells, of_numbers.values())
    cells = with_decimal_points(cells, of_numbers.values())
    columns = {name: parse_numbers(cells[heading]) for name, heading in of_numbers.items()}
    others = cells.drop(columns=[*of_numbers.values(), *of_texts.values()])
    columns |= parse_extra_columns(path, others, layout.is_taken, marks)
    return columns, {name: cells[heading].to_numpy() for name, heading in of_texts.items()}
