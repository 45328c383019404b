"""How rows are grouped into conditions, filled down, and merged with those of later sheets."""

import io

import pandas as pd
import pytest

from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.tables.reading import parse_cells
from tests.sheets import notice_text, read_text


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("sample,alloy,anneal_C,ys\na,X,300,1\nb,X,300,2\nc,Y,300,3\n", "X|X|c"),
        ("sample,alloy,ys\na,X,120\nb,X,120\nc,X,130\n", "a|a|c"),
        ("sample,alloy,condition,ys\na,AZ31,T6,1\nb,AZ31,T6,\nc,ZK60,T6,\nd,ZK60,F,2\n", "AZ31 T6|AZ31 T6|ZK60 T6|F"),
        ("sample,Mg,Zn,condition\na,bal,2,T6\nb,bal,2.04,T6\nc,bal,3,T6\n", "Mg-2Zn T6|Mg-2Zn T6|Mg-3Zn T6"),
        ("sample,alloy,condition,ys\na,AZ31,T6,120\nb,AZ31B,T6,120\n", "T6|T6"),
        ("sample,alloy,condition,ys\na,X,T6,1\nb,X,T6,2\nc,,T6,3\n", "T6|T6|T6"),
        ("sample,condition,anneal_C,ys\na,O,300,1\nb,O,400,2\n", "O 300 °C|O 400 °C"),
        ("Sample,File,YS\nS1,a.ctf,100\nS1,b.ctf,102\nS2,c.ctf,130\n", "S1|S1|c"),
        ("Specimen,File,alloy\n1,a.ctf,X\n1,b.ctf,Y\n", "a|b"),
        ("sample,anneal_C,scan time (min)\na,300,20\nb,300,35\n", "300 °C|300 °C"),
        (
            "alloy,anneal_C,ys\nX,300,1\nX,300,2\nX,400,3\nY,300,4\n",
            "X 300 °C|X 300 °C|X 400 °C|Y",
        ),
    ],
)
def test_conditions(tmp_path, text, conditions):
    assert read_text(tmp_path, text, samples=list("abcd")).condition.tolist() == conditions.split("|")


def test_a_specimens_result_serves_its_files(tmp_path):
    sheet = read_text(tmp_path, "Sample,File,YS\nS1,a.ctf,100\nS1,b.ctf,\nS2,c.ctf,130\n", samples=list("abc"))
    assert sheet.states_condition.tolist() == [True, True, False]


def test_every_row_has_a_name_that_differs_with_its_material(tmp_path):
    sheet = read_text(tmp_path, "formula,time_h,GS_um,ys\nCoCrNi,1,5,1\nCoCrNi,1,5,2\nCoCrNi,1,9,3\n,,,4\n")
    assert sheet.specimen.tolist() == ["CoCrNi 1 h", "CoCrNi 1 h", "CoCrNi 1 h #2", "row 4"]


def test_what_is_written_once_for_each_group_is_filled_down(tmp_path):
    header = "sample,alloy,Zn,Ca,condition,anneal_C,ys\n"
    sheet = read_text(
        tmp_path, header + "a,X,2,1,hot,300,1\nb,,,,,,\nc,,,,cold,,2\nd,,,,,,\ne,Y,3,,warm,200,3\nf,,,,,,\n"
    )
    full = "a,X,2,1,hot,300,1\nb,X,2,1,hot,300,\nc,X,2,1,cold,,2\nd,X,2,1,cold,,\ne,Y,3,,warm,200,3\nf,Y,3,,warm,200,\n"
    assert "filled down: alloy, Zn, Ca, condition, anneal_C" in notice_text(sheet)
    pd.testing.assert_frame_equal(sheet.cells, read_text(tmp_path, header + full).cells)


@pytest.mark.parametrize(
    "text",
    [
        "sample,alloy\na,X\nb,X\nc,\nd,Y\n",
        "alloy,anneal_C,ys\nX,300,1\nX,,2\nY,300,3\nY,,4\n",
        "alloy,Zn,ys\nZ2,2,1\nPure,,2\n",
    ],
)
def test_other_blanks_stay(tmp_path, text):
    pd.testing.assert_frame_equal(read_text(tmp_path, text).cells, cells(text))


def cells(text):
    return pd.read_csv(io.StringIO(text), dtype="str", keep_default_na=False)


def merged(*texts):
    return merge_sheets({f"{n}.csv": parse_cells(cells(text), {}) for n, text in enumerate(texts)}, list("abc"))


def test_a_newer_sheet_replaces_only_what_it_gives():
    both = merged("sample,condition,ys,uts\na,x,100,200\nb,y,110,210\n", "Sample,YS,hardness\nA,105,60\nc,120,\n")
    results = both.values[["ys", "uts", "hardness"]].groupby([both.sample, both.condition]).sum()
    assert results.T.to_dict("list") == {("a", "x"): [105, 200, 60], ("b", "y"): [110, 210, 0], ("c", "c"): [120, 0, 0]}


@pytest.mark.parametrize(
    ("newer", "results"),
    [
        ("sample,direction,ys\na,TD,150\n", [("RD", 100), ("TD", 150)]),
        ("sample,Orientation,ys\na,0,105\na,90,150\n", [("RD", 105), ("TD", 150)]),
        ("sample,ys\na,105\n", [("RD", 105)]),
    ],
)
def test_a_result_replaces_only_that_of_the_same_test(newer, results):
    both = merged("sample,direction,ys\na,RD,100\n", newer)
    assert list(zip(both.loads(), both.values["ys"], strict=True)) == results


def test_rows_with_no_sample_are_neither_doubled_nor_lost():
    first = "alloy,anneal_C,ys,uts\nX,300,100,\nX,300,100,\nY,300,120,220\n"
    both = merged(first, "Material,anneal_K,ys,uts\n" + "X,573.15,100,200\n" * 3 + "Y,573.15,125,\nZ,673.15,90,\n")
    assert both.values.fillna(0).to_numpy().tolist() == [
        *(["X", 300, 100, 200], ["X", 300, 100, 200], ["Y", 300, 120, 220]),
        *(["X", 300, 100, 200], ["Y", 300, 125, 0], ["Z", 400, 90, 0]),
    ]


def test_sheets_may_write_their_compositions_differently():
    both = merged("Mg,Zn,ys\n97,3,1\n", "Mg (at%),Zn (at%),ys\nBal.,0.7529,2\n", "formula,ys\nMg-4Zn,3\nMg-3Zn,1\n")
    assert both.composition["Zn"].tolist() == pytest.approx([3, 2, 4], abs=1e-3)


def test_a_study_of_sheets_alone_grows(study, tmp_path):
    def ingest(name, rows):
        (tmp_path / name).write_text("alloy,ys\n" + rows)
        assert not study.ingest(sheet=tmp_path / name).failed
        return study.status()["conditions"]

    assert ingest("a.csv", "Mg-1Zn,100\n") == 1
    assert ingest("a.csv", "Mg-1Zn,100\nMg-2Zn,110\n") == 2
    assert ingest("b.csv", "Mg-2Zn,110\nMg-3Zn,120\n") == 3


def test_alloys_with_no_maps_may_join_a_study_of_maps(study, lab, tmp_path):
    study.ingest(lab.maps, sheet=lab.sheet)
    (tmp_path / "more.csv").write_text("alloy,yield_MPa\nMg-5Zn,150\n")
    assert not study.ingest(sheet=tmp_path / "more.csv").failed
    assert study.status()["conditions"] == 4
