"""OIM's grain file of type 2 and its reconstructed boundaries. Comments describe the columns, which users choose."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.cells import read_text
from grainkg_kg.grains.microstructure import Columns

# Excel takes "Column 12:" for a time, and saves it as "Column 12:00".
_COLUMN = re.compile(r"#\s*column\s+([0-9]{1,3})[\s\d+-]*:(?:00(?::00)?\b)?([^#]*)")
_PHASE = re.compile(r"#\s*([0-9]{1,3})\s+-\s+(\S.*)")
_EULER = ("phi1", "phi", "phi2")
_GRAINS = {
    r"identifying grain": ("grain",),
    r"^average orientation \(": _EULER,
    r"^average position": ("x", "y"),
    r"identifying the phase": ("phase",),
    r"^edge grain": ("on_edge",),
    r"^area of grain": ("area",),
    r"^diameter of grain": ("diameter",),
}
_BOUNDARIES = {
    r"^right hand average orientation": _EULER,
    r"^length": ("length",),
    r"^ids of right hand": ("grain_a", "grain_b"),
}


class _File(NamedTuple):
    comments: list[str]
    described: dict[str, int]  # each description's first column, from 0
    rows: dict[int, list[str]]  # by line number


def read_grains(path: Path) -> tuple[Columns, Columns]:
    """The grains, and the pairs that they list if the file has the column of neighbours."""
    file = _split(path)
    grains = _columns(file, _GRAINS, ("grain", "phi1"))
    if "area" not in grains and "diameter" not in grains:
        raise GrainKGError("it has no column with the grains' area or diameter. Export it again with one")
    if "phase" in grains:
        names = {float(match[1]): match[2] for line in file.comments if (match := _PHASE.match(line))}
        lone = next(iter(names.values())) if len(names) == 1 else ""  # a lone phase is 0 or 1
        grains["phase"] = np.array([lone or names.get(own, f"{own:.0f}") for own in grains["phase"]], object)
    pairs = []
    if (start := next((at for words, at in file.described.items() if "grains neighboring" in words), None)) is not None:
        for grain, (line, row) in zip(grains["grain"], file.rows.items(), strict=True):
            count = _number(row, start, line)
            pairs += [(grain, _number(row, start + 1 + i, line)) for i in range(int(np.clip(count, 0, len(row))))]
    a, b = np.array(pairs, float).reshape(-1, 2).T
    return grains, {"grain_a": a, "grain_b": b}


def read_boundaries(path: Path) -> Columns:
    return _columns(_split(path), _BOUNDARIES, ("grain_a",))


def belong_together(grains: Columns, listed: Columns, boundaries: Columns) -> bool:
    """Each segment repeats the orientation of one of its grains; not every version puts the right-hand one first."""
    tilt = dict(zip(grains["grain"], grains["phi"], strict=True))
    sides = np.array([[tilt.get(grain, np.nan) for grain in boundaries[side]] for side in ("grain_a", "grain_b")])
    known = np.isfinite(sides).all(0)
    agree = (np.abs(sides - boundaries["phi"]) < 1).any(0) if "phi" in boundaries else known
    return bool(known.any() and agree[known].mean() > 0.5)


def as_pairs(boundaries: Columns) -> Columns:
    """Each segment is listed once, from either side; one that is shorter than the printed digits has no length."""
    a, b = boundaries["grain_a"], boundaries["grain_b"]
    pairs = {"grain_a": np.minimum(a, b), "grain_b": np.maximum(a, b)}
    if "length" not in boundaries:
        return pairs
    return {name: own[boundaries["length"] != 0] for name, own in (pairs | {"length": boundaries["length"]}).items()}


def _split(path: Path) -> _File:
    file = _File([], {}, {})
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line = raw.strip().strip('"\x1a;,').strip()
        if line.startswith("#"):
            file.comments.append(line)
            for first, words in _COLUMN.findall(line.lower()):
                file.described.setdefault(" ".join(words.split()), int(first) - 1)
        elif line and (file.described or re.match(r"[-+]?\d+\s+[-+]?\d", line)):
            # Weights in brackets may follow the neighbours. With no spaces, commas part the cells.
            line = re.sub(r"\([^()]*\)", " ", line)
            file.rows[number] = re.split(r"[\s;]+" if re.search(r"[\s;]", line) else ",", line.strip())
    if not file.rows:
        raise GrainKGError("it has a header but no rows")
    return file


def _columns(file: _File, wanted: dict[str, tuple[str, ...]], required: tuple[str, ...]) -> Columns:
    columns: Columns = {}
    for pattern, names in wanted.items():
        words = next((words for words in file.described if re.search(pattern, words)), None)
        if words is None:
            if names[0] in required:
                raise GrainKGError(f"its comments describe no column for {names[0]}")
            continue
        if names == _EULER and not re.search("radian|degree", words):
            raise GrainKGError("its comments do not say whether the angles are in degrees or radians")
        for place, name in enumerate(names, file.described[words]):
            values = np.array([_number(row, place, line) for line, row in file.rows.items()])
            columns[name] = np.degrees(values) if "radian" in words else values
    return columns


def _number(row: list[str], place: int, line: int) -> float:
    if not 0 <= place < len(row):
        raise GrainKGError(f"line {line} has no column {place + 1}: it is cut short")
    if not re.fullmatch(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?", row[place][:40]):
        raise GrainKGError(f"line {line}, column {place + 1}: {row[place][:40]!r} is not a number")
    return float(row[place][:40].replace(",", "."))
