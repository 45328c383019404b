"""Every test is one measurement, and unlike tests are never averaged."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grainkg_kg.sheet.vocabulary.formulas import nominal_composition
from grainkg_kg.sheet.vocabulary.treatments import parse_treatment
from tests.sheets import notice_text, read, read_text, write_workbook

CASES = Path(__file__).parents[1] / "cases"


def counts(sheet):
    return sheet.measurements.results["n"].tolist()


@pytest.mark.parametrize(
    ("text", "replicates"),
    [
        ("alloy,IE\nX,6.5\nX,6.7\nX,6.5\n", [3]),
        ("alloy,IE\nX,6.5\nX,6.5\n", [2]),
        ("sample,condition,IE\na,X,6.5\nb,X,6.7\nc,X,6.5\n", [3]),
        ("sample,condition,IE\na,X,6.5\na,X,6.5\nb,X,\n", [2]),
        ("sample,condition,IE\na,X,6.5\nb,X,6.5\nc,X,6.5\n", [1]),
        ("sample,condition,replicate,IE\na,X,1,6.5\nb,X,2,6.5\n", [2]),
    ],
)
def test_equal_replicates_all_count_but_a_result_copied_to_each_map_is_one(tmp_path, text, replicates):
    assert counts(read_text(tmp_path, text, samples="abc")) == replicates


def designed(heading, levels, last=False):
    """Five alloys at three levels of something that no list of headings knows."""
    rows = pd.DataFrame(
        [(0.1 * n, level, 900 + 20 * n - 30 * step) for n in range(1, 6) for step, level in enumerate(levels(n))],
        columns=["C", heading, "UTS (MPa)"],
    )
    return rows[["C", "UTS (MPa)", heading] if last else list(rows)].to_csv(index=False)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    "levels",
    [
        lambda _: (850, 900, 950),
        lambda _: (0.3, 1.1, 2.7),
        lambda _: ("oil", "water", "air"),
        lambda n: (100 + 10 * n, 200 + 15 * n, 300),
    ],
)
def test_rows_that_differ_in_an_unknown_setting_are_not_replicates(tmp_path, levels, last):
    sheet = read_text(tmp_path, designed("Qx", levels, last))
    assert (sheet.roles["Qx"], counts(sheet)) == ("processing", [1] * 15)
    assert "taken for settings" in notice_text(sheet)


def test_a_setting_need_not_have_levels(tmp_path):
    assert counts(read_text(tmp_path, designed("Qx", lambda n: (1.3 * n, 2.9 * n, 4.1 * n)))) == [1] * 15


def test_an_unknown_result_of_replicates_stays_a_result(tmp_path):
    values = np.random.default_rng(0).normal([200, 40], [3, 6], (12, 2)).round(1)
    sheet = read_text(
        tmp_path,
        pd.DataFrame({"alloy": np.repeat(list("WXYZ"), 3), "YS (MPa)": values[:, 0], "Qx": values[:, 1]}).to_csv(
            index=False
        ),
    )
    assert (sheet.roles["Qx"], counts(sheet)) == ("measured", [3] * 8)


@pytest.mark.parametrize(
    "text",
    [
        "alloy,direction,YS\nX,RD,170\nX,RD compression,90\n",
        "alloy,anneal,YS\nX,300 °C,170\nX,400 °C,140\nX,as-rolled,250\nX,as-cast,70\n",
        "alloy,anneal,YS\nX,350°C/1h,170\nX,350°C/2h,160\nX,350°C/1h + WQ,180\nX,500°C/8h + "
        "200°C/16h,200\nX,none,250\n",
        "alloy,condition,grain size (µm),YS\nX,annealed,5,220\nX,annealed,20,150\n",
        "sample,anneal_C,YS\nX,300,170\nX,400,140\nY,300,120\nY,400,100\n",
        "sample,ageing time (h),HV\na,1,60\na,10,75\n",
    ],
)
def test_unlike_tests_stay_apart(tmp_path, text):
    assert set(counts(read_text(tmp_path, text, samples="a"))) == {1}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        *(
            (text, (350, 1, ""))
            for text in (
                "350°C/1h",
                "350 ℃ × 60 min",
                "350C-1hr",
                "1 h at 623.15 K",
                "annealed 350ºC, 1,0 h",
                "350°Cx1h",
                "350C_3600s",
            )
        ),
        ("350 °C / 1 h + WQ", (350, 1, "WQ")),
        ("as-rolled", (None, None, "as-rolled")),
        ("Mg-0.2Ca T6", (None, None, "Mg-0.2Ca T6")),
    ],
)
def test_a_treatment_in_one_cell(text, parts):
    assert parse_treatment(text) == parts


@pytest.mark.parametrize(
    ("heading", "cells", "excluded"),
    [
        (
            "Comment",
            ["broke at grip, exclude", "do not use", "fine", "do not exclude", "possible outlier"],
            [1, 1, 0, 0, 0],
        ),
        ("Exclude?", ["x", "YES", "", "no", "0"], [1, 1, 0, 0, 0]),
        ("Valid", ["no", "FALSE", "yes", "", "1"], [1, 1, 0, 0, 0]),
        ("Include", ["0", "0", "1", "1", "1"], [1, 1, 0, 0, 0]),
        ("Status", ["rejected", "Invalid", "ok", "ok", "ok"], [1, 1, 0, 0, 0]),
    ],
)
def test_a_row_marked_to_be_excluded_is_kept_and_left_out_of_the_mean(tmp_path, heading, cells, excluded):
    sheet = read_text(
        tmp_path, pd.DataFrame({"alloy": "X", "YS": [10, 20, 99, 100, 101], heading: cells}).to_csv(index=False)
    )
    assert sheet.measurements.table["excluded"].tolist() == excluded
    assert sheet.measurements.results[["mean", "sd", "n", "excluded"]].to_numpy().tolist() == [[100, 1, 3, 2]]
    assert "excluded, so kept in the graph and left out of means and models: lines 2, 3" in notice_text(sheet)


@pytest.mark.parametrize("unknown", ["#N/A", "#DIV/0!", "NaN"])
def test_an_unknown_amount_is_not_zero(tmp_path, unknown):
    rows = [["alloy", "Mg", "Zn", "Ca", "YS"], ["A", "bal.", unknown, 0.2, 1], ["B", "bal.", 1, None, 2]]
    in_csv = read_text(tmp_path, "\n".join(",".join(str(cell or "") for cell in row) for row in rows))
    for sheet in (in_csv, read(write_workbook(tmp_path / "s.xlsx", {"Sheet1": rows}))):
        np.testing.assert_array_equal(sheet.inputs("composition"), [[np.nan, np.nan, 0.2], [99, 1, 0]])
        assert "'Zn': the amount is not known on lines 2" in notice_text(sheet)


def test_na_is_a_name_among_names_and_a_blank_among_numbers(tmp_path):
    sheet = read_text(tmp_path, "sample,ageing,YS\nNA,NA,120\nPA,peak,NA\n", samples=["NA", "PA"])
    assert (sheet.sample.tolist(), sheet.values["ageing"].tolist(), counts(sheet)) == (
        ["NA", "PA"],
        ["NA", "peak"],
        [1],
    )


@pytest.mark.parametrize(
    ("name", "additions"),
    [
        ("AZ31", {"Al": 3, "Zn": 1}),
        ("az31b-h24", {"Al": 3, "Zn": 1}),
        ("WE43", {"Y": 4, "Nd": 3}),
        ("ZE10", {"Zn": 1, "Ce": 0.25}),
        ("ZEK100", {"Zn": 1, "Ce": 0.25, "Zr": 0.25}),
        ("LA141", {"Li": 14, "Al": 1}),
        ("AZ31-0.5Ca as-rolled", {"Al": 3, "Zn": 1, "Ca": 0.5}),
        *((name, None) for name in ("AZ31+Ca", "ST52", "CK45", "ZA27", "AM350", "AA6061", "SS316", "H13", "S1")),
    ],
)
def test_astm_names(name, additions):
    formula = nominal_composition(name)
    assert (formula and formula.amounts) == (additions and {"Mg": 100 - sum(additions.values())} | additions)


def test_an_analysis_comes_before_the_name(tmp_path):
    sheet = read_text(tmp_path, "alloy,Al,Zn,YS\nAZ31,2.8,0.9,1\nAZ61,,,2\n")
    assert sheet.composition.to_dict("list") == {"Mg": [96.3, 93], "Al": [2.8, 6], "Zn": [0.9, 1]}
    assert "nominal one of the ASTM name: AZ61 (Mg-6Al-1Zn)" in notice_text(sheet)


def test_the_cases():
    cases = {path.stem: read(path) for path in CASES.iterdir() if path.suffix in (".csv", ".xlsx")}
    assert {name: sheet.condition.nunique() for name, sheet in cases.items()} == {
        **{"unrecognised_input_averaged": 45, "inputs_taken_as_targets": 4, "alloys_plural": 4, "hot_tests": 3},
        **{
            "mole_ratio_last_element": 4,
            "composition_range": 3,
            "two_worksheets": 6,
            "two_row_header": 4,
            "raw_curve": 1,
        },
    }
    assert cases["inputs_taken_as_targets"].columns("alloy", "measured", "label") == [
        "Alloy code",
        "0.2% Proof Stress (MPa)",
    ]
    assert len(cases["alloys_plural"].composition.drop_duplicates()) == 4
    assert cases["mole_ratio_last_element"].atomic_fractions.loc[2, ["Ti", "Zr"]].tolist() == pytest.approx(
        [0.375, 0.25]
    )
    assert cases["composition_range"].composition["O"].tolist() == [0.12, 0.10, 0.14]
    assert "a range is taken at its middle" in notice_text(cases["composition_range"])
    yields = cases["two_row_header"].measurements.table.query("property == 'Yield strength (MPa)'")
    assert yields["direction"].tolist() == ["RD", "45", "TD"] * 4
