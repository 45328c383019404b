"""Oxford's Channel 5 pair: a .cpr header in INI text and a .crc of binary records. Radians, crystal frame x ∥ a*."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import LATTICE_CONSTANTS, Phase, stated_phase, unstated_phase
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.ebsd.map import Map, map_from_points, map_on_grid
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common import oxford, raster
from grainkg_kg.formats.common.text import decoded, number_in
from grainkg_kg.formats.discovery.folders import channel_pair

_Section = defaultdict[str, str]

_HEADER_BYTES = 1 << 22
_FLOATS = {1: "x", 2: "y", 3: "phi1", 4: "Phi", 5: "phi2", 6: "mad_deg"}
_WIDTHS = dict.fromkeys((*_FLOATS, 12), 4) | dict.fromkeys((7, 8, 10, 11), 1)
_CONTRAST = 7


def read(path: Path, fallback: Phase | None) -> Map:
    cpr, crc = channel_pair(path)
    sections = _sections(cpr)
    if "fields" not in sections or "job" not in sections:
        raise GrainKGError(f"{cpr.name} is not a Channel 5 project: it has no [Job] and [Fields]")
    job, size = sections["job"], crc.stat().st_size
    cells = [number_in(job["xcells"]), number_in(job["ycells"])]
    claimed = cells[0] * cells[1] or number_in(job["noofpoints"])
    check_size(claimed)
    record = _record(sections["fields"], size / claimed if claimed else 0)
    count = size // record.itemsize
    if not count:
        raise GrainKGError(f"{crc.name} is empty")
    check_size(count)
    if claimed and size > claimed * record.itemsize:
        raise GrainKGError(
            f"{crc.name} is longer than the {claimed:,.0f} points of {record.itemsize} bytes that {cpr.name} describes"
        )

    phases = _phases(sections, fallback)
    points, names = np.fromfile(crc, record, count), record.names or ()
    euler = np.stack([points[name] for name in ("phi1", "Phi", "phi2")], -1)
    number, euler = oxford.convert(phases, points["phase"], euler)
    quality: dict[str, Array] = {name: points[name] for name in ("mad_deg", "contrast") if name in names}
    surface = sections.get("acquisitionsurface", defaultdict(str))
    frame = oxford.file_frame([math.radians(number_in(surface[f"euler{angle}"])) for angle in "123"])
    if "x" in names and "y" in names:
        raster.note_missing(path, count, claimed)
        return map_from_points([points["x"], points["y"]], phases, number, euler, quality, frame)
    grid = raster.stated_grid(cells, [number_in(job[f"griddist{axis}"] or job["griddist"]) for axis in "xy"])
    return raster.laid_out(path, map_on_grid(None, phases, number, euler, quality, frame), grid)


def _sections(cpr: Path) -> dict[str, _Section]:
    """Not `configparser`, which refuses the repeated keys and the notes of several lines that real files have."""
    with cpr.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    if not head.strip():
        raise GrainKGError(f"{cpr.name} is empty")
    sections: dict[str, _Section] = {}
    section: _Section = defaultdict(str)
    for line in map(decoded, head.splitlines()):
        if heading := re.match(r"\s*\[([\w ]+)\]", line):
            section = sections.setdefault(heading[1].replace(" ", "").lower(), defaultdict(str))
        else:
            key, _, value = line.partition("=")
            section.setdefault(key.strip().lower(), value.strip().strip('"'))
    return sections


def _record(fields: _Section, bytes_per_point: float) -> np.dtype[np.void]:
    """A phase byte, then the listed fields. The file's length gives the width of one field that is not known."""
    listed = {int(key[5:]): value for key, value in fields.items() if re.fullmatch(r"field[0-9]{1,4}", key)}
    count = number_in(fields["count"]) or len(listed)
    codes = [int(np.clip(number_in(listed[place]), 0, 1e6)) for place in sorted(listed) if place <= count]
    if not {3, 4, 5} <= set(codes) or len(set(codes)) < max(len(codes), count):
        raise GrainKGError("its [Fields] do not list three Euler angles and each other field once")
    widths = {code: 4 if code > 100 else _WIDTHS.get(code, 0) for code in codes}  # over 100: X-ray counts
    if unknown := [code for code in codes if not widths[code]]:
        spare = bytes_per_point - 1 - sum(widths.values())
        if len(unknown) > 1 or spare not in (1, 2, 4, 8):
            raise GrainKGError(f"its [Fields] list the field {unknown[0]}, whose size is not known")
        widths[unknown[0]] = int(spare)
    known = {code: (name, "<f4") for code, name in _FLOATS.items()} | {_CONTRAST: ("contrast", "u1")}
    return np.dtype([("phase", "u1"), *(known.get(code, (f"field{code}", f"V{widths[code]}")) for code in codes)])


def _phases(sections: dict[str, _Section], fallback: Phase | None) -> dict[int, Phase]:
    phases = {
        int(name[5:]): stated_phase(
            own["structurename"],
            oxford.laue_class(own["lauegroup"]),
            tuple(number_in(own[key]) for key in LATTICE_CONSTANTS),
            fallback,
            number_in(own["spacegroup"]),
        )
        for name, own in sections.items()
        if re.fullmatch(r"phase[1-9][0-9]{0,2}", name)
    }
    return phases or {1: unstated_phase(fallback)}
