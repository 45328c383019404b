"""Files that once crashed, hung or filled the memory, and proof that the guard would notice."""

import os
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from grainkg import GrainKGError, read_map
from grainkg import read as read_sample
from grainkg_kg._runtime import isolation
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.formats.tables.cells import read_cells
from grainkg_kg.grains import kernels
from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables import grouping
from grainkg_kg.sheet.tables.reading import parse_cells
from tests import made, vendors
from tests.fuzz import damage, sheets, uses
from tests.fuzz.guard import Fault, Guard
from tests.sheets import read


@pytest.mark.parametrize(
    ("call", "limits", "cause"),
    [
        ((os.abort,), {}, "crashed"),
        ((exec, "while True: pass"), {"seconds": 0.3}, "more than 0.3 s"),
        ((exec, "import time; held = b'x' * 10**8; time.sleep(60)"), {"megabytes": 90}, "more than 90 MB"),
        ((int, "x"), {}, "ValueError"),
        ((exec, "import numba; numba.njit(lambda values: values[1])(bytearray(1))"), {"seconds": 30}, "IndexError"),
    ],
)
def test_the_guard_notices(call, limits, cause):
    with Guard() as guard, pytest.raises(Fault, match=cause):
        guard(*call, **limits)


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("scale", "cause"), [(1e307, "a point lies at 6.5e+307 µm"), (1e-200, "its step is 5e-201 µm, and the least")]
)
def test_positions_beyond_all_reason(guard, tmp_path, scale, cause):
    vendors.table(path := tmp_path / "a.csv", columns=[vendors.X * scale, vendors.Y * scale, vendors.EDAX])
    # A table with words in it keeps double precision.
    path.write_text(path.read_text().replace("\n", ",Mg\n").replace("Mg", "phase", 1))
    assert cause in guard(uses.analyse, path)["refusal"]


def pairs_of_a_comb(teeth):
    grid, label = Grid((1, 2, teeth), (1.0, 1.0, 1.0)), np.arange(2 * teeth, dtype=np.int32).clip(max=teeth)
    return len(kernels.outline(grid.shape, grid.stencil, label, teeth + 1, label < 0, grid.row_shifts)[3])


def test_a_grain_with_many_earlier_neighbours(guard):
    assert guard(pairs_of_a_comb, 400_000) == 2 * 400_000 - 1


def test_a_header_with_endless_phases(guard, tmp_path):
    path = vendors.write_as(tmp_path, "oxford.ctf")
    path.write_text(path.read_text().replace("Phase\tX", "?\n" * 60_000 + "Phase\tX"))
    assert guard(uses.analyse, path, seconds=3)["refusal"] is None


def test_slices_that_would_be_mostly_padding(tmp_path):
    for name, shape in (("1.ctf", (2, 200)), ("2.ctf", (200, 2))):
        vendors.write_ctf(tmp_path / name, np.zeros(shape, int), vendors.EULER_DEG, 1.0)
    with pytest.raises(GrainKGError, match="differ too much in size"):
        read_map(tmp_path)


def test_phases_of_one_name_stay_apart_in_a_stack(tmp_path):
    made.map_file(tmp_path / "1.ctf")
    other = made.map_file(tmp_path / "2.ctf")
    other.write_text(other.read_text().replace("\t9\t194", "\t8\t175"))
    assert [phase.name for phase in read_map(tmp_path).phases] == ["Magnesium (1)", "Magnesium (2)"]


def grain_table(folder, count=6, **columns):
    saved(folder / "boundaries.csv", "grain_a,grain_b\n1,2\n")
    usual = {"grain": np.arange(count) + 1, "phi1": 10.0, "Phi": 20.0, "phi2": 30.0, "area": 1.0}
    return pd.DataFrame(usual | columns)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"area": 1e308}, "the column area holds 1e+308"),
        ({"area": 1e-320}, "grain 1 lacks an Euler angle or a positive size"),
        ({"area": [1e25, 1, 1, 1, 1, 1]}, None),
        ({"count": 200, "phase": np.arange(200)}, "200 different phases"),
        ({"area": [[1.0]] * 6}, "'area' has several values in each row"),
        ({"area": b"\xff"}, "cannot be read as Parquet"),
        ({"area": np.datetime64(1, "s")}, "is not a number"),
        ({"phase": "x" * 1000}, "a text of more than 255 bytes"),
        ({"note": [["any", "thing"]] * 6}, None),
    ],
)
def test_odd_columns_of_grains(tmp_path, columns, cause):
    grain_table(tmp_path / "t", **columns).to_parquet(tmp_path / "t" / "grains.parquet")
    refusal = uses.analyse(tmp_path / "t")["refusal"]
    assert cause in refusal if cause else refusal is None


def test_a_parquet_table_with_an_index_or_a_damaged_note(tmp_path):
    table, path = grain_table(tmp_path), tmp_path / "grains.parquet"
    for index in (pd.RangeIndex(1, 7, name="grain"), pd.Index([1, 2, 3, 5, 8, 13], name="grain")):
        table.drop(columns="grain").set_axis(index).to_parquet(path)
        assert read_sample(tmp_path, "Mg").grains["grain"].tolist() == index.tolist()
    pq.write_table(pa.table(table).replace_schema_metadata({"pandas": "{"}), path)
    assert len(read_sample(tmp_path, "Mg").grains["grain"]) == 6


def test_a_small_parquet_file_of_endless_rows(guard, tmp_path):
    rows = pa.table(grain_table(tmp_path / "t", 300_000, grain=np.ones(300_000, "i1")))
    pq.write_table(pa.concat_tables([rows] * 4), tmp_path / "t" / "grains.parquet")
    assert "limit of 5,000,000 cells" in guard(uses.analyse, tmp_path / "t")["refusal"]


def with_stray_cell(path, column, row):
    sheets.xlsx(path)
    parts, name = damage.unzipped(path), "xl/worksheets/sheet1.xml"
    stray = f'<row r="{row}"><c r="{column}{row}"><v>7</v></c></row></sheetData>'
    damage.zipped(path, parts | {name: parts[name].replace("</sheetData>", stray)})
    return path


def test_a_workbook_with_a_stray_cell(guard, tmp_path):
    assert "stray cell" in guard(uses.ingest, with_stray_cell(tmp_path / "a.xlsx", "XFD", 1_048_576))["refusal"]
    assert guard(uses.interpret, near := with_stray_cell(tmp_path / "b.xlsx", "XFD", 9), seconds=3)["refusal"] is None
    assert read(near).cells["column 16384"].tolist() == ["", "", "", "", "7"]


def test_a_workbook_is_stopped_at_the_limit_of_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "MEMORY_LIMIT_BYTES", 50_000_000)
    with pytest.raises(GrainKGError, match=r"limit of 0\.05 GB of memory"):
        read(with_stray_cell(tmp_path / "a.xlsx", "CV", 200_000))


def test_a_workbook_that_unpacks_to_gigabytes(tmp_path):
    sheets.xlsx(path := tmp_path / "a.xlsx")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("filler", "")
        archive.getinfo("filler").file_size = 3 * 10**9
    with pytest.raises(GrainKGError, match="unpacks to more than the limit of 2 GB"):
        read(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",".join(f"c{n}" for n in range(9000)) + "\n" + "1,2\n" * 100_000, "limit of 5,000,000 cells"),
        (",".join(f"c{n}" for n in range(20_000)) + "\n1,2\n", "20,000 columns"),
        (f"sample,alloy\na,{'x' * 100_000}\n" + "a,\n" * 2500, "the limit for so many rows"),
        ("sample,strain,stress\n" + "".join(f"a,{n},{n}\n" for n in range(8000)), None),
        ("sample,load\n" + "".join(f"s{n},1 u{n}\n" for n in range(8000)), None),
    ],
    ids=["ragged", "wide", "long text filled down", "a curve for one sample", "a unit in each row"],
)
def test_small_sheets_that_unfold(guard, tmp_path, text, cause):
    refusal = guard(uses.interpret, saved(tmp_path / "a.csv", text), seconds=6, megabytes=900)["refusal"]
    assert cause in refusal if cause else refusal is None


def test_merging_thousands_of_like_rows(guard, tmp_path):
    paths = [saved(tmp_path / name, "alloy,ys,uts,el\n" + "A,1,2,3\n" * 4000) for name in ("a.csv", "b.csv")]
    assert guard(uses.interpret, *paths, seconds=8, megabytes=900)["refusal"] is None


def test_rows_that_agree_in_most_results_are_paired_first():
    old = pd.DataFrame({"alloy": "A", "ys": "1", "uts": ["", "2"], "el": "3"}, dtype="str")
    new = pd.DataFrame({"alloy": "A", "ys": ["1"], "uts": "2", "el": "3", "hv": "5"}, dtype="str")
    merged = merge_sheets({"old": parse_cells(old, {}), "new": parse_cells(new, {})}, [])
    assert merged.cells["hv"].tolist() == ["", "5"]


def test_many_compositions_are_grouped_as_a_few_are(monkeypatch):
    amounts = np.random.default_rng(0).uniform(-0.05, 1, (300, 2)).round(2)
    cells = pd.DataFrame(amounts, columns=["Zn (wt%)", "Al (wt%)"]).astype("str").assign(condition="T6")
    plain = Sheet(cells, [], {}).condition
    monkeypatch.setattr(grouping, "_FEW", 0)
    assert Sheet(cells, [], {}).condition.equals(plain)
    assert 20 < plain.nunique() < 200


def test_a_renamed_column_takes_no_name_in_use(tmp_path):
    path = saved(tmp_path / "a.csv", "a,a 3,a,column 5,\n1,2,3,4,5\n")
    assert list(read_cells(path, bool)) == ["a", "a 3", "a 3 3", "column 5", "column 5 5"]
