"""Oxford's Channel 5 pair: a .cpr header in INI text and a .crc of binary records. Radians, crystal frame x ∥ a*."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import LATTICE_CONSTANTS, Phase, require_user_phase, stated_phase
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.ebsd.map import Map, map_from_points, map_on_grid
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common import oxford, raster
from grainkg_kg.formats.common.text import decode_header, first_number
from grainkg_kg.formats.folders import channel_pair
from grainkg_kg.notices import notify

_Section = defaultdict[str, str]

_HEADER_BYTES = 1 << 22
_EULER = ("phi1", "Phi", "phi2")
# The fields by their codes. Those over 100 are X-ray counts.
_FLOATS = {1: "x", 2: "y", 3: "phi1", 4: "Phi", 5: "phi2", 6: "mad_deg", 12: "field_12"}
_BYTES = {7: "contrast", 8: "band_slope", 10: "bands", 11: "error"}


def read(path: Path, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    cpr, crc = channel_pair(path)
    sections = _sections(cpr)
    if "fields" not in sections or "job" not in sections:
        raise GrainKGError(f"{cpr.name} is not a Channel 5 project: it has no [Job] and [Fields]")
    job, size = sections["job"], crc.stat().st_size
    cells = [first_number(job["xcells"]), first_number(job["ycells"])]
    claimed = cells[0] * cells[1] or first_number(job["noofpoints"])
    check_size(claimed)
    record = _record_type(sections["fields"], size / claimed if claimed else 0)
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
    euler = np.stack([points[name] for name in _EULER], -1)
    number, euler = oxford.convert(phases, points["phase"], euler)
    properties: dict[str, Array] = {name: points[name] for name in ("mad_deg", "contrast") if name in names}
    for name in names:
        if record[name].kind == "V":
            notify(path, f"its {name} is of an unknown type, and is left out")
        elif name not in ("phase", "x", "y", *_EULER):
            properties[name] = points[name]
    surface = sections.get("acquisitionsurface", defaultdict(str))
    frame = oxford.file_frame([math.radians(first_number(surface[f"euler{angle}"])) for angle in "123"])
    if "x" in names and "y" in names:
        raster.note_missing(path, count, claimed)
        return map_from_points([points["x"], points["y"]], phases, number, euler, properties, frame)
    grid = raster.stated_grid(cells, [first_number(job[f"griddist{axis}"] or job["griddist"]) for axis in "xy"])
    return raster.lay_out(path, map_on_grid(None, phases, number, euler, properties, frame), grid)


def _sections(cpr: Path) -> dict[str, _Section]:
    """Parse the INI text. `configparser` refuses the repeated keys and notes of several lines that real files have."""
    with cpr.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    if not head.strip():
        raise GrainKGError(f"{cpr.name} is empty")
    sections: dict[str, _Section] = {}
    section: _Section = defaultdict(str)
    for line in map(decode_header, head.splitlines()):
        if heading := re.match(r"\s*\[([\w ]+)\]", line):
            section = sections.setdefault(heading[1].replace(" ", "").lower(), defaultdict(str))
        else:
            key, _, value = line.partition("=")
            section.setdefault(key.strip().lower(), value.strip().strip('"'))
    return sections


def _record_type(fields: _Section, bytes_per_point: float) -> np.dtype[np.void]:
    """Describe a point: a phase byte, then the listed fields. The file's size gives one unknown field's width."""
    listed = {int(key[5:]): value for key, value in fields.items() if re.fullmatch(r"field[0-9]{1,4}", key)}
    count = first_number(fields["count"]) or len(listed)
    codes = [int(np.clip(first_number(listed[place]), 0, 1e6)) for place in sorted(listed) if place <= count]
    if not {3, 4, 5} <= set(codes) or len(set(codes)) < max(len(codes), count):
        raise GrainKGError("its [Fields] do not list three Euler angles and each other field once")
    known = {code: (f"field_{code}", "<f4") for code in codes if code > 100}
    known |= {code: (name, "<f4") for code, name in _FLOATS.items()}
    known |= {code: (name, "u1") for code, name in _BYTES.items()}
    if unknown := [code for code in codes if code not in known]:
        spare = bytes_per_point - 1 - sum(np.dtype(known[code][1]).itemsize for code in codes if code in known)
        if len(unknown) > 1 or spare not in (1, 2, 4, 8):
            raise GrainKGError(f"its [Fields] list the field {unknown[0]}, whose size is not known")
        known[unknown[0]] = f"field_{unknown[0]}", f"V{int(spare)}"
    return np.dtype([("phase", "u1"), *(known[code] for code in codes)])


def _phases(sections: dict[str, _Section], fallback: Phase | None) -> dict[int, Phase]:
    phases = {
        int(name[5:]): stated_phase(
            section["structurename"],
            oxford.laue_class(section["lauegroup"]),
            tuple(first_number(section[key]) for key in LATTICE_CONSTANTS),
            fallback,
            first_number(section["spacegroup"]),
        )
        for name, section in sections.items()
        if re.fullmatch(r"phase[1-9][0-9]{0,2}", name)
    }
    return phases or {1: require_user_phase(fallback)}
