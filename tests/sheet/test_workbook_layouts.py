"""One simulated lab, written down in many ordinary ways. Each must give the same conditions, maps and tests."""

from itertools import product

import numpy as np
import pytest

from grainkg_kg.sheet.properties import known_property
from tests.sheets import read, told, workbook

ALLOYS = {"AZ31": {"Al": 2.9, "Zn": 0.9}, "ZE10": {"Zn": 1.3, "Ce": 0.2}}
CONDITIONS = list(product(ALLOYS, (350, 450)))
WAYS, THREE = ("RD", "45", "TD"), (1, 2, 3)
_random = np.random.default_rng(0)
YIELD = {
    (*c, way): _random.normal(200 - c[1] / 5 + 9 * n, 3, 3).round(1).tolist()
    for c in CONDITIONS
    for n, way in enumerate(WAYS)
}
IE = dict(zip(CONDITIONS, ([3.4, 3.5, 3.4], [3.9, 3.9, 3.9], [6.5, 6.7, 6.5], [8.4, 8.2, 8.3]), strict=True))
MAPS = {(alloy, heat): [f"{alloy}_{heat}C_1h Site {n}" for n in (1, 2)] for alloy, heat in CONDITIONS}
SAMPLES = [name for names in MAPS.values() for name in names]
CODES = dict(zip(CONDITIONS, ("K7", "K8", "M1", "M2"), strict=True))
TESTS = [(*key, n, values[n - 1]) for key, values in YIELD.items() for n in THREE]


def anneal(heat):
    return f"{heat}°C/1h"


def usual(**changed):
    worksheets = {
        "Tensile": [
            ["Alloy", "Anneal", "Direction", "Specimen", "Rp0.2 (MPa)"],
            *([a, anneal(h), w, n, v] for a, h, w, n, v in TESTS),
        ],
        "Erichsen": [
            ["Alloy", "Anneal", "IE 1 (mm)", "IE 2 (mm)", "IE 3 (mm)"],
            *([a, anneal(h), *v] for (a, h), v in IE.items()),
        ],
        "Composition": [
            ["Alloy", "Al", "Zn", "Ce", "Mg"],
            *([a, *map(c.get, ("Al", "Zn", "Ce")), "bal."] for a, c in ALLOYS.items()),
        ],
        "EBSD": [["File", "Alloy", "Anneal"], *([f"{m}.ctf", a, anneal(h)] for (a, h), ms in MAPS.items() for m in ms)],
    } | changed
    return {name: rows for name, rows in worksheets.items() if rows}


def coded(in_list, in_tests, in_maps, codes=CODES):
    return usual(
        Conditions=[
            [in_list, "Alloy", "Annealing temp (°C)", "Time (min)"],
            *([code, a, h, 60] for (a, h), code in codes.items()),
        ],
        Tensile=[
            [in_tests, "Angle (°)", "YS [MPa]"],
            *([codes[a, h], {"RD": 0, "45": 45, "TD": 90}[w], v] for a, h, w, _, v in TESTS),
        ],
        Erichsen=[[in_tests, "Erichsen index (mm)"], *([codes[c], v] for c, values in IE.items() for v in values)],
        EBSD=[[in_maps, "EBSD file"], *([codes[c], m] for c, ms in MAPS.items() for m in ms)],
    )


def wide(upper, lower):
    return [upper, *lower, *([a, anneal(h), *(v for w in WAYS for v in YIELD[a, h, w])] for a, h in CONDITIONS)]


def in_one_worksheet(worksheets):
    return [row for name, rows in worksheets.items() for row in ([name], *rows, [])]


def side_by_side(left, right):
    return [
        [*(left[n] if n < len(left) else [None] * len(left[0])), None, *(right[n] if n < len(right) else [])]
        for n in range(max(len(left), len(right)))
    ]


def with_means():
    rows = [["Alloy", "Anneal", "Direction", "Specimen", "Rp0.2 (MPa)"]]
    for (a, h, w), values in YIELD.items():
        rows += [[a, anneal(h), w, n, v] for n, v in zip(THREE, values, strict=True)]
        rows += [[None, None, None, "Mean", np.mean(values)], [None, None, None, "SD", np.std(values)]]
    return [*rows, [], ["* All specimens were cut by wire erosion."]]


LAYOUTS = {
    "as usual": usual(),
    "in another order, with a cover": {"Read me": [["Kept by the lab"], ["Ask before you edit"]]}
    | dict(reversed(usual().items())),
    "a list of conditions": coded("Condition", "Condition", "Condition"),
    "joined by an ID": coded("ID", "ID", "ID"),
    "joined by a number": coded("No.", "No.", "No.", dict(zip(CONDITIONS, (1, 2, 3, 4), strict=True))),
    "joined by a sample's name": coded("Sample", "Sample", "Sample"),
    "a heading of its own in each": coded("Code", "Sample ID", "Condition"),
    "other spellings": usual(
        Erichsen=[
            ["material", "Heat treatment", "IE1", "IE2", "IE3", "Mean", "SD"],
            *([a.lower(), f"{h} °C, 60 min", *v, np.mean(v), np.std(v)] for (a, h), v in IE.items()),
        ],
        EBSD=[
            ["Alloy", "T (K)", "t (h)", "Map"],
            *([f"{a[:2]} {a[2:]}", h + 273.15, 1, f"D:\\ebsd\\{m}.CTF"] for (a, h), ms in MAPS.items() for m in ms),
        ],
    ),
    "the treatment as the condition": usual(
        Erichsen=[["Alloy", "Condition", "IE (mm)"], *([a, f"{h}C 1h", v] for (a, h), vs in IE.items() for v in vs)]
    ),
    "three rows of header": usual(
        Tensile=wide(
            ["Alloy", "Anneal", "Yield strength (MPa)"],
            [[None, None, "RD", None, None, "45°", None, None, "TD"], [None, None, *THREE * 3]],
        )
    ),
    "the upper row has only the groups": usual(
        Tensile=wide(
            [None, None, "RD", None, None, "45°", None, None, "TD"],
            [["Alloy", "Anneal", *["YS 1", "YS 2", "YS 3"] * 3]],
        )
    ),
    "directions in the headings": usual(
        Tensile=[
            ["Alloy", "Anneal", "No.", "YS_0 (MPa)", "YS_45 (MPa)", "YS_90 (MPa)"],
            *([a, anneal(h), n, *(YIELD[a, h, w][n - 1] for w in WAYS)] for a, h in CONDITIONS for n in THREE),
        ]
    ),
    "numbered columns under a title": usual(
        Erichsen=[
            ["Erichsen index (mm)"],
            [],
            ["Alloy", "Anneal", "Test 1", "Test 2", "Test 3"],
            *usual()["Erichsen"][1:],
        ]
    ),
    "a group over numbers": usual(
        Erichsen=[
            ["Alloy", "Anneal", "IE (mm)"],
            [None, None, 1, 2, 3, "Average"],
            *([*row, np.mean(row[2:])] for row in usual()["Erichsen"][1:]),
        ]
    ),
    "a group over the anneal": usual(
        EBSD=[
            ["File", "Alloy", "Anneal"],
            [None, None, "T (°C)", "t (min)"],
            *([m, a, h, 60] for (a, h), ms in MAPS.items() for m in ms),
        ]
    ),
    "a worksheet for each alloy": usual(
        Tensile=None,
        **{
            alloy: [["Anneal", "Direction", "YS"], *([anneal(h), w, v] for a, h, w, _, v in TESTS if a == alloy)]
            for alloy in ALLOYS
        },
    ),
    "a worksheet for each condition": usual(
        Tensile=None,
        **{
            f"{a} {h}C 1h": [["Direction", "YS"], *([w, v] for w in WAYS for v in YIELD[a, h, w])]
            for a, h in CONDITIONS
        },
    ),
    "a worksheet for each direction": usual(
        Tensile=None,
        **{
            way.replace("45", "45°"): [
                ["Alloy", "Anneal", "YS"],
                *([a, anneal(h), v] for a, h, w, _, v in TESTS if w == way),
            ]
            for way in WAYS
        },
    ),
    "a worksheet for each batch": usual(
        Tensile=None,
        **{
            f"batch {k}": [
                ["Alloy", "Anneal", "Direction", "YS"],
                *([a, anneal(h), w, v] for a, h, w, n, v in TESTS if n == k),
            ]
            for k in THREE
        },
    ),
    "all on one worksheet": {"Data": in_one_worksheet(usual())},
    "side by side": usual(Erichsen=side_by_side(usual()["Erichsen"], usual()["Composition"]), Composition=None),
    "subtitles": usual(
        Erichsen=[
            ["Anneal", "IE 1", "IE 2", "IE 3"],
            *(row for alloy in ALLOYS for row in ([alloy], *([anneal(h), *IE[alloy, h]] for h in (350, 450)))),
        ]
    ),
    "written once for each group": usual(
        Tensile=[
            usual()["Tensile"][0],
            *(
                [
                    a if (h, w, n) == (350, "RD", 1) else None,
                    anneal(h) if (w, n) == ("RD", 1) else None,
                    w if n == 1 else None,
                    n,
                    v,
                ]
                for a, h, w, n, v in TESTS
            ),
        ]
    ),
    "a name for each specimen": usual(
        Tensile=[
            ["Specimen", "Alloy", "Anneal", "Direction", "YS"],
            *([f"T{k:02}", a, anneal(h), w, v] for k, (a, h, w, _, v) in enumerate(TESTS)),
        ]
    ),
    "sample names for specimens": usual(
        Tensile=[
            ["Sample", "Alloy", "Anneal", "Direction", "YS"],
            *([f"{a}-{h}-{w}-{n}", a, anneal(h), w, v] for a, h, w, n, v in TESTS),
        ]
    ),
    "the specimens' sizes": usual(
        Tensile=[
            ["Alloy", "Anneal", "Direction", "Width (mm)", "YS (MPa)", "Fmax (kN)"],
            *([a, anneal(h), w, 6 + k % 7 / 100, v, round(v / 90, 2)] for k, (a, h, w, _, v) in enumerate(TESTS)),
        ]
    ),
    "means under the replicates": usual(Tensile=with_means()),
    "a worksheet of means": usual(
        Summary=[
            ["Alloy", "Anneal", "Direction", "Rp0.2 (MPa)"],
            *([a, anneal(h), w, round(np.mean(v))] for (a, h, w), v in YIELD.items()),
        ]
    ),
    "a row for each value": usual(
        Tensile=[
            ["Alloy", "Anneal", "Direction", "Property", "Value", "Unit"],
            *([a, anneal(h), w, "Yield strength", v, "MPa"] for a, h, w, _, v in TESTS),
            *([a, anneal(h), None, "IE", v, "mm"] for (a, h), vs in IE.items() for v in vs),
        ],
        Erichsen=None,
        Composition=[
            ["Alloy", "Element", "wt%"],
            *([a, symbol, amount] for a, c in ALLOYS.items() for symbol, amount in c.items()),
        ],
    ),
    "a column for each alloy": usual(
        Composition=[
            ["Element (wt%)", *ALLOYS],
            *([symbol, *(c.get(symbol, "-") for c in ALLOYS.values())] for symbol in ("Al", "Zn", "Ce")),
            ["Mg", "Bal.", "Bal."],
        ]
    ),
    "nominal and measured": usual(
        Composition=[
            ["Alloy", "Kind", "Composition (wt%)"],
            [None, None, "Al", "Zn", "Ce"],
            ["AZ31", "nominal", 3, 1],
            ["AZ31", "measured", 2.9, 0.9],
            ["ZE10", "measured", None, 1.3, 0.2],
            ["WE43", "nominal", None, 0.1],
        ]
    ),
    "maps in columns": usual(
        EBSD=[["Alloy", "Anneal", "Map 1", "Map 2"], *([a, anneal(h), *ms] for (a, h), ms in MAPS.items())]
    ),
    "maps in one cell": usual(
        EBSD=[
            ["Alloy", "Anneal", "Files"],
            *([a, anneal(h), "; ".join(f"{m}.ctf" for m in ms)] for (a, h), ms in MAPS.items()),
        ]
    ),
    "no list of the maps": usual(EBSD=None),
    "results repeated for each map": usual(
        Tensile=[
            ["File", "Alloy", "Anneal", "Direction", "YS"],
            *([m, a, anneal(h), w, v] for a, h, w, _, v in TESTS for m in MAPS[a, h]),
        ],
        EBSD=None,
    ),
}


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
    found = table.groupby(["condition", "property", "direction", "test"])["value"].agg(sorted).droplevel("test")
    expected = {(conditions[a, h], "yield", way): sorted(values) for (a, h, way), values in YIELD.items()}
    assert found.index.is_unique
    assert found.to_dict() == expected | {
        (conditions[key], "erichsen", ""): sorted(values) for key, values in IE.items()
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_same_lab(tmp_path, layout):
    check_is_the_lab(read(workbook(tmp_path / "lab.xlsx", LAYOUTS[layout]), samples=SAMPLES))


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
    assert words in told(read(workbook(tmp_path / "lab.xlsx", LAYOUTS[layout]), samples=SAMPLES))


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
    results = read(workbook(tmp_path / "lab.xlsx", worksheets)).measurements.results
    assert results["mean"].tolist() == [170, 90]
    assert results["test"].tolist() == tests if tests else results["condition"].nunique() == 2


def test_a_test_that_could_be_of_several_conditions_joins_none(tmp_path):
    sheet = read(workbook(tmp_path / "lab.xlsx", usual(Hardness=[["Alloy", "HV"], ["AZ31", 60]])))
    assert sheet.condition.nunique() == 5
    assert "worksheet Hardness: it has no column Anneal temperature (°C)" in told(sheet)


def test_a_setting_of_one_kind_of_test_leaves_the_conditions_whole(tmp_path):
    rows = [
        [a, anneal(h), oil, v + more]
        for (a, h), vs in IE.items()
        for oil, more in (("PTFE", 1), ("dry", 0))
        for v in vs
    ]
    sheet = read(workbook(tmp_path / "lab.xlsx", usual(Erichsen=[["Alloy", "Anneal", "Lubricant", "IE"], *rows])))
    results = sheet.measurements.results.query("property == 'IE'")
    assert (sheet.condition.nunique(), set(results["test"]), set(results["n"])) == (
        4,
        {"lubricant PTFE", "lubricant dry"},
        {3},
    )
