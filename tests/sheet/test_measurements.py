"""Every test is one measurement, and unlike tests are never averaged."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grainkg import GrainKGError
from grainkg_kg.sheet.designations import nominal_composition
from grainkg_kg.sheet.treatments import parse_treatment
from tests.sheet.test_sheet import sheet
from tests.sheets import read, told, workbook

CASES = Path(__file__).parents[1] / "cases"


def counts(found):
    return found.measurements.results["n"].tolist()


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
    assert counts(sheet(tmp_path, text, samples="abc")) == replicates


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
    found = sheet(tmp_path, designed("Qx", levels, last))
    assert (found.roles["Qx"], counts(found)) == ("processing", [1] * 15)
    assert "taken for settings" in told(found)


def test_a_setting_need_not_have_levels(tmp_path):
    assert counts(sheet(tmp_path, designed("Qx", lambda n: (1.3 * n, 2.9 * n, 4.1 * n)))) == [1] * 15


def test_an_unknown_result_of_replicates_stays_a_result(tmp_path):
    values = np.random.default_rng(0).normal([200, 40], [3, 6], (12, 2)).round(1)
    found = sheet(
        tmp_path,
        pd.DataFrame({"alloy": np.repeat(list("WXYZ"), 3), "YS (MPa)": values[:, 0], "Qx": values[:, 1]}).to_csv(
            index=False
        ),
    )
    assert (found.roles["Qx"], counts(found)) == ("measured", [3] * 8)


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
    assert set(counts(sheet(tmp_path, text, samples="a"))) == {1}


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
    found = sheet(
        tmp_path, pd.DataFrame({"alloy": "X", "YS": [10, 20, 99, 100, 101], heading: cells}).to_csv(index=False)
    )
    assert found.measurements.table["excluded"].tolist() == excluded
    assert found.measurements.results[["mean", "sd", "n", "excluded"]].to_numpy().tolist() == [[100, 1, 3, 2]]
    assert "excluded, so kept in the graph and left out of means and models: lines 2, 3" in told(found)


@pytest.mark.parametrize("unknown", ["#N/A", "#DIV/0!", "NaN"])
def test_an_unknown_amount_is_not_zero(tmp_path, unknown):
    rows = [["alloy", "Mg", "Zn", "Ca", "YS"], ["A", "bal.", unknown, 0.2, 1], ["B", "bal.", 1, None, 2]]
    in_csv = sheet(tmp_path, "\n".join(",".join(str(cell or "") for cell in row) for row in rows))
    for found in (in_csv, read(workbook(tmp_path / "s.xlsx", {"Sheet1": rows}))):
        np.testing.assert_array_equal(found.inputs("composition"), [[np.nan, np.nan, 0.2], [99, 1, 0]])
        assert "'Zn': the amount is not known on lines 2" in told(found)


def test_na_is_a_name_among_names_and_a_blank_among_numbers(tmp_path):
    found = sheet(tmp_path, "sample,ageing,YS\nNA,NA,120\nPA,peak,NA\n", samples=["NA", "PA"])
    assert (found.sample.tolist(), found.values["ageing"].tolist(), counts(found)) == (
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
    found = sheet(tmp_path, "alloy,Al,Zn,YS\nAZ31,2.8,0.9,1\nAZ61,,,2\n")
    assert found.composition.to_dict("list") == {"Mg": [96.3, 93], "Al": [2.8, 6], "Zn": [0.9, 1]}
    assert "nominal one of the ASTM name: AZ61 (Mg-6Al-1Zn)" in told(found)


def test_the_cases():
    found = {path.stem: read(path) for path in CASES.iterdir() if path.suffix in (".csv", ".xlsx")}
    assert {name: sheet.condition.nunique() for name, sheet in found.items()} == {
        **{"unrecognised_input_averaged": 45, "inputs_taken_as_targets": 4, "alloys_plural": 4, "hot_tests": 3},
        **{
            "mole_ratio_last_element": 4,
            "composition_range": 3,
            "two_worksheets": 6,
            "two_row_header": 4,
            "raw_curve": 1,
        },
    }
    assert found["inputs_taken_as_targets"].columns("alloy", "measured", "label") == [
        "Alloy code",
        "0.2% Proof Stress (MPa)",
    ]
    assert len(found["alloys_plural"].composition.drop_duplicates()) == 4
    assert found["mole_ratio_last_element"].atomic_fractions.loc[2, ["Ti", "Zr"]].tolist() == pytest.approx(
        [0.375, 0.25]
    )
    assert found["composition_range"].composition["O"].tolist() == [0.12, 0.10, 0.14]
    assert "a range is taken at its middle" in told(found["composition_range"])
    yields = found["two_row_header"].measurements.table.query("property == 'Yield strength (MPa)'")
    assert yields["direction"].tolist() == ["RD", "45", "TD"] * 4


def tensile_curve(strength=150.0, noise=0.0):
    """Ramberg and Osgood's curve, whose 0.2% yield is `strength`, with slack grips and a fracture."""
    stress = np.linspace(0, 1.5 * strength, 600)
    strain = stress / 45_000 + 0.002 * (stress / strength) ** 11
    elongation = 100 * strain[-1]
    strain = np.concatenate([np.linspace(0, 0.001, 20, endpoint=False), strain + 0.001, strain[-1] + [0.002, 0.003]])
    stress = np.concatenate([np.zeros(20), stress, [30, 0]]) + np.random.default_rng(0).normal(0, noise, len(strain))
    return strain, stress, {"yield_MPa": strength, "uts_MPa": 1.5 * strength, "elongation_pct": elongation}


@pytest.mark.parametrize(
    ("titles", "columns"),
    [
        ("", lambda e, s: {"Time (s)": np.arange(len(e)), "Strain": e, "Stress (MPa)": s}),
        ("", lambda e, s: {"Tensile stress [GPa]": s / 1000, "Tensile strain [%]": 100 * e}),
        ("", lambda e, s: {"strain": 100 * e, "stress": s}),
        ("", lambda e, s: {"True strain": np.log1p(e), "True stress (MPa)": s * (1 + e)}),
        (
            "Width (mm),6\nThickness (mm),1.5\nGauge length (mm),25\n\n",
            lambda e, s: {"Extension (mm)": 25 * e, "Load (kN)": 0.009 * s},
        ),
    ],
)
def test_a_raw_curve_gives_its_yield_strength_and_elongation(tmp_path, titles, columns):
    strain, stress, truth = tensile_curve(noise=0.2)
    found = sheet(tmp_path, titles + pd.DataFrame(columns(strain, stress)).to_csv(index=False))
    assert found.measurements.table.set_index("property")["value"].to_dict() == pytest.approx(truth, rel=0.005)
    assert found.origins["curve"][0].stress_MPa == pytest.approx(stress, abs=1e-4)


def test_a_curve_in_compression_has_only_a_yield_and_one_of_force_needs_an_area(tmp_path):
    strain, stress, _ = tensile_curve(80)
    results = sheet(
        tmp_path, pd.DataFrame({"strain": -strain, "stress_MPa": -stress}).to_csv(index=False)
    ).measurements.results
    assert results[["property", "test", "mean"]].to_numpy().tolist() == [
        ["yield_MPa", "compression", pytest.approx(80, rel=0.005)]
    ]
    with pytest.raises(GrainKGError, match="the specimen's area"):
        sheet(tmp_path, pd.DataFrame({"strain": strain, "Force (N)": stress}).to_csv(index=False))


def test_curves_join_their_conditions_and_do_not_double_a_typed_result(tmp_path):
    points = {strength: np.column_stack(tensile_curve(strength)[:2]).tolist() for strength in (170, 150, 120, 100)}
    worksheets = {
        "Tensile": [
            ["Alloy", "Anneal", "Direction", "Rp0.2 (MPa)"],
            ["AZ31", "350°C/1h", "RD", 171],
            ["AZ31", "450°C/1h", "RD", 140],
        ],
        "AZ31 350C RD": [["Strain", "Stress (MPa)"], *points[170]],
        "Pairs": [
            ["AZ31_450C RD", None, "ZE10 450C/1h TD"],
            ["Strain", "Stress (MPa)"] * 2,
            *(a + b for a, b in zip(points[150], points[100], strict=True)),
        ],
        "Long": [
            ["Alloy", "Anneal", "Direction", "Strain", "Stress (MPa)"],
            *(["ZE10", "450°C/1h", way, *point] for way, s in (("RD", 120), ("TD", 100)) for point in points[s]),
        ],
    }
    found = read(workbook(tmp_path / "s.xlsx", worksheets))
    yields = found.measurements.results.query("property == 'Rp0.2 (MPa)'").round({"mean": 0})
    assert yields[["condition", "direction", "mean", "n"]].to_numpy().tolist() == [
        *(["AZ31 350 °C 1 h", "RD", 171, 1], ["AZ31 450 °C 1 h", "RD", 145, 2]),
        *(["ZE10", "TD", 100, 2], ["ZE10", "RD", 120, 1]),
    ]
    assert found.origins["curve"].count() == 5
