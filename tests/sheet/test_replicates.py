"""What is averaged with what, when tables number their specimens and people comment on them."""

import numpy as np
import pytest

from grainkg_kg.errors import GrainKGError
from tests.sheets import notice_text, read, write_workbook

HEADER = ["Alloy", "Anneal", "Specimen"]


def means(sheet):
    return sorted((round(row.mean, 1), row.n) for row in sheet.measurements.results.itertuples())


def csv(folder, text, name="t.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def rows_of(alloy, heading, values, prefix=""):
    return [[*HEADER, heading], *([alloy, "350°C/1h", f"{prefix}{n}", value] for n, value in enumerate(values, 1))]


@pytest.mark.parametrize("prefix", ["", "S", "bar-"])
def test_specimen_numbers_do_not_join_the_rows_of_other_materials(tmp_path, prefix):
    tables = {"A": rows_of("AZ31", "YS", [171, 173], prefix), "B": rows_of("ZE10", "YS", [121, 123], prefix)}
    assert means(read(write_workbook(tmp_path / "t.xlsx", tables))) == [(122, 2), (172, 2)]


def test_a_later_sheets_numbers_neither_relabel_nor_replace_an_earlier_ones(tmp_path):
    tables = [rows_of("AZ31", "YS", [171, 173]), rows_of("ZE10", "IE", [8, 9]), rows_of("AZ31", "YS", [175, 177])]
    sheet = read(*(write_workbook(tmp_path / f"{n}.xlsx", {"Sheet1": rows}) for n, rows in enumerate(tables)))
    assert means(sheet) == [(8.5, 2), (174, 4)] and sheet.condition.nunique() == 2
    assert "two sheets give a specimen of the same number" in notice_text(sheet)


def test_a_specimens_number_still_joins_a_table_that_has_nothing_else(tmp_path):
    tables = {"Tensile": rows_of("AZ31", "YS", [171, 173]), "Hardness": [["Specimen", "HV"], [1, 60], [2, 62]]}
    sheet = read(write_workbook(tmp_path / "t.xlsx", tables))
    assert means(sheet) == [(61, 2), (172, 2)] and sheet.condition.nunique() == 1


def test_one_more_value_is_added_to_a_samples_replicates(tmp_path):
    files = csv(tmp_path, "Sample,YS\nA,170\nA,172\nA,174\n", "a.csv"), csv(tmp_path, "Sample,YS\nA,168\n", "b.csv")
    assert means(read(*files)) == [(171, 4)]


def test_a_sheet_of_means_is_not_one_more_replicate(tmp_path):
    raw = "Alloy,YS\n" + "".join(
        f"{alloy},{low}\n{alloy},{low + 5}\n" for alloy, low in zip("ABC", (100, 140, 180), strict=True)
    )
    sheet = read(csv(tmp_path, raw), csv(tmp_path, "Alloy,YS\nA,102.5\nB,142.5\nC,182.5\n", "means.csv"))
    assert means(sheet) == [(102.5, 2), (142.5, 2), (182.5, 2)] and "are the means of another" in notice_text(sheet)


def test_excluding_a_map_keeps_its_conditions_test(tmp_path):
    text = 'File,Alloy,Anneal,YS,Comment\na.ctf,X,350°C/1h,170,"poor indexing, exclude"\nb.ctf,X,350°C/1h,170,\n'
    assert means(read(csv(tmp_path, text), samples="ab")) == [(170, 1)]


@pytest.mark.parametrize(
    ("heading", "others", "mark", "is_excluded"),
    [
        *(
            ("Comment", "", text, True)
            for text in ("do not average", "removed from mean", "outlier - slipped", "slipped so exclude")
        ),
        *(
            ("Comment", "", text, False)
            for text in ("extensometer not used", "ignore first unloading", "IE 3 excluded")
        ),
        ("Status", "OK", "NOK", True),
        ("Use in mean?", "Y", "N", True),
        ("Include", "x", "", True),
    ],
)
def test_a_mark_excludes_its_row_only_if_it_is_about_that_row(tmp_path, heading, others, mark, is_excluded):
    sheet = read(csv(tmp_path, f"Alloy,YS (MPa),{heading}\nX,170,{others}\nX,172,{others}\nX,90,{mark}\n"))
    assert means(sheet) == [(171, 2) if is_excluded else (144, 3)]
    assert is_excluded or all(
        words in notice_text(sheet) for words in ("which is counted", "differ more than replicates")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Alloy,Specimen,Dose (dpa),YS (MPa)\nA,1,0,300\nA,2,1.3,420\nB,1,0,350\nB,2,1.6,460\n",
            [(300, 1), (350, 1), (420, 1), (460, 1)],
        ),
        ("Alloy,HV day 1,HV day 2\nA,50,60\n", [(50, 1), (60, 1)]),
        ("Alloy,Rp1 (MPa),Rp2 (MPa)\nA,190,205\n", [(190, 1), (205, 1)]),
        ("Alloy,Specimen,YS\nA,1,170\nA,2,172\nA,3,177\n,,173\n,,3.6\n", [(173, 3)]),
        ("Alloy,Specimen,YS\nA,1,170\nA,2,172\nA,Max,172\nA,CoV (%),0.8\n", [(171, 2)]),
        ('Alloy,IE (mm)\nA,"6.5, 6.7, 6.6"\nB,8\n', [(6.6, 3), (8, 1)]),
        ("Alloy,Specimen,YS\nA,RD1,170\nA,RD2,172\nA,TD1,190\n", [(171, 2), (190, 1)]),
        ("Alloy,Indent,Tested by,HV\nA,1,KL,60\nA,2,MN,62\n", [(61, 2)]),
        ("Alloy,YS\nA,170\n〃,172\nB,120\n〃,122\n", [(121, 2), (171, 2)]),
        ("Alloy,Strain rate (/s),YS\nA,1×10^-3,170\nA,0.001,172\nA,10^-3,171\n", [(171, 3)]),
        ("Alloy,Specimen,YS\nA,1.0,170\nA,2.0,172\nB,1.0,120\nB,2.0,122\n", [(121, 2), (171, 2)]),
        ("Alloy,IE 1 （mm）,IE 2 （mm）\nA,6.5,6.7\n", [(6.6, 2)]),
        ("Specimen,YS\nAZ31_RD_1,170\nZE10_TD_1,170\n", [(170, 1), (170, 1)]),
    ],
)
def test_replicates_are_averaged_and_nothing_else_is(tmp_path, text, expected):
    assert means(read(csv(tmp_path, text))) == expected


STRAIN = np.r_[np.linspace(0, 0.004, 20), np.linspace(0.005, 0.2, 40)]
STRESS = np.minimum(45_000 * STRAIN, 170.0)


@pytest.mark.parametrize(
    ("above", "header", "columns"),
    [
        (
            "Width (in),0.5\nThickness (in),0.04\nGauge length (in),2\n",
            "Extension (mm),Load (N)",
            (50.8 * STRAIN, 12.903 * STRESS),
        ),
        (
            "Width b0,12.5 mm\nThickness a0,800 µm\nGauge length L0,50 mm\n",
            "Extension (mm),Load (N)",
            (50 * STRAIN, 10 * STRESS),
        ),
        (
            "Width (mm),Thickness (mm),Gauge length (mm)\n10,1,50\n",
            "Extension (mm),Load (N)",
            (50 * STRAIN, 10 * STRESS),
        ),
        (
            "Area (mm2),10\nGauge length (mm),50\n",
            "Crosshead (mm),Extensometer (mm),Load (N)",
            (75 * STRAIN, 50 * STRAIN, 10 * STRESS),
        ),
        ("", "Transverse strain (%),Axial strain (%),Stress (MPa)", (-35 * STRAIN, 100 * STRAIN, STRESS)),
    ],
)
def test_a_curve_takes_its_units_and_its_axial_strain_from_the_file(tmp_path, above, header, columns):
    rows = "".join(",".join(f"{value:.5f}" for value in row) + "\n" for row in zip(*columns, strict=True))
    sheet = read(csv(tmp_path, f"AZ31\n{above}\n{header}\n{rows}", "AZ31_350C_1h_45_2.csv"))
    assert means(sheet) == [(20, 1), (170, 1), (170, 1)] and set(sheet.measurements.results["direction"]) == {"45"}


def test_a_curve_of_plastic_strain_alone_is_refused(tmp_path):
    rows = "".join(f"{strain:.3f},{170 + 300 * strain:.1f}\n" for strain in np.linspace(0, 0.2, 21))
    with pytest.raises(GrainKGError, match="need the total strain"):
        read(csv(tmp_path, f"Plastic strain,Stress (MPa)\n{rows}"))
