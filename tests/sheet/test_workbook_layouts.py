"""Every layout of one lab's workbook must give the same conditions, maps and tests."""

import pytest

from grainkg_kg.sheet.vocabulary.properties import known_property
from tests.sheet.layouts import ALLOYS, IE, LAYOUTS, MAPS, SAMPLES, YIELD, anneal, usual
from tests.sheets import notice_text, read, write_workbook


def check_is_the_lab(sheet):
    conditions = {}
    for key, maps in MAPS.items():
        (conditions[key],) = {sheet.condition_of[name] for name in maps}
        amounts = sheet.composition[sheet.condition == conditions[key]].drop_duplicates().drop(columns="Mg")
        assert amounts.loc[:, amounts.any()].to_dict("records") == [ALLOYS[key[0]]]
    assert sorted(conditions.values()) == sorted(sheet.condition.unique())
    assert sheet.unmatched(sheet.condition_of) == ([], [])
    table = sheet.measurements.table
    table = table.assign(property=table["property"].map(known_property)).dropna(subset="property")
    by_test = table.groupby(["condition", "property", "direction", "test"])["value"].agg(sorted).droplevel("test")
    expected = {(conditions[a, h], "yield", way): sorted(values) for (a, h, way), values in YIELD.items()}
    assert by_test.index.is_unique
    assert by_test.to_dict() == expected | {
        (conditions[key], "erichsen", ""): sorted(values) for key, values in IE.items()
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_same_lab(tmp_path, layout):
    check_is_the_lab(read(write_workbook(tmp_path / "lab.xlsx", LAYOUTS[layout]), samples=SAMPLES))


@pytest.mark.parametrize(
    "layout", ["as usual", "joined by an ID", "three rows of header", "a worksheet for each alloy"]
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_file_for_each_table_gives_the_same_lab(tmp_path, layout, order):
    for name, rows in LAYOUTS[layout].items():
        width = max(map(len, rows))
        lines = (
            ";".join("" if cell is None else str(cell) for cell in [*row, *[None] * (width - len(row))]) for row in rows
        )
        (tmp_path / f"{name}.csv").write_text("\n".join(lines), "utf-8")
    check_is_the_lab(read(*sorted(tmp_path.iterdir())[::order], samples=SAMPLES))


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ("in another order, with a cover", "Read me: "),
        ("other spellings", "sum up the replicates beside them, and are left out: Mean, SD"),
        ("a worksheet for each alloy", "every row has Alloy = ZE10"),
        ("means under the replicates", "sum up other rows: lines 5, 6, 10"),
        ("a worksheet of means", "only repeat or average those of 'Tensile'"),
        ("nominal and measured", "not used: WE43"),
        ("no list of the maps", "joined to the conditions whose names they bear"),
        ("results repeated for each map", "is one test: YS"),
    ],
)
def test_what_was_left_out_or_assumed_is_said(tmp_path, layout, words):
    assert words in notice_text(read(write_workbook(tmp_path / "lab.xlsx", LAYOUTS[layout]), samples=SAMPLES))


@pytest.mark.parametrize(
    ("names", "tests"),
    [
        (("Tension", "Compression"), ["tension", "compression"]),
        (("Results", "Compression"), ["tension", "compression"]),
        (("RT", "200 °C"), ["25 °C", "200 °C"]),
        (("1e-3 s-1", "0.1 s-1"), ["strain rate 0.001 /s", "strain rate 0.1 /s"]),
        (("in air", "in brine"), None),
    ],
)
def test_worksheets_of_unlike_tests_are_not_averaged(tmp_path, names, tests):
    worksheets = {
        name: [["Alloy", "Anneal", "YS"], ["AZ31", "350°C/1h", value]]
        for name, value in zip(names, (170, 90), strict=True)
    }
    results = read(write_workbook(tmp_path / "lab.xlsx", worksheets)).measurements.results
    assert results["mean"].tolist() == [170, 90]
    assert results["test"].tolist() == tests if tests else results["condition"].nunique() == 2


def test_a_test_that_could_be_of_several_conditions_joins_none(tmp_path):
    sheet = read(write_workbook(tmp_path / "lab.xlsx", usual(Hardness=[["Alloy", "HV"], ["AZ31", 60]])))
    assert sheet.condition.nunique() == 5
    assert "worksheet Hardness: it has no column Anneal temperature (°C)" in notice_text(sheet)


def test_a_setting_of_one_kind_of_test_leaves_the_conditions_whole(tmp_path):
    rows = [
        [a, anneal(h), oil, v + more]
        for (a, h), vs in IE.items()
        for oil, more in (("PTFE", 1), ("dry", 0))
        for v in vs
    ]
    sheet = read(write_workbook(tmp_path / "lab.xlsx", usual(Erichsen=[["Alloy", "Anneal", "Lubricant", "IE"], *rows])))
    results = sheet.measurements.results.query("property == 'IE'")
    assert (sheet.condition.nunique(), set(results["test"]), set(results["n"])) == (
        4,
        {"lubricant PTFE", "lubricant dry"},
        {3},
    )
