"""EDAX's .ang, which EMsoft and ASTAR write too: unnamed columns, radians, crystal frame x ∥ a."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grainkg_kg.crystal.phase import Phase, stated_phase
from grainkg_kg.ebsd.frame import EDAX
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common import edax, raster, text
from grainkg_kg.formats.common.written import MASKED_CONFIDENCE, as_written, written_frame

_ROW = re.compile(r"[-+]?[.,]?\d(?:\S*[^\s,;])?[\s,;]+[-+.\d]")
_KEYWORD = re.compile(
    r"#\s*(phase|materialname|symmetry|latticeconstants|hklfamilies|ncols_odd|nrows)\b:?\s*(.*)", re.IGNORECASE
)


def read(path: Path, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    header = text.read_header(path, lambda line, _: bool(_ROW.match(line)))
    if header.width < 8:
        cause = f"its rows have {header.width} columns, not 8 or more" if header.width else "it has no rows of numbers"
        raise GrainKGError(f"it is not an .ang map: {cause}")
    entries = [(match[1].lower(), match[2].strip()) for line in header.lines if (match := _KEYWORD.match(line))]
    claimed = {key: text.first_number(value) for key, value in entries if key in ("ncols_odd", "nrows")}
    width, height = claimed.get("ncols_odd", 0), claimed.get("nrows", 0)
    check_size(width * height)
    phases = _phases(entries, fallback)
    from_astar = any("ACOM" in line for line in header.lines[:3])
    places = edax.further_columns(header.width, () if from_astar else _headings(header))
    columns = text.read_columns(path, header, [*range(8), *places.values()])
    further = dict(zip(places, columns[8:], strict=True))
    if further and np.any(columns[7] % 1):  # some versions of OIM write the fit before the phase
        further = {"fit_deg": columns[7], **{f"column_{n}": values for n, values in enumerate(columns[9:], 10)}}
        columns[7] = columns[8]
    if from_astar:  # which gives positions in nm
        columns[3] /= 1000
        columns[4] /= 1000
    properties = {"confidence": columns[6], "contrast": columns[5], **further}
    written = written_frame(header.lines, EDAX)
    ebsd = edax.assemble(phases, [*columns[:5], columns[7]], properties, written or EDAX)
    # A header of another width describes some other grid, and says nothing of what is missing.
    if ebsd.grid and ebsd.grid.shape[2] == width:
        mean_width = width - 0.5 if ebsd.grid.hexagonal else width
        raster.note_missing(path, ebsd.points, mean_width * height // 1)
    return as_written(ebsd, ebsd.properties["confidence"] == MASKED_CONFIDENCE) if written else ebsd


def _headings(header: text.Header) -> Sequence[str]:
    """Return the headings after the first eight. Only recent versions of OIM list them."""
    for line in header.lines:
        key, _, names = line.partition(":")
        if "COLUMN_HEADERS" in key.upper() and names.count(",") + 1 == header.width:
            return [name.strip() for name in names.split(",")[8:]]
    return edax.USUAL_HEADINGS


def _phases(entries: list[tuple[str, str]], fallback: Phase | None) -> dict[int, Phase]:
    """Read the header's phases. Blocks may lack their number, so a keyword that comes again starts a new one."""
    blocks: list[dict[str, str]] = [{}]
    for key, value in entries:
        if key == "hklfamilies":
            blocks[-1][key] = f"{blocks[-1].get(key, '')}\n{value}"
            continue
        if key in ("ncols_odd", "nrows") or (key == "phase" and not re.fullmatch(r"[0-9]{1,6}", value)):
            continue
        if key in blocks[-1] or (key == "phase" and blocks[-1]):
            blocks.append({})
        blocks[-1][key] = value
    phases = {
        int(block.get("phase", position)): stated_phase(
            block.get("materialname", ""),
            edax.laue_class(block.get("symmetry", "")),
            tuple(text.find_numbers(block.get("latticeconstants", ""))) or None,
            fallback,
            centring=edax.centring([text.find_numbers(line) for line in block.get("hklfamilies", "").splitlines()]),
        )
        for position, block in enumerate(blocks, 1)
    }
    if len(phases) < len(blocks):
        raise GrainKGError("two phases in its header have the same number")
    return phases
