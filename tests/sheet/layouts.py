"""One simulated lab, written down in many ordinary ways."""

from itertools import product

import numpy as np

ALLOYS = {"AZ31": {"Al": 2.9, "Zn": 0.9}, "ZE10": {"Zn": 1.3, "Ce": 0.2}}
CONDITIONS = list(product(ALLOYS, (350, 450)))
DIRECTIONS, REPLICATES = ("RD", "45", "TD"), (1, 2, 3)
_random = np.random.default_rng(0)
YIELD = {
    (*c, direction): _random.normal(200 - c[1] / 5 + 9 * n, 3, 3).round(1).tolist()
    for c in CONDITIONS
    for n, direction in enumerate(DIRECTIONS)
}
IE = dict(zip(CONDITIONS, ([3.4, 3.5, 3.4], [3.9, 3.9, 3.9], [6.5, 6.7, 6.5], [8.4, 8.2, 8.3]), strict=True))
MAPS = {(alloy, heat): [f"{alloy}_{heat}C_1h Site {n}" for n in (1, 2)] for alloy, heat in CONDITIONS}
SAMPLES = [name for names in MAPS.values() for name in names]
CODES = dict(zip(CONDITIONS, ("K7", "K8", "M1", "M2"), strict=True))
TESTS = [(*key, n, values[n - 1]) for key, values in YIELD.items() for n in REPLICATES]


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
    return [upper, *lower, *([a, anneal(h), *(v for w in DIRECTIONS for v in YIELD[a, h, w])] for a, h in CONDITIONS)]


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
        rows += [[a, anneal(h), w, n, v] for n, v in zip(REPLICATES, values, strict=True)]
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
            [[None, None, "RD", None, None, "45°", None, None, "TD"], [None, None, *REPLICATES * 3]],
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
            *(
                [a, anneal(h), n, *(YIELD[a, h, w][n - 1] for w in DIRECTIONS)]
                for a, h in CONDITIONS
                for n in REPLICATES
            ),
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
            f"{a} {h}C 1h": [["Direction", "YS"], *([w, v] for w in DIRECTIONS for v in YIELD[a, h, w])]
            for a, h in CONDITIONS
        },
    ),
    "a worksheet for each direction": usual(
        Tensile=None,
        **{
            direction.replace("45", "45°"): [
                ["Alloy", "Anneal", "YS"],
                *([a, anneal(h), v] for a, h, w, _, v in TESTS if w == direction),
            ]
            for direction in DIRECTIONS
        },
    ),
    "a worksheet for each batch": usual(
        Tensile=None,
        **{
            f"batch {k}": [
                ["Alloy", "Anneal", "Direction", "YS"],
                *([a, anneal(h), w, v] for a, h, w, n, v in TESTS if n == k),
            ]
            for k in REPLICATES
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
