"""EDAX's binary .osc: the columns of an .ang as single-precision rows. Its layout is not published."""

import re
import struct
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, require_user_phase, stated_phase
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common import edax, raster

_PHASES, _POINTS = (b"\xb9\x0b\xef\xff" + struct.pack("<I", section) for section in (1, 2))
_HEADER_BYTES = 1 << 24
_COUNT_AT = 24
_NAME_BYTES = 256
_WIDTHS = range(8, 65)


def read(path: Path, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    with path.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    if (marker := head.find(_POINTS, _COUNT_AT + 4)) < 0:
        raise GrainKGError("it is not an .osc map: the mark that starts the points is missing")
    (claimed,) = struct.unpack_from("<I", head, _COUNT_AT)
    check_size(claimed)
    phases = _phases(head[:marker].partition(_PHASES)[2], fallback)
    start = marker + len(_POINTS)
    skipped, width = _layout(np.fromfile(path, "<f4", 200 * _WIDTHS[-1], offset=start), claimed)
    start += 4 * skipped
    count = min(claimed, (path.stat().st_size - start) // (4 * width))
    raster.note_missing(path, count, claimed)
    rows = np.fromfile(path, "<f4", count * width, offset=start).reshape(count, width)
    places = {"confidence": 6, "contrast": 5} | edax.further_columns(width, edax.USUAL_HEADINGS)
    properties = {name: rows[:, place] for name, place in places.items()}
    return edax.assemble(phases, [*rows.T[:5], rows[:, 7]], properties)


def _layout(values: Array, points: int) -> tuple[int, int]:
    """Find how many values precede the rows, and a row's width. Versions differ, but only one choice steps along x."""

    def regular_share(layout: tuple[int, int]) -> float:
        skipped, width = layout
        x = values[skipped + 3 :: width][: min(points, 200)]
        if len(x) < 2 or not values[skipped - 2] > 1e-9:
            return 0
        return float(np.mean(np.abs(np.abs(np.diff(x)) / values[skipped - 2] - 1) < 0.01))

    # The steps in x and y come first, in some versions after the section's length.
    best = max(((skipped, width) for skipped in (2, 3) for width in _WIDTHS), key=regular_share)
    if regular_share(best) < 0.5:
        raise GrainKGError("its points are missing, or are not laid out as in any known .osc. Export it as .ang")
    return best


def _phases(section: bytes, fallback: Phase | None) -> dict[int, Phase]:
    """Find the phases. Records vary in length, so each is known by a name, a symmetry code and a likely lattice."""
    phases: list[Phase] = []
    for match in re.compile(rb"[\x01-\x3e](?=\0\0\0(.{24}))", re.DOTALL).finditer(section, _NAME_BYTES):
        lattice = tuple(float(f"{value:.7g}") for value in struct.unpack("<6f", match[1]))
        if all(0.1 < edge < 1000 for edge in lattice[:3]) and all(20 < angle < 160 for angle in lattice[3:]):
            field = section[match.start() - _NAME_BYTES : match.start()]
            name = field.partition(b"\0")[0].decode("cp1252", errors="replace")
            phases.append(stated_phase(name, edax.laue_class(str(match[0][0])), lattice, fallback))
    return dict(enumerate(phases or [require_user_phase(fallback)], 1))
