"""Raw stress-strain curves give their yield, strength and elongation, and join their conditions."""

import numpy as np
import pandas as pd
import pytest

from grainkg import GrainKGError
from tests.sheets import read, read_text, write_workbook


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
    sheet = read_text(tmp_path, titles + pd.DataFrame(columns(strain, stress)).to_csv(index=False))
    assert sheet.measurements.table.set_index("property")["value"].to_dict() == pytest.approx(truth, rel=0.005)
    assert sheet.origins["curve"][0].stress_MPa == pytest.approx(stress, abs=1e-4)


def test_a_curve_in_compression_has_only_a_yield_and_one_of_force_needs_an_area(tmp_path):
    strain, stress, _ = tensile_curve(80)
    results = read_text(
        tmp_path, pd.DataFrame({"strain": -strain, "stress_MPa": -stress}).to_csv(index=False)
    ).measurements.results
    assert results[["property", "test", "mean"]].to_numpy().tolist() == [
        ["yield_MPa", "compression", pytest.approx(80, rel=0.005)]
    ]
    with pytest.raises(GrainKGError, match="the specimen's area"):
        read_text(tmp_path, pd.DataFrame({"strain": strain, "Force (N)": stress}).to_csv(index=False))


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
    sheet = read(write_workbook(tmp_path / "s.xlsx", worksheets))
    yields = sheet.measurements.results.query("property == 'Rp0.2 (MPa)'").round({"mean": 0})
    assert yields[["condition", "direction", "mean", "n"]].to_numpy().tolist() == [
        *(["AZ31 350 °C 1 h", "RD", 171, 1], ["AZ31 450 °C 1 h", "RD", 145, 2]),
        *(["ZE10", "TD", 100, 2], ["ZE10", "RD", 120, 1]),
    ]
    assert sheet.origins["curve"].count() == 5
