import re

import numpy as np
import pandas as pd
import pytest

GRAINS = """\
sample,grain,phi1,Phi,phi2,area_um2
A,1,0,0,0,12.5
A,2,0,40.5,0,50
A,7,0,86.3,0,2.25
B,1,10,20,30,1
"""
BOUNDARIES = """\
sample,grain_a,grain_b,length_um
A,1,2,3.5
A,7,1,1.5
"""


def folder(path, grains=GRAINS, boundaries=BOUNDARIES):
    path.mkdir(exist_ok=True)
    (path / "grains.csv").write_text(grains, encoding="utf-8")
    (path / "boundaries.csv").write_text(boundaries, encoding="utf-8")
    return path


def test_many_samples_in_one_table(study, tmp_path):
    assert study.ingest(folder(tmp_path / "t"), phase="Mg").added == ["A", "B"]
    a, b = study.microstructures().values()
    assert a.boundaries[["grain_a", "grain_b", "length_um"]].to_numpy().tolist() == [[1, 2, 3.5], [1, 7, 1.5]]
    assert a.boundaries["misorientation_deg"].tolist() == pytest.approx([40.5, 86.3])
    assert a.connections().share.tolist() == [0.7, 0.3, 1, 1]
    assert b.boundaries.empty


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "Grains of March\n\n" + text.replace(",", "\t").replace("\n", "\r\n\r\n"),
        lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
        lambda text: text.replace("area_um2", "Area (µm²)").replace("phi1,Phi,phi2", "φ1 (°),Φ (°),φ2 (°)"),
        lambda text: text.replace("\n", "\n,-,-,-\n", 1) + "Total,11,10,146.8\n",
        lambda text: text.replace("A,1,2,3.5", "A,1,2,3\nA,1,2,0.5\nA,2,1,3.5"),
    ],
)
def test_tables_as_they_are_saved_give_the_same_samples(study, tmp_path, change):
    study.ingest(folder(tmp_path / "t"), phase="Mg")
    report = study.ingest(folder(tmp_path / "t", change(GRAINS), change(BOUNDARIES)), phase="Mg")
    assert (report.unchanged, report.failed) == (["A", "B"], [])


def test_a_3d_parquet_table_with_no_boundary_areas(study, tmp_path):
    (path := tmp_path / "cube").mkdir()
    grains = {"grain": [1, 2, 3], "phi1_rad": 0.0, "Phi_rad": [0, 0.5, 1], "phi2_rad": 0.0, "volume_mm3": np.pi / 6}
    pd.DataFrame(grains).to_parquet(path / "grains.parquet")
    pd.DataFrame({"grain_a": [1, 1], "grain_b": [2, 3]}).to_parquet(path / "boundaries.parquet")
    study.ingest(path, phase="m-3m")
    cube = study.microstructures()["cube"]
    assert cube.dimensions == 3
    assert cube.grains["diameter_um"].tolist() == pytest.approx([1000] * 3)
    assert cube.boundaries["misorientation_deg"].tolist() == pytest.approx([np.degrees(0.5), 90 - np.degrees(1)])
    assert cube.connections().share.tolist() == [0.5, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("grains", "boundaries", "cause", "added"),
    [
        (GRAINS + "A,2,0,0,0,1\n", BOUNDARIES, "sample A: grain 2 is listed twice", ["B"]),
        (GRAINS.replace("12.5", "-1"), BOUNDARIES, "sample A: grain 1 lacks", ["B"]),
        (GRAINS, BOUNDARIES + "B,1,9,1\n", "sample B: a boundary touches grain 9", ["A"]),
        (GRAINS.replace("phi2", "other"), BOUNDARIES, "no column phi2", []),
        (GRAINS.replace("40.5", "4O"), BOUNDARIES, "line 3, column 'Phi': '4O' is not a number", []),
        ("grain,phi1,Phi,phi2,area\n" + "".join(f"{n},1,2,3,4\n" for n in range(9)), BOUNDARIES, "radians", []),
    ],
)
def test_a_bad_table_or_sample_is_named(study, tmp_path, grains, boundaries, cause, added):
    report = study.ingest(folder(tmp_path / "t", grains, boundaries), phase="Mg")
    assert report.added == added
    assert len(report.failed) == 1
    assert cause in report.failed[0]


def test_numbered_phases_stay_distinct(study, tmp_path):
    grains = "grain,phase,phi1,Phi,phi2,area\n1,1,0,0,0,1\n2,2,0,40,0,1\n"
    study.ingest(folder(tmp_path / "t", grains, "grain_a,grain_b\n1,2\n"), phase="Ti")
    assert study.microstructures()["t"].grains["phase"].tolist() == ["Titanium (1)", "Titanium (2)"]


def test_a_table_needs_a_phase(study, tmp_path):
    (fault,) = study.ingest(folder(tmp_path / "t")).failed
    assert re.search("Give it with .*phase", fault)
