"""The roles of columns, and the compositions and inputs that they give."""

import numpy as np
import pandas as pd
import pytest

from grainkg_kg.crystal.load import parse_load
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.vocabulary.formulas import parse_formula
from tests.sheets import notice_text, read, read_text

INPUTS = ("composition", "processing", "microstructure", "test")


@pytest.mark.parametrize(
    ("role", "heading", "cells"),
    [
        ("test", "Orientation", "RD TD 45"),
        ("test", "Orientation", "0 45 90"),
        ("test", "Mode", "tension compression tension"),
        ("test", "Type of test", "T C C"),
        ("test", "cut", "RD 45° TD"),
        ("label", "Orientation", "basal random basal"),
        ("label", "Fracture mode", "ductile brittle ductile"),
        ("label", "Section", "RD TD ND"),
        ("label", "scan time (min)", "20 35 40"),
        ("label", "Exposure time", "2 3 4"),
        ("label", "Iteration", "1 2 3"),
        ("measured", "texture", "1 2 3"),
        ("measured", "Time to rupture (h)", "20 35 40"),
        ("measured", "Hardness after annealing", "60 62 70"),
        ("measured", "Annealed (MPa)", "60 62 70"),
        ("measured", "Solidus temperature (°C)", "560 562 570"),
        ("measured", "Reduction of area (%)", "20 35 40"),
        ("measured", "Misorientation angle", "20 35 40"),
        ("measured", "SD hardness", "2 3 4"),
        ("processing", "Rolling reduction (%)", "20 35 40"),
        ("processing", "Temperature (K)", "473 573 673"),
        ("microstructure", "Texture (mrd)", "2 6 18"),
        ("microstructure", "Mn(s)", "0 0.2 0.3"),
    ],
)
def test_roles_by_heading_and_values(role, heading, cells):
    assert Sheet(pd.DataFrame({"sample": list("abc"), heading: cells.split()}), [], {}).roles[heading] == role


def test_a_temperature_that_varies_within_a_sample_is_the_tests(tmp_path):
    sheet = read_text(tmp_path, "sample,Temperature (K),ys\na,RT,150\na,473.15,90\n")
    assert sheet.inputs("test").to_dict("list") == {"test_temperature_C": [25, 200]}


@pytest.mark.parametrize(
    ("header", "elements"),
    [
        ("Zn,Ca,n,YS", "Zn Ca"),
        ("zn,ca,n,ys", "Zn Ca"),
        ("ZN,CA,YS,N", "Zn Ca"),
        ("Cr,Mn,n,YS", "Cr Mn"),
        ("Cr,Mn,N,YS", "Cr Mn N"),
        ("cr,mn,n,ys", "Cr Mn N"),
        ("CR,MN,N,YS", "Cr Mn N"),
        ("Zn,YS (MPa),Ag (%),K", "Zn"),
        ("wt% Zn,Ca content,x,y", "Zn Ca"),
    ],
)
def test_symbols_that_also_name_something_else(tmp_path, header, elements):
    assert list(read_text(tmp_path, f"{header}\n2,0.5,0.2,90\n").composition) == elements.split()


@pytest.mark.parametrize("rows", ["2.5%,<0.005\n1 %,<0.005\n,0.01\n", "%,%\n2.5,< 0.005\n1,bdl\n-,100 ppm\n"])
def test_per_cent_signs_and_detection_limits(tmp_path, rows):
    sheet = read_text(tmp_path, "Zn (wt%),Fe\n" + rows)
    assert sheet.composition.to_dict("list") == {"Zn": [2.5, 1, 0], "Fe": [0, 0, 0.01]}
    assert sheet.atomic_fractions is None


@pytest.mark.parametrize(
    ("text", "amounts", "unit"),
    [
        ("Mg-1.5Zn-0.2Ca", {"Mg": 98.3, "Zn": 1.5, "Ca": 0.2}, "wt_pct"),
        ("Mg – 1,5 wt.% Zn", {"Mg": 98.5, "Zn": 1.5}, "wt_pct"),
        ("Mg-1Zn (at%)", {"Mg": 99, "Zn": 1}, "at_pct"),
        ("pure Mg", {"Mg": 100}, "wt_pct"),
        ("Al0.5CoCr", {"Al": 20, "Co": 40, "Cr": 40}, "at_pct"),
        ("Al0.5 Co1 Fe1", {"Al": 20, "Co": 40, "Fe": 40}, "at_pct"),
        ("(CoNi)94Al6", {"Co": 47, "Ni": 47, "Al": 6}, "at_pct"),
    ],
)
def test_formulas(text, amounts, unit):
    assert parse_formula(text) == (pytest.approx(amounts), unit)


@pytest.mark.parametrize("name", ["AZ31", "HK31", "IN718", "BBC01", "Ti6Al4V", "AlSi10Mg", "CuZn37", "Mg-Al-Ca"])
def test_grades_are_not_formulas(name):
    assert parse_formula(name) is None


@pytest.mark.parametrize(
    "text",
    [
        "alloy,ys\nMg-2Zn,1\n",
        "Formula,ys\nMg99.2471 Zn0.7529,1\n",
        "alloy,Zn,ys\nMg-1.9Zn,2,1\n",
        "Mg (at%),Zn (at%),ys\nBal.,0.7529,1\n",
    ],
)
def test_one_alloy_written_in_four_ways(tmp_path, text):
    sheet = read_text(tmp_path, text)
    assert sheet.inputs("composition").iloc[0].to_dict() == pytest.approx({"Mg": 98, "Zn": 2}, abs=1e-3)
    assert sheet.atomic_fractions.iloc[0].to_dict() == pytest.approx({"Mg": 0.992471, "Zn": 0.007529}, abs=1e-5)


def test_a_blank_for_the_base_element_is_the_balance(tmp_path):
    sheet = read_text(tmp_path, "Mg,Al,Zn\n97,,3\n,,2\n,95,5\n")
    assert sheet.composition["Mg"].tolist() == [97, 98, 0]


def test_an_alloy_whose_name_says_nothing_has_an_unknown_composition(tmp_path):
    sheet = read_text(tmp_path, "alloy,ys\nMg-2Zn,1\nmelt 7,2\n")
    np.testing.assert_array_equal(sheet.inputs("composition")["Zn"], [2, np.nan])
    assert "melt 7: its composition is not known" in notice_text(sheet)


def test_alloys_with_no_base_are_in_atomic_per_cent_unless_they_say_otherwise(tmp_path):
    sheet = read_text(tmp_path, "Al,Ni,Co\n20,40,40\n")
    assert sheet.atomic_fractions["Al"][0] == pytest.approx(0.2)
    assert "taken as at%" in notice_text(sheet)
    assert read_text(tmp_path, "Al (wt%),Ni,Co\n20,40,40\n").composition["Al"][0] == 20


@pytest.mark.parametrize(
    "text",
    [
        "anneal temperature (°C),anneal time (h),grain size (µm),process,direction\n300,2,8,1,RD\n25,0.5,,2,45\n",
        "Annealing Temp [K],Annealing_min,Average grain size (mm),Process,angle\n573.15,120,0.008,1,0\nRT,30,,2,45\n",
        "T_anneal,AnnealTime,GS,Processing,Orientation\n573.15 K,2 h,8000 nm,1.0,rd\n25 °C,1800 s,-,2.0,45°\n",
    ],
)
def test_inputs_do_not_depend_on_spelling_or_units(tmp_path, text):
    sheet = read_text(tmp_path, text)
    numbers = {"anneal_temperature_C": [300.0, 25], "anneal_time_h": [2, 0.5], "grain_size_um": [8, np.nan]}
    texts = pd.DataFrame({"process": ["1", "2"], "direction": ["RD", "45"]}, dtype=object)
    pd.testing.assert_frame_equal(sheet.inputs(*INPUTS), pd.DataFrame(numbers).join(texts), check_like=True)
    assert [sheet.input_name(name) for name in sheet.roles] == [*numbers, *texts]


def test_loads(tmp_path):
    sheet = read_text(
        tmp_path, "Orientation,Mode,ys\nTD,C,1\n45°,tension,2\n90,,3\n,T,4\nweld,T,5\nRD,shear,6\nND,C,7\n"
    )
    assert sheet.loads().tolist() == ["TD compression", "45", "TD", None, None, None, "ND compression"]
    assert sheet.load_columns == ["Orientation", "Mode"]
    assert parse_load(sheet.loads()[0]).sense == -1


@pytest.mark.parametrize(
    ("file", "rows", "elements", "others"),
    [
        (
            "tables/annealed_alloys.xlsx",
            94,
            8,
            "cold_work_pct recrystallisation_temperature_C holding_time_h grain_size_um grain_size_sd_um",
        ),
        ("tables/magnesium_916.csv", 916, 31, "process_heat_treatment coded"),
        ("tables/magnesium_bio.xlsx", 278, 12, "heat_treatment"),
        (
            "tables/multi_element_alloys.csv",
            1545,
            30,
            "process_method microstructure bcc_fcc_other grain_size_um mode test_temperature_C",
        ),
        ("tables/paper_tensile_tests.csv", 87, 5, "direction"),
        ("tables/steels.csv", 312, 14, ""),
        ("magnesium/properties.csv", 240, 0, ""),
        ("magnetostriction/properties.csv", 2287, 0, "field"),
        ("titanium/properties.csv", 3600, 0, "direction"),
    ],
)
def test_public_tables_give_these_inputs_and_no_others(shared, file, rows, elements, others):
    sheet = read(shared / file)
    assert sheet.composition.shape == (rows, elements)
    assert [name for name in sheet.inputs(*INPUTS[1:]) if not name.startswith("phase_")] == others.split()
    if elements:
        np.testing.assert_allclose(sheet.atomic_fractions.sum(axis=1), 1)


@pytest.mark.parametrize(
    "heading", ["SD, Grain Size(µm)", "grain size std (um)", "Standard deviation of grain size [nm]"]
)
def test_the_width_of_the_grain_sizes_describes_the_microstructure(heading):
    sheet = Sheet(pd.DataFrame({heading: ["2", "3"], "SD, HV": ["4", "5"]}, dtype="str"), [], {})
    assert list(sheet.roles.values()) == ["microstructure", "measured"]
    assert list(sheet.inputs("microstructure")) == ["grain_size_sd_um"]
