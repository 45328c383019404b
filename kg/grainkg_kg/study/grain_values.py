"""A sheet with the columns `sample` and `grain`, which gives values to grains, such as their strain or hardness.

A sample's values are one overlay. It belongs to the numbering of the grains, and is kept if that changes.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from grainkg_kg._runtime.files import delete
from grainkg_kg.errors import GrainKGError, counted, errors_about, listed
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.formats.tables.cells import Worksheet, most_cells_in, read_worksheets, worksheet_cells
from grainkg_kg.formats.tables.columns import data_rows, parse_extra_columns
from grainkg_kg.formats.tables.headings import column_key
from grainkg_kg.formats.tables.numbers import decimal_marks_in
from grainkg_kg.grains.extra_columns import is_reserved_for_grains
from grainkg_kg.notices import Notice, notify
from grainkg_kg.sheet.vocabulary.loads import parse_direction
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.overlays import Overlay, read_overlay, write_overlay
from grainkg_kg.study.records import Record
from grainkg_kg.study.stored_files import GRAIN_VALUES

_SAMPLE, _GRAIN = ("sample", "map", "file"), ("grain", "grain_id", "grain_no", "grain_number")
_OF_LOAD, _PLACE = ("direction", "mode"), ["x_um", "y_um"]  # a place only checks the grain's number
_GRAIN_NUMBER = r"\d{1,15}([.,]0*)?"
_YES_OR_NO = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}


def read_grain_sheet(path: Path) -> pd.DataFrame | None:
    """Return a sheet's cells if it gives values to grains, and None if it is a sheet of any other kind."""
    with errors_about(path):
        worksheets = read_worksheets(path, most_cells_in(path))
        tables = [_grain_table(path, worksheet) for worksheet in worksheets]
        if all(table is None for table in tables):
            return None
        if others := [worksheet.name for worksheet, table in zip(worksheets, tables, strict=True) if table is None]:
            raise GrainKGError(f"it has values of grains beside other worksheets ({listed(others)}). Save them apart")
    return pd.DataFrame(pd.concat(tables).fillna(""))


def _grain_table(path: Path, worksheet: Worksheet) -> pd.DataFrame | None:
    first_rows = [{column_key(cell) for cell in row} for _, row in worksheet.lines[:20]]
    if any({"grain", "phi1_deg"} <= keys and not keys & set(_SAMPLE) for keys in first_rows):
        raise GrainKGError("it lists grains, but not their sample. Add a column `sample`")
    if not any(keys & set(_SAMPLE) and keys & set(_GRAIN) for keys in first_rows):
        return None
    cells = data_rows(worksheet_cells(path, worksheet, lambda cell: column_key(cell) in _GRAIN))
    headings = {column_key(heading): heading for heading in cells.columns}
    sample, grain = (next((headings[key] for key in keys if key in headings), None) for keys in (_SAMPLE, _GRAIN))
    if sample is None or grain is None:
        return None
    cells = cells.rename(columns={sample: "sample", grain: "grain"})
    cells["sample"] = cells["sample"].mask(cells["sample"] == "").ffill().fillna("")  # as merged cells leave it
    # A table of tests may have a grain size number, but not several for one sample.
    is_numbered = cells["grain"].str.fullmatch(_GRAIN_NUMBER).mean() > 0.9
    return cells if is_numbered and cells.groupby("sample")["grain"].nunique().max() > 1 else None


def add_grain_values(folder: StudyFolder, path: Path, cells: pd.DataFrame) -> str:
    """Store the values, in place of any that the same grains had under the same name. Say what was done."""
    stored = folder.records()
    with errors_about(path):
        loads, cells = _split_off_loads(cells)
        table = _numbers(path, cells)
        names = {name_key(name, is_sample=True): name for name in stored} | {sample_key(name): name for name in stored}
        sample = table.pop("sample")
        matched = sample.map(
            {t: names.get(sample_key(t)) or names.get(name_key(t, is_sample=True)) for t in set(sample)}
        )
        if len(unknown := sample[matched.isna()].unique()):
            notify(path, f"the study has no sample {listed(unknown)}, so those rows were left out")
        if table.assign(sample=matched).dropna(subset="sample").duplicated(["sample", "grain"]).any():
            notify(path, "a grain that has several rows was given their mean")
        overlays = {
            str(name): _overlay(folder, stored[str(name)], path, rows.groupby("grain").mean(), set(loads[rows.index]))
            for name, rows in table.groupby(matched)
        }
        if not overlays:
            raise GrainKGError("none of its rows names a sample of the study. Ingest the maps first")
        for name, overlay in overlays.items():
            write_overlay(folder.grain_values_path(stored[name]), overlay, sample=name)
    columns = table.columns.drop(["grain", *_PLACE], errors="ignore")
    return f"gave {listed(columns)} to the grains of {counted(len(overlays), 'sample')}"


def _split_off_loads(cells: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Return each row's load from its `direction` and `mode`, or "", and the other columns."""
    headings = {column_key(heading): heading for heading in cells.columns if column_key(heading) in _OF_LOAD}
    stated = cells[[headings[key] for key in _OF_LOAD if key in headings]]
    texts = pd.Series([" ".join(row).strip() for row in stated.to_numpy()], cells.index)
    loads = {text: parse_direction(text) if text else "" for text in set(texts)}
    if unknown := [text for text, load in loads.items() if load is None]:
        raise GrainKGError(f"{listed(unknown)} is not a load, such as TD, 45 or RD compression")
    return texts.map(loads), cells.drop(columns=list(headings.values()))


def _numbers(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    if (bad := ~cells["grain"].str.fullmatch(_GRAIN_NUMBER)).any():
        raise GrainKGError(f"line {bad.idxmax()}: {cells['grain'][bad].iloc[0]!r} is not a grain's number")
    given = cells.drop(columns=["sample", "grain"])
    for heading, column in given.items():
        if column.str.lower().isin(["", *_YES_OR_NO]).all():
            given[heading] = column.str.lower().replace(_YES_OR_NO)

    def is_taken(name: str) -> bool:
        is_ours = is_reserved_for_grains(name) or name == "phi_deg" or name.startswith(("predicted_", "simulated_"))
        return is_ours and name not in _PLACE

    columns = parse_extra_columns(path, given, is_taken, decimal_marks_in(given, given.columns))
    if texts := [name for name, values in columns.items() if values.dtype == object]:
        notify(path, f"these columns are neither numbers nor yes or no, and were left out: {listed(texts)}")
    numbers = {name: values.astype(float) for name, values in columns.items() if name not in texts}
    if not numbers.keys() - set(_PLACE):
        raise GrainKGError("it has no column of numbers, or of yes or no, to give to the grains")
    grain = cells["grain"].str.extract(r"(\d+)", expand=False).astype(int).to_numpy()
    return pd.DataFrame({"sample": cells["sample"].to_numpy(), "grain": grain, **numbers}, cells.index)


def _overlay(folder: StudyFolder, record: Record, path: Path, given: pd.DataFrame, loads: set[str]) -> Overlay:
    grains = folder.load(record.name).grain_columns
    places, given = given.filter(_PLACE), given.drop(columns=_PLACE, errors="ignore")
    if len(loads) > 1:
        raise GrainKGError(
            f"the rows of {record.name} differ in their load. Give each load a sheet, with other headings"
        )
    if clashing := [name for name in given.columns if name in grains]:
        raise GrainKGError(f"the grains of {record.name} have {listed(clashing)} from their own table. Rename yours")
    # Grains that were numbered by another program would otherwise be given each other's values.
    if len(unknown := np.setdiff1d(given.index, grains["grain"])):
        raise GrainKGError(f"{record.name} has no grain {listed(unknown, 5)}. Use the numbers of its exported grains")
    own = pd.DataFrame(grains).set_index("grain").loc[given.index]
    if (astray := (places - own.filter(_PLACE)).abs().gt(own["diameter_um"], axis=0).any(axis=1)).any():
        numbers = listed(given.index[astray], 5)
        raise GrainKGError(f"grain {numbers} of {record.name} lies elsewhere. Use the numbers of its exported grains")
    stored = folder.grain_values_path(record)
    columns, _, properties = read_overlay(stored) if stored.exists() else Overlay({}, {}, {})
    for name, column in given.reindex(grains["grain"]).items():
        old, new = columns.get(str(name), np.full(len(column), np.nan)), column.to_numpy(float)
        if (np.isfinite(old) & np.isfinite(new) & (old != new)).any():
            notify(path, f"it changed values of {name} that grains had already")
        columns[str(name)] = np.where(np.isfinite(new), new, old)
        properties.update({load_property(str(name)): load for load in loads if load})
    return Overlay(columns, {}, properties)


def load_property(column: str) -> str:
    """Name the sample's property that says under which load a column of its grains was found."""
    return "simulated_load" if column.startswith("simulated_") else f"load_of_{column}"


def stored_values(folder: StudyFolder) -> Iterator[tuple[Path, str, list[str]]]:
    """Yield each file of grains' values, with its sample and its columns."""
    for path, notes in folder.overlay_notes(GRAIN_VALUES).sound.items():
        yield path, notes["sample"], notes["grain_columns"]


def lapsed_values(folder: StudyFolder, stored: Mapping[str, Record]) -> Iterator[Notice]:
    """Name the values that were given to grains that a sample no longer has."""
    for path, sample, columns in stored_values(folder):
        if sample in stored and path != (current := folder.grain_values_path(stored[sample])):
            renewed = read_overlay(current).grains if current.exists() else {}
            if lacking := [name for name in columns if name not in renewed]:
                cause = f"its grains have been numbered anew, so the values of {listed(lacking)} no longer apply"
                yield Notice(sample, cause, "Give them again for today's grains, or go back to the earlier recipe")


def remove_grain_values(folder: StudyFolder, columns: list[str], samples: list[str]) -> None:
    """Take these columns from all the grains, and all their values from these samples."""
    for path, sample, has in list(stored_values(folder)):
        if sample in samples or set(has) <= set(columns):
            delete(path)
        elif set(has) & set(columns):
            overlay = read_overlay(path)
            for name in set(has) & set(columns):
                del overlay.grains[name]
                overlay.properties.pop(load_property(name), None)
            write_overlay(path, overlay, sample=sample)
