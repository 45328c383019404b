"""A plain table with a row for each point, and named columns for its position and its Euler angles."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, phase_of_row
from grainkg_kg.ebsd.frame import AS_MAP, EDAX, OXFORD
from grainkg_kg.ebsd.map import UNINDEXED, Map, check_phases, map_from_points
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats import ctf
from grainkg_kg.formats.common import angles, edax, oxford, text
from grainkg_kg.formats.common.kinds import POINT_COLUMNS, POINTS, column_name, kind_of, names_points, split_headings
from grainkg_kg.formats.common.properties import name_properties
from grainkg_kg.formats.tables.cells import read_cells
from grainkg_kg.formats.tables.columns import data_rows, parse_column, parse_numbers, unit_scale
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.formats.tables.numbers import decimal_marks_in, with_decimal_points
from grainkg_kg.notices import notify

_EULER = POINT_COLUMNS[2:]
_QUALITY = {"confidence": "confidence", "contrast": "contrast", "band_contrast": "contrast", "mad_deg": "mad_deg"}
_KNOWN = (*POINT_COLUMNS, "z", "phase", *_QUALITY)
_NO_PHASE = ("", "notindexed", "not indexed", "unindexed", "zero solutions")


class _Table(NamedTuple):
    columns: dict[str, Array]  # those that the reader knows, by its names for them
    units: dict[str, str]  # of those columns, as their headings give them
    properties: dict[str, Array]  # the other columns


def read(path: Path, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase of the points whose phase is a number or is not given."""
    if (kind := kind_of(path)) != POINTS:
        if kind:
            raise GrainKGError(f"it is an {kind}, not a map of points")
        raise GrainKGError("it is not a table of points: no line names the columns x, y, phi1, Phi and phi2")
    header = text.read_header(path, lambda _, above: names_points(next(filter(None, reversed(above)), "")))
    if header.lines[0].startswith("Channel Text File"):
        return ctf.read(path, fallback)
    table = _read_bare_numbers(path, header) or _read_cells(path)
    columns = table.columns
    count = len(columns["x"])
    if not count:
        raise GrainKGError("it has a header but no points")

    euler = np.stack([columns[name] for name in _EULER], -1).astype(np.float32)
    properties = {ours: np.nan_to_num(columns[theirs]) for theirs, ours in _QUALITY.items() if theirs in columns}
    if "contrast" in columns and "band_contrast" in columns:
        properties["image_quality"] = columns["contrast"]
    properties |= table.properties
    euler[edax.marked_unindexed(euler, properties)] = np.nan
    from_oxford = "mad_deg" in columns or "band_contrast" in columns
    phases, number = _phases(columns.get("phase", np.ones(count, np.float32)), euler, from_oxford, fallback)
    euler[number < 0] = np.nan
    if _angle_unit([table.units[name] for name in _EULER], euler) == "deg":
        euler = np.radians(euler)
    if angles.x_is_a_star(path, phases.values(), fallback, "a*" if from_oxford else "a"):
        euler = oxford.from_a_star(phases, number, euler)
    positions = [columns[axis] * unit_scale(axis, table.units[axis]) for axis in "xyz" if axis in columns]
    frame = EDAX if "confidence" in columns else AS_MAP
    return map_from_points(positions, phases, number, euler, properties, OXFORD if from_oxford else frame)


def _find_columns(headings: list[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Give the places of the columns that the reader knows, and those of the others, each by name."""
    names = list(map(column_name, headings))
    if twice := [name for name in (*POINT_COLUMNS, "z") if names.count(name) > 1]:
        same = [heading for heading, name in zip(headings, names, strict=True) if name == twice[0]]
        raise GrainKGError(f"it has several columns for {twice[0]}: {listed(same)}")
    if missing := [name for name in POINT_COLUMNS if name not in names]:
        raise GrainKGError(f"it has no column {missing[0]}; its columns are {listed(headings)}")
    known = {name: names.index(name) for name in _KNOWN if name in names}
    others = [(heading or f"column {place + 1}", place) for place, heading in enumerate(headings)]
    return known, name_properties((heading, place) for heading, place in others if place not in known.values())


def _read_bare_numbers(path: Path, header: text.Header) -> _Table | None:
    """Read with the compiled parser, which is a hundred times faster. Return None if cells hold words or are blank."""
    line = next(filter(None, reversed(header.lines)), "")
    headings = split_headings(line)
    if not header.first_row or len(headings) != header.width:
        return None
    known, others = _find_columns(headings)
    try:
        values = text.read_columns(path, header, [*known.values(), *others.values()])
    except GrainKGError:
        if not any(mark in line for mark in "\t;,|"):  # columns aligned with spaces cannot have blank cells
            raise
        return None
    units = {name: parse_heading(headings[place]).unit for name, place in known.items()}
    return _Table(dict(zip(known, values, strict=False)), units, dict(zip(others, values[len(known) :], strict=True)))


def _read_cells(path: Path) -> _Table:
    """Read a table in which some cells hold words or are blank."""
    cells = data_rows(read_cells(path, lambda heading: column_name(heading) == "phi1"))
    known, others = _find_columns(list(cells.columns))
    headings = {name: str(cells.columns[place]) for name, place in known.items()}
    numeric = [heading for name, heading in headings.items() if name != "phase"]
    marks = decimal_marks_in(cells, numeric) if others else set()
    cells = with_decimal_points(cells, numeric)
    table = _Table({}, {name: parse_heading(heading).unit for name, heading in headings.items()}, {})
    for name, heading in headings.items():
        column = cells[heading]
        has_names = name == "phase" and pd.to_numeric(column[column != ""], errors="coerce").isna().any()
        table.columns[name] = column.to_numpy(object) if has_names else parse_numbers(column)
    for name, place in others.items():
        values = parse_column(path, cells.iloc[:, place], marks)
        if values.dtype != object:
            table.properties[name] = values
        elif any(values):
            notify(path, f"its column {cells.columns[place]!r} is left out, since a map keeps only numbers")
    return table


def _angle_unit(stated: list[str], euler: Array) -> str:
    units = set(stated) - {""}
    if len(units) > 1 or units - {"deg", "rad"}:
        raise GrainKGError(f"its Euler angles must all be in deg or all in rad, not in {listed(sorted(units))}")
    if unit := next(iter(units), None) or angles.evident_unit(euler):
        return unit
    if np.isnan(euler).any(1).all():
        raise GrainKGError("none of its points is indexed")
    raise GrainKGError("its angles could be degrees or radians. Head the columns phi1_deg, ... or phi1_rad, ...")


def _phases(column: Array, euler: Array, from_oxford: bool, fallback: Phase | None) -> tuple[dict[int, Phase], Array]:
    """Return the phases, numbered from 1, and each point's number."""
    if column.dtype == object:
        codes, labels = pd.factorize(np.array([name.casefold() for name in column], object))
        check_phases(len(labels))
        names = ["" if name in _NO_PHASE else column[np.argmax(codes == i)] for i, name in enumerate(labels)]
    else:
        labels, codes = np.unique(np.nan_to_num(column, nan=-1), return_inverse=True)
        check_phases(len(labels))
        # 0 is a phase in EDAX's numbering, and no phase in Oxford's, where its points have no angles.
        zero_is_phase = not from_oxford and (len(labels) == 1 or np.nan_to_num(euler[column == 0]).any())
        names = [f"{value:.0f}" if value > 0 or (value == 0 and zero_is_phase) else "" for value in labels]
    phases = {number: phase_of_row(name, fallback) for number, name in enumerate(names, 1) if name}
    return phases, np.where(np.isin(codes + 1, list(phases)), codes + 1, UNINDEXED).astype(np.float32)
