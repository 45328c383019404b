"""Columns of a grain or boundary table that the analysis does not know are carried along, or get a notice."""

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg import GrainKGError, Recipe, reconstruct, summarise
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.formats.tables.cells import read_worksheets
from grainkg_kg.grains.extra_columns import is_reserved_for_boundaries, is_reserved_for_grains
from grainkg_kg.grains.pooling import pooled_descriptors
from grainkg_kg.grains.table import GrainTable
from tests import made, vendors

GRAINS = {"grain": [3, 1, 2], "phi1": 10, "Phi": [0, 40, 80], "phi2": 30, "area": [1.5, 2, 3]}
PAIRS = {"grain_a": [1, 2], "grain_b": [2, 3], "length": [1, 2]}


def tables(folder, grains, pairs=PAIRS, ending="csv", **options):
    folder.mkdir(exist_ok=True)
    write = getattr(pd.DataFrame, "to_excel" if ending == "xlsx" else f"to_{ending}")
    write(pd.DataFrame(GRAINS | grains), folder / f"grains.{ending}", index=False, **options)
    write(pd.DataFrame(pairs), folder / f"boundaries.{ending}", index=False, **options)
    return folder


def analyse(path):
    return reconstruct(grainkg.read(path, "Mg:a"))


@pytest.mark.parametrize(
    ("ending", "options"), [("csv", {}), ("csv", {"sep": ";", "decimal": ","}), ("xlsx", {}), ("parquet", {})]
)
def test_numbers_booleans_and_texts_follow_their_grains(tmp_path, caplog, ending, options):
    extra = {
        "Hardness (HV)": [3.125, 1.125, None],
        "id": [2**40, 1, 2],
        "cracked": [True, False, False],
        "Note": ["pore, 2 µm", None, "1"],
        "code": ["007", "1", "2"],
    }
    found = analyse(tables(tmp_path / "t", extra, PAIRS | {"slip": ["yes", None]}, ending, **options))
    np.testing.assert_equal(
        {name: values.tolist() for name, values in list(found.grain_columns.items())[-5:]},
        {
            "hardness_HV": [1.125, np.nan, 3.125],
            "id": [1, 2, 2**40],
            "cracked": [False, False, True],
            "note": [None, "1", "pore, 2 µm"],
            "code": ["1", "2", "007"],
        },
    )
    assert found.grains.dtypes[-5:].astype(str).tolist() == ["float64", "int64", "bool", "str", "str"]
    assert found.boundary_columns["slip"].tolist() == ["yes", None]
    assert summarise(found) == summarise(analyse(tables(tmp_path / "plain", {}))) and not caplog.text


@pytest.mark.parametrize(
    ("grains", "ending", "notice"),
    [
        ({"neighbours": 9, "schmid_mine": "a", "study": "b"}, "csv", "those names: neighbours, schmid_mine, study"),
        ({"diameter": 9}, "csv", "follow from the others: diameter"),
        ({"x": [1, None, 2]}, "csv", "follow from the others: x"),
        ({"lists": [[1], [2], [3]]}, "parquet", "'lists' is left out"),
        ({"essay": "x" * 300}, "parquet", "'essay' is left out"),
        ({"blob": b"\xff"}, "parquet", "'blob' is left out"),
    ],
)
def test_a_column_that_cannot_be_kept_changes_nothing_and_gets_a_notice(tmp_path, caplog, grains, ending, notice):
    assert analyse(tables(tmp_path / "t", grains, ending=ending)) == analyse(tables(tmp_path / "plain", {}))
    assert notice in caplog.text


def test_only_so_many_columns_are_kept(tmp_path, caplog):
    assert list(analyse(tables(tmp_path, {f"c{n}": n for n in range(102)})).grains)[-1] == "c99"
    assert "left out: c100, c101" in caplog.text


def test_numbers_with_a_slip_among_them_are_kept_as_text(tmp_path, caplog):
    assert analyse(tables(tmp_path, {"strain": ["1", "4O", "2"]})).grains["strain"].tolist() == ["4O", "2", "1"]
    assert "line 3, column 'strain': '4O' is not a number" in caplog.text


def test_a_pair_has_the_value_of_its_largest_segment(tmp_path, caplog):
    pairs = {"grain_a": [1, 1, 2, 3], "grain_b": [2, 2, 1, 2], "length": [1, 2, 3, 4]}
    found = analyse(tables(tmp_path, {}, pairs | {"tilt": [5, 6, 7, 8], "same": [1, 1, 1, None]}))
    assert found.boundaries["tilt"].tolist() == [6, 8]
    assert "rows differ in tilt, so" in caplog.text


def test_the_extra_columns_of_atex_and_oim(tmp_path):
    vendors.atex(atex := tmp_path / "atex.csv")
    atex.write_text(atex.read_text().replace(",?,", ",∞,", 1).replace(",?,", ",2.5,"))
    assert analyse(atex).grains["gnd12"].tolist()[:2] == [np.inf, 2.5]
    vendors.oim(oim := tmp_path / "oim.txt")
    oim.write_text("# Column 9: Average Fit (degrees)\n" + oim.read_text().replace(" 0\n", " 0 0.61\n"))
    assert set(analyse(oim).grains["average_fit_deg"]) == {0.61}


def test_a_study_keeps_them_through_a_new_recipe_and_exports_them(tmp_path, study):
    study.ingest(tables(tmp_path / "t", {"note": ["c", "a", "b"], "parent": 1}), phase="Mg")
    assert "in grains.csv" in " ".join(study.status()["warnings"])
    stored = study.microstructure("t")
    assert reconstruct(GrainTable.from_microstructure(stored), Recipe(load="TD")).grains["note"].tolist() == [
        "a",
        "b",
        "c",
    ]
    grainkg.save_results(stored.subset([1, 3]), tmp_path / "out", "t", "csv")
    assert pd.read_csv(tmp_path / "out" / "t_grains.csv")["note"].tolist() == ["a", "c"]


def test_a_user_adds_columns_in_python():
    plain = made.microstructure()
    size = plain.grains["diameter_um"]
    found = plain.with_columns(large=size > 8, label=size.map("{:.0f}".format).where(size > 8))
    found = found.with_boundary_columns(order=range(len(plain.boundaries)))
    assert found.loaded("TD").grains["label"].notna().equals(found.grains["large"])
    assert "large" not in plain.grains and found.boundaries["order"].is_monotonic_increasing
    other = plain.with_columns(large=["yes"] * len(size))
    assert pooled_descriptors([found, other]) == pooled_descriptors([plain, plain])
    for columns, cause in (({"parent": size}, "another name"), ({"a b": size}, "cannot name"), ({"a": [1]}, "shape")):
        with pytest.raises(GrainKGError, match=cause):
            plain.with_columns(**columns)


@pytest.mark.parametrize("shape", [(32, 32), (4, 8, 32)])
def test_every_derived_column_is_reserved(shape):
    grain, euler = made.voronoi(0)
    found = reconstruct(made.ebsd(grain.reshape(shape), euler, phase=parse_phase("Ni")))
    assert all(map(is_reserved_for_grains, found.grains)) and all(map(is_reserved_for_boundaries, found.boundaries))


def test_error_cells_of_a_workbook_are_read_as_excel_shows_them(tmp_path):
    path = tables(tmp_path, {"strain": ["#N/A", 1, "#DIV/0!"]}, ending="xlsx") / "grains.xlsx"
    assert [row[-1] for _, row in read_worksheets(path, 100)[0].lines] == ["strain", "#N/A", "1", "#DIV/0!"]
    np.testing.assert_equal(analyse(tmp_path).grain_columns["strain"], [1, np.nan, np.nan])
