"""A folder with a `grains` and a `boundaries` table, in CSV, Excel or Parquet, for one sample or many."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, listed_phase, unstated_phase
from grainkg_kg.ebsd.map import check_phases
from grainkg_kg.errors import GrainKGError, listed, naming
from grainkg_kg.formats.common import oxford
from grainkg_kg.formats.discovery.folders import table_file
from grainkg_kg.formats.tables.cells import read_cells
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.formats.tables.numbers import with_decimal_points
from grainkg_kg.formats.tables.parquet import read_parquet
from grainkg_kg.grains.microstructure import EULER, MEASURES, Columns
from grainkg_kg.grains.table import GrainTable

_SYNONYMS = {"grain_id": "grain", "id": "grain", "euler1": "phi1", "euler2": "phi", "euler3": "phi2", "file": "sample"}
_MICROMETRES = {"": 1.0, "um": 1.0, "mm": 1e3, "nm": 1e-3}
_POWERS = {"x": 1, "y": 1, "z": 1, "length": 1, "diameter": 1, "perimeter": 1, "area": 2, "surface": 2, "volume": 3}
_TEXT = ("sample", "phase")
_NUMERIC = {*_POWERS, "grain", "grain_a", "grain_b", "phi1", "phi", "phi2", "normal_x", "normal_y", "normal_z"}
SMALLEST, LARGEST = 1e-30, 1e30  # so that sums and products of sizes stay finite, and above zero


@dataclass(frozen=True)
class SampleRows:
    """One sample's rows. They are checked only by `table`, so that a bad sample does not stop the others."""

    name: str
    grains: Columns
    boundaries: Columns
    fallback: Phase | None

    def table(self) -> GrainTable:
        for name, values in (*self.grains.items(), *self.boundaries.items()):
            if name in _NUMERIC and (large := np.abs(values) > LARGEST).any():
                raise GrainKGError(f"the column {name} holds {values[large][0]:g}, and the limit is {LARGEST:g}")
        grains, phases = _grains(self.grains, self.fallback)
        measures = MEASURES[3 if "volume" in self.grains else 2]
        return GrainTable(grains, _boundaries(self.boundaries, grains["grain"], measures.contact), phases)


def from_a_star(table: GrainTable) -> GrainTable:
    euler = np.radians(np.stack([table.grains[name] for name in EULER], -1))
    euler = np.degrees(oxford.from_a_star(dict(enumerate(table.phases)), table.grains["phase"], euler)) % 360
    return replace(table, grains=table.grains | dict(zip(EULER, euler.T, strict=True)))


def read_grain_tables(folder: Path, fallback: Phase | None) -> Iterator[SampleRows]:
    grains = _read(folder, "grains", ["grain", "phi1", "phi", "phi2"])
    boundaries = _read(folder, "boundaries", ["grain_a", "grain_b"])
    with naming(folder):
        if not len(grains["grain"]):
            raise GrainKGError("the grain table has no rows")
        if not {"area", "volume", "diameter"} & set(grains):
            raise GrainKGError("the grain table needs a column area, volume or diameter")
        if "phase" not in grains:
            unstated_phase(fallback)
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


def _read(folder: Path, stem: str, required: list[str]) -> Columns:
    """The known columns by their plain names, in µm and degrees."""
    if (path := table_file(folder, stem)) is None:
        raise GrainKGError(f"{folder}: it has no {stem} table (.csv, .parquet or .xlsx)")
    with naming(path):
        is_parquet = path.suffix.lower() == ".parquet"
        table = read_parquet(path, _is_known) if is_parquet else _text_table(path, required[0])
        columns: Columns = {}
        units = {}
        for heading in reversed(table.columns):
            quantity = _quantity(heading)
            if quantity in _NUMERIC:
                units[quantity] = parse_heading(heading).unit
                with np.errstate(over="ignore"):  # `SampleRows.table` refuses such numbers
                    columns[quantity] = numbers_of(table[heading]) * unit_scale(quantity, units[quantity])
            elif quantity in _TEXT:
                columns[quantity] = table[heading].astype("str").fillna("").str.strip().to_numpy()
        if missing := [name for name in required if name not in columns]:
            raise GrainKGError(f"it has no column {missing[0]}; its columns are {listed(table.columns, 40)}")
        if "sample" in columns and (blank := columns["sample"] == "").any():
            raise GrainKGError(f"line {table.index[blank][0]} names no sample")
        if "phi1" in required and not units["phi1"] and len(table) > 5:
            largest = np.fmax.reduce([columns["phi1"], columns["phi"], columns["phi2"]], None)
            if 0 < largest < 6.2832:
                raise GrainKGError("its angles look like radians. Head the columns phi1_rad, ... or phi1_deg, ...")
        return columns


def _is_known(heading: str) -> bool:
    return _quantity(heading) in (*_NUMERIC, *_TEXT)


def _text_table(path: Path, key: str) -> pd.DataFrame:
    cells = data_rows(read_cells(path, lambda heading: _quantity(heading) == key))
    return with_decimal_points(cells, [heading for heading in cells.columns if _quantity(heading) in _NUMERIC])


def data_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """The table without rows of dashes, and without the totals that a spreadsheet adds below."""
    cells = cells[cells.ne("").any(axis=1)]
    while len(cells) > 1 and str(cells.iloc[-1, 0]).lower().rstrip(":") in ("total", "sum", "mean", "average"):
        cells = cells.iloc[:-1]
    return cells


def numbers_of(column: pd.Series) -> Array:
    values = pd.to_numeric(column, errors="coerce")
    if (bad := values.isna() & column.notna() & column.ne("")).any():
        raise GrainKGError(f"line {bad.idxmax()}, column {column.name!r}: {column[bad].iloc[0]!r} is not a number")
    return values.to_numpy(float, na_value=np.nan)


def unit_scale(quantity: str, unit: str) -> float:
    if quantity not in _POWERS:
        return 180 / np.pi if unit == "rad" else 1.0
    if unit.rstrip("23") not in _MICROMETRES:
        raise GrainKGError(f"the unit of {quantity} is {unit!r}; it must be µm, mm or nm")
    return _MICROMETRES[unit.rstrip("23")] ** _POWERS[quantity]


def _whole_numbers(values: Array, name: str) -> Array:
    if not np.all((np.abs(values) < 2**53) & (values == np.rint(values))):
        raise GrainKGError(f"the column {name} must hold a whole number in every row")
    return values.astype(np.int64)


def _grains(rows: Columns, fallback: Phase | None) -> tuple[Columns, tuple[Phase, ...]]:
    numbers, first, uses = np.unique(_whole_numbers(rows["grain"], "grain"), return_index=True, return_counts=True)
    if uses.max() > 1:
        raise GrainKGError(f"grain {numbers[uses.argmax()]} is listed twice")
    rows = _take(rows, first)
    measures = MEASURES[3 if "volume" in rows else 2]
    size = rows.get("volume", rows.get("area"))
    if size is None:
        size = np.pi * rows["diameter"] * np.abs(rows["diameter"]) / 4
    euler = {ours: rows[theirs] for ours, theirs in zip(EULER, ("phi1", "phi", "phi2"), strict=True)}
    if (bad := ~(np.isfinite(sum(euler.values()) + size) & (size > SMALLEST))).any():
        raise GrainKGError(f"grain {numbers[bad][0]} lacks an Euler angle or a positive size")

    names, phase = np.unique(rows.get("phase", np.full(len(numbers), "")), return_inverse=True)
    phases, own = _distinct_phases(list(names), fallback)
    grains = {"grain": numbers, "phase": np.array(own)[phase], **euler}
    grains[measures.size] = size
    optional = {"x_um": "x", "y_um": "y", "z_um": "z", measures.perimeter: measures.perimeter.split("_")[0]}
    grains |= {ours: rows[theirs] for ours, theirs in optional.items() if np.isfinite(rows.get(theirs, np.nan)).all()}
    if "on_edge" in rows:
        grains["on_edge"] = rows["on_edge"] != 0
    if np.any(grains.get(measures.perimeter, size) <= SMALLEST):
        raise GrainKGError("a grain's perimeter is not positive")
    return grains, phases


def _distinct_phases(names: list[str], fallback: Phase | None) -> tuple[tuple[Phase, ...], list[int]]:
    """The phases of a column's values, and each value's place among them. Several numbers stay several phases."""
    check_phases(len(names))
    named = [listed_phase(name, fallback) for name in names]
    numbered = [i for i, name in enumerate(names) if not name or name.replace(".", "").isdecimal()]
    if len(numbered) > 1:
        if "" in names:
            raise GrainKGError("the column phase is blank in some rows")
        for i in numbered:
            named[i] = replace(named[i], name=f"{named[i].name} ({names[i].removesuffix('.0')})")
    phases = tuple(dict.fromkeys(named))
    return phases, [phases.index(own) for own in named]


def _boundaries(rows: Columns, grains: Array, contact_name: str) -> Columns:
    """Each pair once. Rows in one direction are segments, and add up; the other direction repeats them."""
    a, b = _whole_numbers(rows["grain_a"], "grain_a"), _whole_numbers(rows["grain_b"], "grain_b")
    if len(unknown := np.setdiff1d(np.concatenate([a, b]), grains)):
        raise GrainKGError(f"a boundary touches grain {unknown[0]}, which is not in the grain table")
    contact = rows.get(contact_name.split("_")[0], np.full(len(a), np.nan))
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
    if names := [name for name in ("normal_x", "normal_y", "normal_z") if name in rows]:
        weight = (np.where(a < b, 1, -1) * np.nan_to_num(contact, nan=1))[kept]
        normal = np.array([np.bincount(pair, np.nan_to_num(rows[n][kept]) * weight, len(keys)) for n in names], float)
        boundaries |= dict(zip(names, normal / np.maximum(np.linalg.norm(normal, axis=0), 1e-300), strict=True))
    return boundaries
