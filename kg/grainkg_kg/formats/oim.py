"""OIM's grain file of type 2 and its reconstructed boundaries. Comments describe the columns, which users choose."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.grain_tables import BOUNDARIES, GRAINS, Layout
from grainkg_kg.formats.tables.cells import read_text
from grainkg_kg.formats.tables.columns import parse_extra_columns
from grainkg_kg.grains.microstructure import Columns
from grainkg_kg.notices import notify

# Excel takes "Column 12:" for a time, and saves it as "Column 12:00".
_COLUMN = re.compile(r"#\s*column\s+([0-9]{1,3})([\s\d+-]*):(?:00(?::00)?\b)?([^#]*)")
_PHASE = re.compile(r"#\s*([0-9]{1,3})\s+-\s+(\S.*)")
_EULER = ("phi1", "phi", "phi2")
_NEIGHBOURS = "grains neighboring"
_GRAIN_COLUMNS = {
    r"identifying grain": ("grain",),
    r"^average orientation \(": _EULER,
    r"^average position": ("x", "y"),
    r"identifying the phase": ("phase",),
    r"^edge grain": ("on_edge",),
    r"^area of grain": ("area",),
    r"^diameter of grain": ("diameter",),
}
_BOUNDARY_COLUMNS = {
    r"^right hand average orientation": _EULER,
    r"^length": ("length",),
    r"^ids of right hand": ("grain_a", "grain_b"),
}


class _File(NamedTuple):
    comments: list[str]
    described: dict[str, range]  # the columns of each description, from 0
    rows: dict[int, list[str]]  # by line number


def read_grains(path: Path) -> tuple[Columns, Columns]:
    """Read the grains, and the pairs that they list if the file has the column of neighbours."""
    file = _parse_file(path)
    grains = _read_columns(file, _GRAIN_COLUMNS, ("grain", "phi1"))
    if "area" not in grains and "diameter" not in grains:
        raise GrainKGError("it has no column with the grains' area or diameter. Export it again with one")
    if "phase" in grains:
        names = {float(match[1]): match[2] for line in file.comments if (match := _PHASE.match(line))}
        lone = next(iter(names.values())) if len(names) == 1 else ""  # a lone phase is 0 or 1
        grains["phase"] = np.array([lone or names.get(n, f"{n:.0f}") for n in grains["phase"]], object)
    pairs = []
    if lists := [places for description, places in file.described.items() if _NEIGHBOURS in description]:
        start = lists[0].start
        for grain, (line, row) in zip(grains["grain"], file.rows.items(), strict=True):
            count = _number(row, start, line)
            pairs += [(grain, _number(row, start + 1 + i, line)) for i in range(int(np.clip(count, 0, len(row))))]
    a, b = np.array(pairs, float).reshape(-1, 2).T
    grains |= _extra_columns(path, file, GRAINS, [*_GRAIN_COLUMNS, _NEIGHBOURS])
    return grains, {"grain_a": a, "grain_b": b}


def read_boundaries(path: Path) -> Columns:
    """Read the segments of boundary, with lengths in µm."""
    file = _parse_file(path)
    boundaries = _read_columns(file, _BOUNDARY_COLUMNS, ("grain_a",))
    return boundaries | _extra_columns(path, file, BOUNDARIES, [*_BOUNDARY_COLUMNS, "^left hand average orientation"])


def belong_together(grains: Columns, pairs: Columns, boundaries: Columns) -> bool:
    """Tell whether the segments repeat the orientations of these grains. Either side's may come first."""
    tilt = dict(zip(grains["grain"], grains["phi"], strict=True))
    sides = np.array([[tilt.get(grain, np.nan) for grain in boundaries[side]] for side in ("grain_a", "grain_b")])
    known = np.isfinite(sides).all(0)
    agree = (np.abs(sides - boundaries["phi"]) < 1).any(0) if "phi" in boundaries else known
    return bool(known.any() and agree[known].mean() > 0.5)


def as_pairs(boundaries: Columns) -> Columns:
    """Put the lower grain of each segment first, and drop those that are shorter than the printed digits."""
    a, b = boundaries["grain_a"], boundaries["grain_b"]
    pairs = {name: values for name, values in boundaries.items() if name not in _EULER}
    pairs |= {"grain_a": np.minimum(a, b), "grain_b": np.maximum(a, b)}
    if "length" not in pairs:
        return pairs
    return {name: values[pairs["length"] != 0] for name, values in pairs.items()}


def _parse_file(path: Path) -> _File:
    file = _File([], {}, {})
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line = raw.strip().strip('"\x1a;,').strip()
        if line.startswith("#"):
            file.comments.append(line)
            for first, rest, description in _COLUMN.findall(line.lower()):
                last = re.search(r"-\s*([0-9]{1,3})", rest)
                file.described.setdefault(
                    " ".join(description.split()), range(int(first) - 1, int(last[1] if last else first))
                )
        elif line and (file.described or re.match(r"[-+]?\d+\s+[-+]?\d", line)):
            # Weights in brackets may follow the neighbours. With no spaces, commas part the cells.
            line = re.sub(r"\([^()]*\)", " ", line)
            file.rows[number] = re.split(r"[\s;]+" if re.search(r"[\s;]", line) else ",", line.strip())
    if not file.rows:
        raise GrainKGError("it has a header but no rows")
    return file


def _read_columns(file: _File, wanted: dict[str, tuple[str, ...]], required: tuple[str, ...]) -> Columns:
    columns: Columns = {}
    for pattern, names in wanted.items():
        description = next((description for description in file.described if re.search(pattern, description)), None)
        if description is None:
            if names[0] in required:
                raise GrainKGError(f"its comments describe no column for {names[0]}")
            continue
        if names == _EULER and not re.search("radian|degree", description):
            raise GrainKGError("its comments do not say whether the angles are in degrees or radians")
        for place, name in enumerate(names, file.described[description].start):
            values = np.array([_number(row, place, line) for line, row in file.rows.items()])
            columns[name] = np.degrees(values) if "radian" in description else values
    return columns


def _extra_columns(path: Path, file: _File, layout: Layout, known: list[str]) -> Columns:
    """Read the columns whose description matches none of the `known` patterns. Those that share one are numbered."""
    headings = {}
    for description, places in file.described.items():
        if not any(re.search(pattern, description) for pattern in known):
            heading = description.replace("(in ", "(")
            for number, place in enumerate(places, 1):
                headings[place] = f"{heading} {number}" if len(places) > 1 else heading
    width = min(map(len, file.rows.values()))  # so that one long row cannot make the whole table wide
    if missing := [heading for place, heading in headings.items() if not 0 <= place < width]:
        notify(path, f"these columns are left out, since some lines lack them: {listed(missing)}")
    cells = {
        heading: [row[place].replace(",", ".") for row in file.rows.values()]
        for place, heading in headings.items()
        if 0 <= place < width
    }
    return parse_extra_columns(path, pd.DataFrame(cells, list(file.rows), dtype="str"), layout.is_taken, ".")


def _number(row: list[str], place: int, line: int) -> float:
    if not 0 <= place < len(row):
        raise GrainKGError(f"line {line} has no column {place + 1}: it is cut short")
    if not re.fullmatch(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?", row[place][:40]):
        raise GrainKGError(f"line {line}, column {place + 1}: {row[place][:40]!r} is not a number")
    return float(row[place][:40].replace(",", "."))
