"""A folder with a `grains` and a `boundaries` table, in CSV, Excel or Parquet, for one sample or many."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, phase_of_row, require_user_phase
from grainkg_kg.ebsd.map import check_phases
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats.common import oxford
from grainkg_kg.formats.folders import table_file
from grainkg_kg.formats.tables.cells import read_cells
from grainkg_kg.formats.tables.columns import data_rows, parse_extra_columns, parse_numbers, unit_scale
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.formats.tables.numbers import decimal_marks_in, with_decimal_points
from grainkg_kg.formats.tables.parquet import read_parquet
from grainkg_kg.grains.extra_columns import is_reserved_for_boundaries, is_reserved_for_grains
from grainkg_kg.grains.microstructure import EULER, MEASURES, NORMALS, Columns
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.notices import collecting_notices, notify

_SYNONYMS = {"grain_id": "grain", "id": "grain", "euler1": "phi1", "euler2": "phi", "euler3": "phi2", "file": "sample"}
_TEXT = ("sample", "phase")
_ANGLES = ("phi1", "phi", "phi2")
SMALLEST, LARGEST = 1e-30, 1e30  # so that sums and products of sizes stay finite, and above zero


class Layout(NamedTuple):
    """The columns that one kind of table is known to have, by the readers' names for them. Any others are extra."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    is_reserved: Callable[[str], bool]

    def knows(self, name: str) -> bool:
        """Tell whether this is a required or an optional column."""
        return name in self.required or name in self.optional

    def is_taken(self, name: str) -> bool:
        """Tell whether an extra column may not have this name."""
        return self.knows(name) or self.is_reserved(name)


GRAINS = Layout(
    ("grain", *_ANGLES),
    (*_TEXT, "x", "y", "z", "area", "volume", "diameter", "perimeter", "surface"),
    is_reserved_for_grains,
)
BOUNDARIES = Layout(("grain_a", "grain_b"), ("sample", "length", "area", *NORMALS), is_reserved_for_boundaries)


@dataclass(frozen=True)
class SampleRows:
    """One sample's rows. They are checked only by `table`, so that a bad sample does not stop the others."""

    name: str
    grains: Columns
    boundaries: Columns
    fallback: Phase | None

    def table(self) -> GrainTable:
        """Check the rows, and sort them into a grain table."""
        for layout, columns in ((GRAINS, self.grains), (BOUNDARIES, self.boundaries)):
            for name, values in columns.items():
                if layout.knows(name) and name not in _TEXT and (large := np.abs(values) > LARGEST).any():
                    raise GrainKGError(f"the column {name} holds {values[large][0]:g}, and the limit is {LARGEST:g}")
        grains, phases = _grains(self.name, self.grains, self.fallback)
        contact_name = MEASURES[3 if "volume" in self.grains else 2].contact
        return GrainTable(grains, _boundaries(self.name, self.boundaries, grains["grain"], contact_name), phases)


def from_a_star(table: GrainTable) -> GrainTable:
    """Return the table with its angles turned from x ∥ a* to x ∥ a."""
    euler = np.radians(np.stack([table.grains[name] for name in EULER], -1))
    euler = np.degrees(oxford.from_a_star(dict(enumerate(table.phases)), table.grains["phase"], euler)) % 360
    return replace(table, grains=table.grains | dict(zip(EULER, euler.T, strict=True)))


def read_grain_tables(folder: Path, fallback: Phase | None) -> Iterator[SampleRows]:
    """Read a folder's two tables, and yield the rows of each sample."""
    grains, boundaries = _read_table(folder, "grains", GRAINS), _read_table(folder, "boundaries", BOUNDARIES)
    with errors_about(folder):
        if not len(grains["grain"]):
            raise GrainKGError("the grain table has no rows")
        if not {"area", "volume", "diameter"} & set(grains):
            raise GrainKGError("the grain table needs a column area, volume or diameter")
        if "phase" not in grains:
            require_user_phase(fallback)
        if "sample" in grains and "sample" not in boundaries and len(set(grains["sample"])) > 1:
            raise GrainKGError("the grain table has several samples, but the boundary table has no column sample")
    default = grains["sample"][0] if "sample" in grains else folder.resolve().name
    pairs = _rows_by_sample(boundaries, default)
    for key, (name, rows) in _rows_by_sample(grains, default).items():
        between = pairs[key][1] if key in pairs else np.zeros(0, np.int64)
        yield SampleRows(name, _take(grains, rows), _take(boundaries, between), fallback)


def _take(columns: Columns, rows: Array) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _rows_by_sample(columns: Columns, default: str) -> dict[str, tuple[str, Array]]:
    names = pd.Series(columns.get("sample", [default] * len(next(iter(columns.values())))), dtype="str")
    groups = names.groupby(names.str.casefold(), sort=False).indices
    return {str(key): (names[int(rows[0])], np.asarray(rows)) for key, rows in groups.items()}


def _quantity(heading: str) -> str:
    quantity = parse_heading(heading.replace("φ", "phi").replace("Φ", "Phi")).quantity
    return _SYNONYMS.get(quantity, quantity)


def _read_table(folder: Path, stem: str, layout: Layout) -> Columns:
    if (path := table_file(folder, stem)) is None:
        raise GrainKGError(f"{folder}: it has no {stem} table (.csv, .parquet or .xlsx)")
    with errors_about(path), collecting_notices() as notices:
        columns = _read_columns(path, layout)
    for notice in notices:  # a study stores those about the folder with its samples
        notify(folder, f"in {path.name}, {notice.cause}", notice.remedy)
    return columns


def _read_columns(path: Path, layout: Layout) -> Columns:
    """Read the known columns by their plain names, in µm and degrees, and after them the extra ones."""
    is_parquet = path.suffix.lower() == ".parquet"
    if is_parquet:
        table = read_parquet(path, lambda heading: layout.knows(_quantity(heading)))
    else:
        table = data_rows(read_cells(path, lambda heading: _quantity(heading) == layout.required[0]))
    # Of two columns for one quantity the first is used, and the second is extra.
    headings = {_quantity(heading): heading for heading in reversed(table.columns) if layout.knows(_quantity(heading))}
    if missing := [name for name in layout.required if name not in headings]:
        raise GrainKGError(f"it has no column {missing[0]}; its columns are {listed(table.columns, 40)}")
    others, marks = table.drop(columns=list(headings.values())), set()
    if not is_parquet:
        numeric = [heading for name, heading in headings.items() if name not in _TEXT]
        marks = decimal_marks_in(table, numeric) if len(others.columns) else set()
        table = with_decimal_points(table, numeric)
    columns: Columns = {}
    for name, heading in headings.items():
        if name in _TEXT:
            columns[name] = table[heading].astype("str").fillna("").str.strip().to_numpy()
        else:
            with np.errstate(over="ignore"):  # `SampleRows.table` refuses such numbers
                columns[name] = parse_numbers(table[heading]) * unit_scale(name, parse_heading(heading).unit)
    if "sample" in columns and (blank := columns["sample"] == "").any():
        raise GrainKGError(f"line {table.index[blank][0]} names no sample")
    if "phi1" in headings and not parse_heading(headings["phi1"]).unit and len(table) > 5:
        largest = np.fmax.reduce([columns[name] for name in _ANGLES], None)
        if 0 < largest < 6.2832:
            raise GrainKGError("its angles look like radians. Head the columns phi1_rad, ... or phi1_deg, ...")
    return columns | parse_extra_columns(path, others, layout.is_taken, marks)


def _whole_numbers(values: Array, name: str) -> Array:
    if not np.all((np.abs(values) < 2**53) & (values == np.rint(values))):
        raise GrainKGError(f"the column {name} must hold a whole number in every row")
    return values.astype(np.int64)


def _grains(sample: str, rows: Columns, fallback: Phase | None) -> tuple[Columns, tuple[Phase, ...]]:
    numbers, first, uses = np.unique(_whole_numbers(rows["grain"], "grain"), return_index=True, return_counts=True)
    if uses.max() > 1:
        raise GrainKGError(f"grain {numbers[uses.argmax()]} is listed twice")
    rows = _take(rows, first)
    measures = MEASURES[3 if "volume" in rows else 2]
    size_name = next(name for name in ("volume", "area", "diameter") if name in rows)
    size = np.pi * rows["diameter"] * np.abs(rows["diameter"]) / 4 if size_name == "diameter" else rows[size_name]
    euler = {ours: rows[theirs] for ours, theirs in zip(EULER, _ANGLES, strict=True)}
    if (bad := ~(np.isfinite(sum(euler.values()) + size) & (size > SMALLEST))).any():
        raise GrainKGError(f"grain {numbers[bad][0]} lacks an Euler angle or a positive size")

    names, phase = np.unique(rows.get("phase", np.full(len(numbers), "")), return_inverse=True)
    phases, places = _distinct_phases(list(names), fallback)
    grains = {"grain": numbers, "phase": np.array(places)[phase], **euler}
    grains[measures.size] = size
    optional = {"x_um": "x", "y_um": "y", "z_um": "z", measures.perimeter: measures.perimeter.split("_")[0]}
    complete = {ours: theirs for ours, theirs in optional.items() if np.isfinite(rows.get(theirs, np.nan)).all()}
    grains |= {ours: rows[theirs] for ours, theirs in complete.items()}
    _note_unused(sample, GRAINS, rows, (size_name, *complete.values()))
    if "on_edge" in rows:
        grains["on_edge"] = rows["on_edge"] != 0
    if np.any(grains.get(measures.perimeter, size) <= SMALLEST):
        raise GrainKGError("a grain's perimeter is not positive")
    return grains | {name: values for name, values in rows.items() if not GRAINS.is_taken(name)}, phases


def _note_unused(sample: str, layout: Layout, rows: Columns, used: tuple[str, ...]) -> None:
    present = [name for name in layout.optional if name in rows and name not in (*_TEXT, *used)]
    if unused := [name for name in present if not np.isnan(rows[name]).all()]:
        cause = f"these columns are left out, since they have blanks or follow from the others: {listed(unused)}"
        notify(sample, cause, "To keep one as it is, rename it")


def _distinct_phases(names: list[str], fallback: Phase | None) -> tuple[tuple[Phase, ...], list[int]]:
    """Return the phases of a column's values, and each value's place among them. Numbers stay distinct phases."""
    check_phases(len(names))
    named = [phase_of_row(name, fallback) for name in names]
    numbered = [i for i, name in enumerate(names) if not name or name.replace(".", "").isdecimal()]
    if len(numbered) > 1:
        if "" in names:
            raise GrainKGError("the column phase is blank in some rows")
        for i in numbered:
            named[i] = replace(named[i], name=f"{named[i].name} ({names[i].removesuffix('.0')})")
    phases = tuple(dict.fromkeys(named))
    return phases, [phases.index(phase) for phase in named]


def _boundaries(sample: str, rows: Columns, grains: Array, contact_name: str) -> Columns:
    """List each pair once. Rows in one direction are segments, and add up; the other direction repeats them."""
    a, b = _whole_numbers(rows["grain_a"], "grain_a"), _whole_numbers(rows["grain_b"], "grain_b")
    if len(unknown := np.setdiff1d(np.concatenate([a, b]), grains)):
        raise GrainKGError(f"a boundary touches grain {unknown[0]}, which is not in the grain table")
    size_name = contact_name.split("_")[0]
    contact = rows.get(size_name, np.full(len(a), np.nan))
    _note_unused(sample, BOUNDARIES, rows, (size_name, *NORMALS))
    if (bad := ~(contact > SMALLEST)).any() and not np.isnan(contact).all():
        raise GrainKGError(f"the boundary between grains {a[bad][0]} and {b[bad][0]} has no positive size")
    low, high = np.searchsorted(grains, np.minimum(a, b)), np.searchsorted(grains, np.maximum(a, b))
    key = low * len(grains) + high
    kept = (a < b) | ((a > b) & ~np.isin(key, key[a < b]))
    keys, pair = np.unique(key[kept], return_inverse=True)
    boundaries = {
        "grain_a": grains[keys // len(grains)],
        "grain_b": grains[keys % len(grains)],
        contact_name: np.bincount(pair, contact[kept], len(keys)).astype(float),
    }
    if names := [name for name in NORMALS if name in rows]:
        weight = (np.where(a < b, 1, -1) * np.nan_to_num(contact, nan=1))[kept]
        normal = np.array([np.bincount(pair, np.nan_to_num(rows[n][kept]) * weight, len(keys)) for n in names], float)
        boundaries |= dict(zip(names, normal / np.maximum(np.linalg.norm(normal, axis=0), 1e-300), strict=True))
    if extra := {name: values for name, values in rows.items() if not BOUNDARIES.is_taken(name)}:
        by_size = np.lexsort((-np.nan_to_num(contact[kept]), pair))
        largest = np.flatnonzero(kept)[by_size[np.unique(pair[by_size], return_index=True)[1]]]
        boundaries |= _take(extra, largest)
        chosen = largest[np.searchsorted(keys, key[a != b])]
        if varying := [name for name, values in extra.items() if not _agree(values[a != b], values[chosen])]:
            notify(sample, f"a pair's rows differ in {listed(varying)}, so the value of its largest segment is kept")
    return boundaries


def _agree(first: Array, second: Array) -> bool:
    if first.dtype == float:  # the two directions of a pair may be rounded differently
        return bool(np.allclose(first, second, rtol=1e-3, atol=0, equal_nan=True))
    return np.array_equal(first, second)
