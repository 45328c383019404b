"""A sheet reads alike however it was saved, and an ambiguous one is refused."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from grainkg import GrainKGError
from grainkg_kg.formats.common.text import decode_header
from grainkg_kg.formats.tables import cells
from tests.sheets import notice_text, read, read_text

CLEAN = """\
sample,condition,Mg,Zn (wt%),anneal temperature (°C),direction,yield_MPa,modulus_GPa,note
1.1,A,Bal.,1.5,300,RD,1215.5,45.037,
1.10,A,Bal.,1.5,300,TD,,44.125,redo
m 2,B,Bal.,,350,RD,180,44.900,
"""
SAMPLES = ["1.1", "1.10", "M_2"]


def test_roles_values_and_the_join(tmp_path):
    sheet = read_text(tmp_path, CLEAN, samples=SAMPLES)
    assert list(sheet.roles.values()) == [
        *("sample", "condition", "composition", "composition", "processing", "test", "measured", "measured", "label")
    ]
    assert sheet.sample.tolist() == SAMPLES
    assert sheet.composition.to_dict("list") == {"Mg": [98.5, 98.5, 100], "Zn": [1.5, 1.5, 0]}
    assert sheet.alloy.tolist() == ["Mg-1.5Zn", "Mg-1.5Zn", "Mg"]
    np.testing.assert_array_equal(sheet.values[sheet.find("Yield (MPa)")], [1215.5, np.nan, 180])
    assert read_text(tmp_path, CLEAN, note="test").roles["note"] == "test"


def european(text):
    return text.replace(",", ";").replace(".5", ",5").replace("45.", "45,").replace("44.", "44,")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("note\n", "note\n,,-,-,-,,-,-,\n"), "utf-8"),
        (CLEAN.replace("350", "３５０") + "Total,,,3,950,,1395.5,134.062,\n", "utf-8"),
        (european(CLEAN), "cp1252"),
        (european(CLEAN).replace("1215,5", "1.215,5"), "utf-8"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("Tensile tests, March\nSample:,all\n\n" + CLEAN.replace("\n", "\n,,,\n"), "utf-8"),
        (CLEAN.replace("1215.5", '"1,215.5"').replace("180", "180 ± 4").replace("TD,,", "TD,n/a,"), "utf-8"),
        (CLEAN.replace("1215.5", "1 215.5").replace("180", "180 MPa").replace("1.10,A", " 1.10 , a"), "utf-8"),
        (CLEAN.replace(" (°C)", "").replace("note\n", "note\n,,,,°C,,,,\n"), "utf-8"),
    ],
)
def test_sheets_as_they_are_saved_read_like_the_clean_one(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read_text(tmp_path, text, encoding).values, read_text(tmp_path, CLEAN).values)


def test_a_workbook_with_a_cover_a_title_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    page = book.create_sheet("Data")
    for row in (["Results"], [], ["File", "Condition", "YS (MPa)"], [r"D:\maps\A1.CTF", "x", 1.234], [7, None, None]):
        page.append(row)
    page.merge_cells("B4:B5")
    book.save(tmp_path / "s.xlsx")
    sheet = read(tmp_path / "s.xlsx", samples=["a1", "7"])
    assert (sheet.sample.tolist(), sheet.condition.tolist()) == (["a1", "7"], ["x", "x"])
    assert sheet.values["YS (MPa)"][0] == 1.234


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('sample,load_N\na,"1,234"\n', "line 2, column 'load_N': 1,234 could have a decimal mark or a thousands"),
        ("sample;load_N\na;1.234\nb;980,5\n", "1.234 could have"),
        ("sample;ys\na;1.050\nb;980\nc;1.120\n", "line 2, column 'ys': 1.050 could have"),
        ("sample;ys;el\na;1.050;2,5\nb;1.120;3\n", "1.050 could have"),
        ("sample,time\na,30 min\nb,2\n", "line 3, column 'time': 2 has no unit"),
        ("sample,Mn (wt%)\na,a lot\n", "'a lot', which is not an amount"),
        ("formula,ys\nTi6Al4V,900\nCoCrNi,400\n", "'Ti6Al4V' is not a formula with one meaning"),
        ("sample,yield_MPa\na,120,5\n", "line 2 has 3 cells"),
        ("sample,condition\na,x\na,y\n", "several conditions"),
        ("sample,Zn (wt%),Al (at%)\na,1,2\n", "mixes wt% and at%"),
        ("sample,yield_MPa\n", "no rows"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(GrainKGError, match=cause):
        read_text(tmp_path, text)


def test_text_among_numbers_is_missing_and_reported(tmp_path):
    sheet = read_text(tmp_path, "sample,yield_MPa\na,120\nb,broke\nc,0.2 GPa\nd,130\n")
    np.testing.assert_array_equal(sheet.values["yield_MPa"], [120, np.nan, 200, 130])
    assert "'broke' (line 3)" in notice_text(sheet)


def test_atomic_per_cent_becomes_weight_per_cent(tmp_path):
    sheet = read_text(tmp_path, "sample,Mg (at%),Zn (at%)\na,bal,1\n")
    assert sheet.composition_unit == "wt_pct"
    assert sheet.composition["Zn"][0] == pytest.approx(100 * 65.38 / (65.38 + 99 * 24.305), rel=1e-4)


def test_a_thousands_point_follows_a_file_with_decimal_commas(tmp_path):
    sheet = read_text(tmp_path, "sample;ys;el\na;1.050;2,5\nb;980;3\nc;1.120;4,5\n")
    assert sheet.values["ys"].tolist() == [1050, 980, 1120]
    noted = read_text(tmp_path, 'sample,r,note\na,1.050,"1,2 and 3 broke"\nb,1.120,\n')
    assert noted.values["r"].tolist() == [1.05, 1.12]


def test_a_workbook_with_a_cover_and_no_sample_column(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    page = book.create_sheet("Data")
    for row in (["Zn", "YS"], [2, 120]):
        page.append(row)
    book.save(tmp_path / "s.xlsx")
    assert read(tmp_path / "s.xlsx").cells.to_dict("list") == {"Zn": ["2"], "YS": ["120"]}


@pytest.mark.parametrize("sign", "−–µ°±×é")
def test_a_short_file_in_utf_8_is_never_taken_for_another_encoding(tmp_path, sign):
    (path := tmp_path / "short.csv").write_text(
        text := f"sample,grain,e\na,1,{sign}0.5\na,2,0.25\n", "utf-8", newline=""
    )
    assert cells.read_text(path) == decode_header(path.read_bytes()) == text
