"""The pages that take data in and show it, through Streamlit's AppTest."""

import re
import zipfile

import numpy as np
import pandas as pd

import grainkg
from grainkg_dashboard.server import APP, STUDY_VARIABLE
from grainkg_dashboard.services import jobs
from grainkg_dashboard.widgets import show
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.study.folder import StudyFolder
from tests.dashboard.pages import as_uploads, by_label, go_to, press, rerun, run_job, text_of

PAGES = sorted(path.stem for path in APP.with_name("views").glob("[a-z]*.py"))


def test_every_page_of_an_empty_study_says_what_to_do_first(open_page, study):
    app = open_page(study)
    for page in PAGES:
        assert re.search("first|Start by", text_of(go_to(app, page).info)), page
        assert not app.error


def test_uploads_join_the_study_and_what_fails_is_named(open_page, study, lab):
    app = open_page(study)
    app.file_uploader[0].set_value(
        [*as_uploads(*sorted(lab.maps.iterdir())[:5]), ("notes.ctf", b"hello", "text/plain")]
    )
    rerun(app).file_uploader[1].set_value(as_uploads(lab.sheet))
    run_job(rerun(app), study, "Add to the study", "ingest")
    assert "Added: 5 maps" in text_of(app.warning) and not app.success
    assert text_of(app.error).startswith("notes.ctf: ") and list(app.session_state["maps files"]) == ["notes.ctf"]
    assert by_label(app.metric, "Maps").value == "5" and len(app.image) == 5
    assert str(study.path).encode() not in b"".join(path.read_bytes() for path in study.path.glob(".jobs/*/*.*"))

    go_to(app, "study", study="Remove").multiselect[0].select("c0_0")
    press(rerun(app), "Remove")
    assert "c0_0" not in study.samples().index


def test_a_join_is_mended_by_a_column_and_by_pointing_a_row(open_page, study, lab):
    sheet = pd.read_csv(lab.sheet).rename(columns={"sample": "remark"}).replace("c2_1", "the last one")
    sheet.replace({"C0": "fine", "C1": "middle", "C2": "coarse"}).to_csv(lab.sheet, index=False)
    study.ingest(lab.maps, sheet=lab.sheet)
    app = open_page(study, "sheet")
    assert "6 maps with no row" in text_of(app.warning) and by_label(app.selectbox, "Column of").value == "remark"
    assert "1 map with no row, and 1 row with no map" in text_of(press(app, "Use this column").warning)
    assert "Every map has a row" in text_of(press(app, "Join them").success)
    assert study.conditions()["maps"].tolist()[2] == ["c2_0", "c2_1"]
    assert press(app, "Undo that").warning

    by_label(go_to(app, "sheet", sheet="Columns").selectbox, "Column").select("elongation_pct")
    by_label(rerun(app).selectbox, "Role").select("label")
    press(rerun(app), "Correct the role")
    assert study.status()["columns"]["elongation_pct"] == "label"


def test_the_preview_of_a_recipe_is_what_redoing_gives(open_page, study, lab):
    study.ingest(lab.maps / "c0_0.ctf")
    app = open_page(study, "recipe")
    by_label(app.number_input, "Fewest").set_value(60)
    by_label(app.selectbox, "Section").select("RD -ND")
    shown = rerun(app).table[0].value.map(lambda text: text.replace("\\", "")).set_index("Measure")
    assert shown.iloc[0, 0] != shown.iloc[0, 1] and study.samples()["grains"].item() == int(shown.iloc[0, 0])
    run_job(app, study, "Use these settings", "redo")
    redone = study.samples().iloc[0]
    assert [format_number(redone["kearns_td"], 3), str(redone["grains"])] == list(shown.iloc[[-1, 0], 1])


def test_maps_that_wait_to_be_redone_are_named_on_every_page(open_page, study, lab):
    study.ingest(lab.maps / "c0_0.ctf")
    app = open_page(study, "recipe")
    for threshold in (7.0, 10.0):  # and a field follows the stored value back
        by_label(app.number_input, "Threshold").set_value(threshold)
        StudyFolder(study.path).change_settings(recipe=grainkg.Recipe(threshold_deg=threshold))
        assert by_label(rerun(app).number_input, "Threshold").value == threshold
    StudyFolder(study.path).change_settings(recipe=grainkg.Recipe(min_points=9))
    assert all("may mix the two" in text_of(go_to(app, page).warning) for page in ("conditions", "simulate"))


def test_a_map_takes_every_colouring_and_shows_its_measures(open_page, trained):
    app = open_page(trained, "microstructure")
    for by in ("ipf_RD", "points:kam_deg", "diameter_um", "schmid_basal", "parent"):
        by_label(app.selectbox, "Colour by").set_value(by)
        assert rerun(app).get("plotly_chart") and not app.error
    app.number_input[0].set_value(3)
    pairs = trained.microstructure("c0_0").boundaries.query("grain_a == 3 or grain_b == 3")
    shown = rerun(app).dataframe[0].value.set_index("grain")["misorientation_deg"]
    assert shown.to_dict() == dict(
        zip(pairs["grain_a"] + pairs["grain_b"] - 3, pairs["misorientation_deg"], strict=True)
    )
    measures = " ".join(table.value.to_csv() for table in go_to(app, "microstructure", microstructure="Measures").table)
    assert all(words in measures for words in ("ASTM number", "Mean intercept", "basal tilt", "interval"))
    assert go_to(app, "microstructure", microstructure="Texture and distributions").image
    assert len(go_to(app, "microstructure", microstructure="Similar").dataframe[0].value) == 9


def test_a_map_is_cropped_and_restored(open_page, study, lab):
    study.ingest(lab.maps / "c0_0.ctf")
    app = open_page(study, "microstructure", microstructure="Crop")
    app.text_input[0].set_value("0,0 9.3,9.3")
    press(rerun(app), "Keep only")
    assert study.samples()["points"].item() == 16 * 16
    press(app, "Go back")
    assert study.samples()["points"].item() == 32 * 32


def test_conditions_give_figures_rankings_and_the_paper_set(open_page, study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    app = open_page(study, "conditions")
    assert app.image and "Inverse pole figure maps" in text_of(app.caption)
    app.multiselect[0].set_value(["C2", "C0"])
    assert set(go_to(app, "conditions", conditions="Tables").table[0].value["Condition"]) == {"C0", "C2"}
    run_job(go_to(app, "conditions", conditions="What holds"), study, "Test the rankings", "robustness")
    assert "C2" in app.table[0].value.to_csv() and app.image
    run_job(go_to(app, "report"), study, "Make the paper set", "export")
    assert text_of(app.subheader) == "Paper set, with the figures of 2 conditions"
    assert "tables.xlsx" in zipfile.ZipFile(jobs.files_of(study.path, "export") / jobs.ARCHIVE).namelist()


def test_damage_is_named_and_repaired(open_page, study, lab):
    study.ingest(lab.maps)
    StudyFolder(study.path).sample_path("c0_0").write_bytes(b"")
    app = open_page(study)
    assert "c0_0" in text_of(app.error)
    assert "made again" in text_of(run_job(app, study, "Repair", "repair").success) and not app.error


def test_a_fault_of_our_own_shows_no_traceback(open_page, trained, monkeypatch):
    app = open_page(trained, "sheet")
    monkeypatch.setattr(show, "heading", lambda *_: 1 / 0)
    app.run()
    assert not app.exception and "went wrong" in text_of(app.error) and "division" not in text_of(app.error)


def test_headings_and_numbers_are_for_a_reader():
    assert column_heading("YS (MPa)_low") == "YS (MPa), 90% low"
    assert column_heading("measured_yield_MPa") == "Yield (MPa), measured"
    numbers = [format_number(value, 3) for value in (2410.0, 999.9, 0.00001234, 3.68e13, np.nan)]
    assert numbers == ["2,410", "1,000", "0.0000123", "3.68 × 10¹³", "–"]


def test_a_message_shows_a_settings_name_as_code_and_all_else_as_text(study, monkeypatch):
    monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
    assert show.message("the **x** needs `slice_um` set") == r"The \*\*x\*\* needs `slice_um` set\."
    assert show.message("`[x](y)` a`b`") == r"\`\[x\](y)\` a\`b\`\."
