"""The report, and the figures that it shares with the dashboard."""

import re
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg.demo.formability import simulated_table
from grainkg.report import scores, sections
from grainkg.report.blocks import Block
from grainkg.report.paper import plates
from grainkg.report.paper.data import PaperData
from grainkg.report.snapshot import Snapshot
from grainkg_dashboard.charts import answers
from grainkg_dashboard.charts.clickable import map_picture
from grainkg_kg.plotting.colourings import coloured_map, colouring
from grainkg_kg.plotting.paper.maps import side_by_side
from grainkg_kg.plotting.section import section
from grainkg_kg.study.folder import StudyFolder
from tests import made

NAMES = ["<b>x</b>", "**x**", "=1+1", "$\\x$ {{ 7 * 7 }}"]


def test_a_report_holds_everything_itself_and_keeps_names_as_text(tmp_path, lab, cli):
    study = grainkg.Study.create(tmp_path / "study", "off", recipe=grainkg.Recipe(threshold_deg=12.5), simulated=True)
    sheet = pd.read_csv(lab.sheet).replace(dict(zip(["C0", "C1", "C2", "Z1"], NAMES, strict=True)))
    sheet.rename(columns={"yield_MPa": (target := "<i>yield</i> (MPa)")}).to_csv(lab.sheet, index=False)
    study.ingest(lab.maps, sheet=lab.sheet)
    model = study.train(target, model="ridge", seed=7)

    assert cli("report", tmp_path / "r.html", "--sample", "C1_0", "--study", study.path).code == 0
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert not re.search(r"<(script|link|b|i)\b", html)
    assert all(address.startswith(("data:image/", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', html))
    text, mae = unescape(html), model.scores.set_index("model")["mae"]
    assert all(name in text for name in NAMES)
    for words in ("Simulated data", "exceeded 12.5°", "step of 0.6 to 3.6 µm", "3 folds", "seed 7", "Sample c1_0"):
        assert words in text
    assert all(f'alt="{name}' in text for name in ("hall petch", "Parity", "Contributions: map", "Pole figures"))
    shown = re.search(r'<td>mean</td><td class="number">[^<]*</td><td class="number">([^<]*)', html)[1]
    assert float(shown) == pytest.approx(mae["mean"], rel=0.01)


def test_a_report_of_alloys_has_shap_and_nothing_of_maps(study, tmp_path):
    kept = ["sample", "Mg (wt%)", "Zn (wt%)", "Ca (wt%)", "erichsen_mm"]
    simulated_table()[kept][:18].to_csv(tmp_path / "alloys.csv", index=False)
    study.ingest(sheet=tmp_path / "alloys.csv")
    assert 'id="model"' not in study.report(tmp_path / "before.html").read_text(encoding="utf-8")
    study.train("erichsen_mm", model="ridge")
    text = study.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert 'alt="SHAP beeswarm"' in text and "each composition kept in one fold" in text
    assert "reconstructed" not in text


def test_a_note_shows_a_settings_name_as_code_and_all_else_as_text(study, tmp_path, monkeypatch):
    (tmp_path / "tests.csv").write_text("sample,yield_MPa\na,100\n")
    study.ingest(sheet=tmp_path / "tests.csv")
    monkeypatch.setattr(sections, "data", lambda _: [Block("note", "Set `replace` for `<b>`")])
    html = study.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Set <code>replace</code> for `&lt;b&gt;`" in html


def test_a_report_refuses_an_empty_study_and_another_kind_of_file(study, cli):
    assert "nothing to report" in cli("report", study.path / "r.html", "--study", study.path).err
    assert ".html" in cli("report", study.path / "grainkg.toml", "--study", study.path).err


def test_hall_petch_recovers_the_law_from_conditions_and_not_from_maps(study, lab):
    study.ingest(lab.maps)
    sheet = pd.read_csv(lab.sheet)
    study.ingest(sheet=lab.sheet)
    size = sheet["condition"].map(study.conditions().set_index("condition")["diameter_area_weighted_um"])
    sheet.assign(yield_MPa=np.where(sheet["alloy"] == "Z1", 50 + 200 / size**0.5, 300)).to_csv(lab.sheet, index=False)
    study.ingest(sheet=lab.sheet)
    figure, points, _ = plates(PaperData(Snapshot(StudyFolder(study.path))))["hall_petch_yield_MPa"]()
    assert len(points) == 3 and [text.get_text() for text in figure.axes[0].texts] == ["50 + 200/√d"]


def test_maps_side_by_side_share_their_scales():
    fine, coarse = (grainkg.reconstruct(made.ebsd(*made.voronoi(0), step)) for step in (1.0, 2.0))
    first, second = (
        axes for axes in side_by_side({"fine": fine, "coarse": coarse}, "diameter_um", False)[0].axes[:4] if axes.images
    )
    assert np.ptp(first.get_xlim()) == np.ptp(second.get_xlim()) == 32
    assert second.get_position().width == pytest.approx(first.get_position().width)
    colours = colouring([fine, coarse], [section(fine, None), section(coarse, None)], "diameter_um").shapes
    assert colours[0][:, :3].sum(axis=1, dtype=int).max() < colours[1][:, :3].sum(axis=1, dtype=int).max()


@pytest.mark.parametrize("shape", [(30, 40), (10, 400)], ids=["one piece", "folded into strips"])
def test_each_spot_of_a_clickable_map_lies_on_its_grain(shape):
    y, x = np.indices(shape)
    grain = x // 10 + y // 10 * (shape[1] // 10)
    microstructure = grainkg.reconstruct(
        made.ebsd(grain, made.voronoi(1, grain.max() + 1)[1]), grainkg.Recipe(threshold_deg=1)
    )
    picture = map_picture(figure := coloured_map(microstructure, "diameter_um", None, "", False), microstructure, None)
    for (across, up, strip), row in zip(picture.spots, picture.spot_rows, strict=True):
        place = figure.axes[int(strip)].transData.inverted().transform(np.array([across, up]) * figure.dpi)
        assert np.abs(place - microstructure.grains.loc[row, ["x_um", "y_um"]].to_numpy(float)).max() < 5
    assert len(set(picture.spot_rows)) == len(microstructure.grains)


def test_a_chart_keeps_tags_as_text_and_refuses_too_many_bars():
    table = pd.DataFrame({"<b>name</b>": ["<b>x</b>", "<b>x</b>"], "value": [1.0, 2.0]})
    figure = answers.chart(table, "<b>name</b>", "value", "<b>name</b>", False)
    assert "<b>" not in str(figure.to_dict()) and len(set(figure.data[0].x)) == 2
    with pytest.raises(grainkg.GrainKGError, match="200 rows"):
        answers.chart(pd.concat([table] * 101), "<b>name</b>", "value", None, False)


def test_a_model_for_each_target_is_named_so_and_scored_once():
    rows = [
        {"model": name, "target": "a", "split": "all"}
        | dict.fromkeys(["r2", "mae", "rmse", "mape_pct", "coverage_pct"], 1)
        for name in ("ridge+mean", "auto", "ridge", "mean")
    ]
    card = SimpleNamespace(name="ridge+mean", chosen=["ridge", "mean"], targets=["a", "b"])
    model = SimpleNamespace(card=card, scores=pd.DataFrame(rows))
    assert scores.model_for_each_target(model) == "ridge for a, mean for b"
    assert set(scores.ranked(model, "a", "all")["model"]) == {"auto", "ridge", "mean"}
