"""Oxford's Channel text file, which Bruker and MTEX write too: named columns, degrees, crystal frame x ∥ a*."""

import math
import re
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, require_user_phase, stated_phase
from grainkg_kg.ebsd.frame import OXFORD
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.ebsd.map import Map, map_from_points
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common import angles, oxford, raster, text
from grainkg_kg.formats.common.properties import name_properties
from grainkg_kg.formats.common.written import MASKED_ERROR, as_written, written_frame

_REQUIRED = ["phase", "x", "y", "euler1", "euler2", "euler3"]
_QUALITY = {"mad": "mad_deg", "bc": "contrast"}


def read(path: Path, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    header = text.read_header(path, lambda _, above: _column_names(above) is not None)
    names = _column_names(header.lines)
    if names is None:
        raise GrainKGError("it is not a Channel text file: no line names the columns Phase, X, Y, Euler1, ...")
    claimed = math.prod(_setting(header.lines, f"{axis}cells") or 1 for axis in "xyz")
    check_size(claimed)
    phases = _phases(header.lines, fallback)
    if "z" in names and header.width == len(names) - 1:  # some exports name a Z that they never write
        names.remove("z")
    if missing := [name for name in _REQUIRED if name not in names]:
        raise GrainKGError(f"it has no column {missing[0].capitalize()}")
    columns, properties = _read_columns(path, header, names)
    euler = np.stack([columns.pop(name) for name in _REQUIRED[3:]], -1)
    number, euler = oxford.convert(phases, columns.pop("phase"), angles.from_degrees(path, euler))
    slices = _setting(header.lines, "zcells")
    if "z" not in columns and slices > 1 and len(number) > claimed / slices > 0:
        step = _setting(header.lines, "zstep")
        columns["z"] = np.arange(len(number)) // (claimed / slices) * step
    surface = [math.radians(_setting(header.lines, f"acqe{angle}")) for angle in "123"]
    on_surface = any(re.match(r"euler angles refer to[^\t]*cs1", line, re.IGNORECASE) for line in header.lines)
    frame = oxford.file_frame(surface, in_specimen=not on_surface)
    written = written_frame(header.lines, OXFORD)
    positions = [columns[axis] for axis in "xyz" if axis in columns]
    ebsd = map_from_points(positions, phases, number, euler, properties, written or frame)
    raster.note_missing(path, ebsd.points, claimed)
    return (
        as_written(ebsd, ebsd.properties["error"] == MASKED_ERROR) if written and "error" in ebsd.properties else ebsd
    )


def _read_columns(path: Path, header: text.Header, names: list[str]) -> tuple[dict[str, Array], dict[str, Array]]:
    """Read the phase, position and angles by their names in the file, and apart from them the properties."""
    headings = names + [f"column {place + 1}" for place in range(len(names), header.width)]
    needed = {name: names.index(name) for name in (*_REQUIRED, "z") if name in names}
    optional = {ours: names.index(theirs) for theirs, ours in _QUALITY.items() if theirs in names}
    used = {*needed.values(), *optional.values()}
    optional |= name_properties((heading, place) for place, heading in enumerate(headings) if place not in used)
    values = text.read_columns(path, header, [*needed.values(), *optional.values()], len(headings))
    return dict(zip(needed, values, strict=False)), dict(zip(optional, values[len(needed) :], strict=True))


def _column_names(lines: list[str]) -> list[str] | None:
    last = next((line for line in reversed(lines) if line), "")
    # The names of X-ray columns have spaces in them.
    names = re.findall(r"[^\s;,][^\t]*" if "\t" in last else r"[^\s;,]+", last.lower())
    names = [name.strip(' "') for name in names]
    return names if "phase" in names and "euler1" in names else None


def _setting(lines: list[str], key: str) -> float:
    named = (line[len(key) :] for line in lines if re.match(rf"{key}\b", line, re.IGNORECASE))
    return text.first_number(next(named, ""))


def _phases(lines: list[str], fallback: Phase | None) -> dict[int, Phase]:
    start = next((i for i, line in enumerate(lines) if re.match(r"phases\b", line, re.IGNORECASE)), len(lines))
    phases = {}
    for number, line in enumerate([line for line in lines[start + 1 :] if line][:-1], 1):
        fields = line.split("\t") if "\t" in line else re.split(r"\s{2,}", line)
        edges, corners, name, code, group = [*(field.strip(' "') for field in fields), "", "", "", ""][:5]
        lattice = tuple(text.find_numbers(f"{edges} {corners}"))
        phases[number] = stated_phase(name, oxford.laue_class(code), lattice, fallback, text.first_number(group))
    return phases or {1: require_user_phase(fallback)}
