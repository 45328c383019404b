"""What a text file or a workbook holds, judged by its first lines."""

import re
from functools import lru_cache
from pathlib import Path

from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.folders import TEXT_TABLES, WORKBOOKS
from grainkg_kg.formats.tables.cells import read_cells, read_text
from grainkg_kg.formats.tables.headings import parse_heading

POINTS = "points"
ATEX_GRAINS, ATEX_NEIGHBOURS = "ATEX grain table", "ATEX neighbour table"
OIM_GRAINS, OIM_BOUNDARIES = "OIM grain file", "OIM boundary file"

POINT_COLUMNS = ("x", "y", "phi1", "phi", "phi2")

_HEAD_BYTES = 1 << 14
_SPELLINGS = {
    "phi1": r"(?:euler(?:angles?)?|eul?|e)1|(?:euler|bunge)?phi1",
    "phi": r"(?:euler(?:angles?)?|eul?|e)2|(?:euler|bunge)?phi",
    "phi2": r"(?:euler(?:angles?)?|eul?|e)3|(?:euler|bunge)?phi2",
    **{axis: rf"{axis}(?:pos|position|coord|coordinate)?|(?:pos|position){axis}" for axis in "xyz"},
    "phase": r"phases?(?:id|index|name|number|no)?",
    "confidence": r"ci|confidence(?:index)?",
    "contrast": r"iq|imagequality",
    "band_contrast": r"bc|bandcontrast",
    "mad_deg": r"mad|meanangulardeviation",
    "size": r"area|volume|diameter|surface",
}


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """Return the name that the readers use for a heading, or else its letters and digits."""
    plain = parse_heading(re.sub("[φϕΦ]", "phi", heading)).quantity.replace("_", "")
    return next((name for name, spelling in _SPELLINGS.items() if re.fullmatch(spelling, plain)), plain)


def split_headings(line: str) -> list[str]:
    """Split a line of headings at its separators, or else at its spaces."""
    line = line.lstrip("#% ")
    if re.search(r"[\t;,|]", line):
        return [cell.strip(' "') for cell in re.split(r"[\t;,|]", line)]
    # With only spaces between the columns, a unit in brackets belongs to the word before it.
    return re.findall(r'[^\s(\["]+(?:\s?[(\[][^()\[\]]*[)\]])?', line)


def names_points(line: str) -> bool:
    """Tell whether this line heads a table of points. One of grains has positions and angles too, but also a size."""
    names = set(map(column_name, split_headings(line))) if len(line) < 2000 and "x" in line.lower() else set()
    return names >= set(POINT_COLUMNS) and "size" not in names


def kind_of(path: Path) -> str | None:
    """Return one of this module's kinds, or None for any other file."""
    if path.suffix.lower() in WORKBOOKS and path.is_file():
        return _kind_of_workbook(path, path.stat().st_mtime_ns)
    if path.suffix.lower() not in TEXT_TABLES or not path.is_file():
        return None
    try:
        head = read_text(path, _HEAD_BYTES)
    except (GrainKGError, OSError):
        return None
    described = " ".join(re.findall(r"#\s*column\s+\d.*", head.lower()))
    if re.search(r"ids\s+of\s+right\s+hand", described):
        return OIM_BOUNDARIES
    if re.search(r"identifying\s+grain", described) and re.search(r"average\s+orientation\s+\(", described):
        return OIM_GRAINS
    for line in head.splitlines()[:200]:
        if names_points(line):
            return POINTS
        may_be_header = len(line) < 2000 and re.search("idgrain|phi1", line, re.IGNORECASE)
        if may_be_header and (kind := _atex_kind(split_headings(line))):
            return kind
    return None


@lru_cache(maxsize=256)
def _kind_of_workbook(path: Path, _modified: int) -> str | None:
    try:
        cells = read_cells(path, lambda heading: column_name(heading) in ("id", "idgrain"))
    except (GrainKGError, OSError):
        return None
    return _atex_kind(list(map(str, cells.columns)))


def _atex_kind(headings: list[str]) -> str | None:
    names = set(map(column_name, headings))
    if names >= {"idgrain", "idneighbor"}:
        return ATEX_NEIGHBOURS
    return ATEX_GRAINS if names >= {"id", "phi1", "xg", "yg"} else None
