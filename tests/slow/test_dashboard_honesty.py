"""Each way in which a page could show one thing and mean another, in a real Chromium against a real Neo4j."""

import re
import threading
from types import SimpleNamespace

import pandas as pd
import pytest
from playwright.sync_api import expect

import grainkg
from tests import made
from tests.browser import CHROMIUM, browsing, drop, finish, go, pick, press, serving, settle, type_in

pytestmark = pytest.mark.neo4j


@pytest.fixture(scope="module")
def site(tmp_path_factory, server, unavailable):
    """A study with two models of grains and a table model, its dashboard, and a browser."""
    if not CHROMIUM:
        unavailable("Chromium is not installed")
    lab = made.lab(folder := tmp_path_factory.mktemp("site"), conditions=6, maps=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEO4J_PASSWORD", server.password)
        study = grainkg.Study.create(folder / "study", server.address, simulated=True)
        study.ingest(lab.maps, sheet=lab.sheet)
        for model in ("robust-ridge", "mean", "hall-petch"):
            study.train("yield_MPa", model=model, baselines="none")
        with serving(study.path) as address, browsing() as page:
            yield SimpleNamespace(study=study, lab=lab, address=address, browser=page.context.browser)


@pytest.fixture
def page(site):
    expect.set_options(timeout=90_000)
    page = site.browser.new_page(viewport={"width": 1280, "height": 1400})
    page.set_default_timeout(90_000)
    page.goto(site.address)
    settle(page)
    yield page
    page.close()


def main(page):
    return page.get_by_test_id("stMain")


def green(page):
    return page.get_by_test_id("stAlertContentSuccess")


def ask(page, cypher):
    press(page, "Editor", "tab")
    type_in(page, "Cypher", cypher)
    press(page, "Run")


def truncated(path):
    lines = made.map_file(path, 5, side=64, grains=40).read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: len(lines) // 4]))
    return path


def test_notices_reach_the_page_and_outlast_a_click(site, page, tmp_path):
    (sheet := tmp_path / "more.csv").write_text("condition,hardness_HV\nC0,50\nC1,52\nC2,broke\nC3,55\n")
    press(page, "Add maps or a sheet", None)
    drop(page, 0, truncated(tmp_path / "cut.ctf"))
    drop(page, 1, sheet)
    press(page, "Add to the study")
    go(page, "Cypher")
    go(page, "Study")
    finish(page)
    press(page, "Samples", "tab")
    expect(main(page)).to_contain_text(re.compile("Added: 1 map.*cut: .*(cut|short|missing).*broke", re.S))
    assert not green(page).count()

    sheet.write_text(sheet.read_text().replace("broke", "53"))
    press(page, "Add maps or a sheet", None)
    drop(page, 1, sheet)
    press(page, "Add to the study")
    finish(page)
    expect(main(page)).to_contain_text("more.csv: replaced its earlier self")
    site.study.remove("cut", "more.csv")

    go(page, "Predict")
    drop(page, 0, tmp_path / "cut.ctf")
    press(page, "Predict")
    expect(main(page)).to_contain_text("Read the notice about this map")
    assert not green(page).count()


def test_a_mistake_in_the_settings_shows_its_own_message(site, page):
    text = (path := site.study.path / "grainkg.toml").read_text("utf-8")
    try:
        path.write_text(text.replace("threshold_deg", "treshold_deg"), "utf-8")
        page.reload()
        expect(main(page)).to_contain_text("treshold_deg: no such setting")
    finally:
        path.write_text(text, "utf-8")


def test_an_answer_is_shown_only_under_its_own_question(site, page, tmp_path):
    go(page, "Predict")
    drop(page, 0, maps := [made.map_file(tmp_path / f"new{n}.ctf", 90 + n, 1.0 + n) for n in range(2)])
    press(page, "Predict")
    pick(page, "In detail", "new1")
    value = f"{site.study.model(3).predict(maps[1])['value'][0]:.4g}"
    expect(main(page).get_by_test_id("stMetricValue")).to_have_text(value)
    with page.expect_download() as download:
        press(page, "CSV")
    assert "Model_3" in download.value.suggested_filename and set(pd.read_csv(download.value.path())["version"]) == {3}

    press(page, "Explain this prediction")
    expect(main(page).get_by_role("heading", level=3).first).to_contain_text("Model 3, new1")
    expect(main(page).get_by_test_id("stMetricValue").last).to_have_text(value)
    go(page, "Predict")
    type_in(page, "Zn (wt%)", "1.5", "spinbutton")
    expect(main(page).get_by_test_id("stMetricValue")).to_have_count(0)

    go(page, "Cypher")
    press(page, "Run")
    expect(main(page)).to_contain_text("Answer to: Largest grains, with limit = 10")
    pick(page, "Question", "Samples")
    expect(main(page)).not_to_contain_text("Answer to")


def test_viewing_pinning_and_training_move_no_other_pages_model(site, page):
    def chosen():
        return page.get_by_role("combobox", name="Model", exact=True)

    go(page, "Predict")
    go(page, "Models")
    pick(page, "Model", "2: mean")
    press(page, "Versions", "tab")
    press(page, "Pin model 2")
    try:
        go(page, "Predict")
        expect(chosen()).to_have_value(re.compile("^3: hall-petch"))
        expect(main(page)).to_contain_text("Change to the current model, 2")

        go(page, "Cypher")
        ask(page, "MATCH (s:Sample {study: $study}) RETURN s ORDER BY rand() LIMIT 4")
        with page.expect_download() as download:
            press(page, "CSV")
        press(page, "Train on this selection")
        pick(page, "Kind of model", "hall-petch")
        press(page, "Start training")
        finish(page)
        assert set(site.study.model(4).card.samples) == set(pd.read_csv(download.value.path())["s.name"])
        expect(chosen()).to_have_value(re.compile("^4: hall-petch"))
        press(page, "Scores", "tab")
        expect(main(page)).to_contain_text(
            "It learned from 4 samples in 4 independent conditions. That is not the study"
        )
        expect(main(page)).not_to_contain_text("Train only on")
    finally:
        site.study.models.pin(3)


def test_typed_work_is_kept_across_tabs_pages_and_a_failed_training(site, page):
    go(page, "Cypher")
    press(page, "Editor", "tab")
    type_in(page, "Cypher", text := "MATCH (a:Alloy) RETURN a.name // not run yet")
    press(page, "Named queries", "tab")
    go(page, "Predict")
    pick(page, "Model", "1: robust-ridge")
    press(page, "Type an alloy", "tab")
    type_in(page, "Zn (wt%)", "2.5", "spinbutton")
    press(page, "at%", None)
    expect(page.get_by_role("spinbutton", name="Zn (at%)")).to_have_value("0.9442")
    type_in(page, "Zn (at%)", "0.5", "spinbutton")
    go(page, "Models")
    press(page, "Train a new model", None)
    press(page, "Validation and inputs", None)
    pick(page, "Group", "alloy")
    press(page, "Start training")
    finish(page)
    expect(main(page)).to_contain_text("needs at least 3")
    expect(page.get_by_role("combobox", name="Group")).to_have_value("alloy")

    go(page, "Predict")
    expect(main(page)).to_contain_text("Total: 0.5 at%. Balance: 99.5 at% Mg.")
    press(page, "Predict")
    expect(main(page)).to_contain_text("Zn (wt%): 1.33")
    go(page, "Cypher")
    press(page, "Editor", "tab")
    expect(page.get_by_role("textbox", name="Cypher")).to_have_value(text)
    expect(page.locator(".cypher-colours .keyword")).to_have_text(["MATCH", "RETURN"])


def test_a_graph_can_be_expanded_and_a_slow_query_holds_up_no_other(site, page):
    slow = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN max(a * b)"
    other = threading.Thread(
        target=pytest.raises, args=(grainkg.GrainKGError, site.study.query, slow), kwargs={"timeout": 12}
    )
    go(page, "Cypher")
    press(page, "Editor", "tab")
    type_in(page, "Cypher", "MATCH (a:Alloy {study: $study})-[r:CONTAINS]->(e {symbol: 'Zn'}) RETURN a, r, e")
    other.start()
    press(page, "Run")
    expect(main(page)).to_contain_text("2 rows")
    assert other.is_alive()

    press(page, "Graph", "tab")
    expect(main(page)).to_contain_text("3 nodes and 2 relationships")
    graph = page.locator("iframe").element_handle().content_frame()
    graph.wait_for_function("document.getElementById('cy')?._cyreg?.cy.nodes().length")
    graph.evaluate("document.getElementById('cy')._cyreg.cy.nodes('[label=\"Alloy\"]')[0].select() && 0")
    graph.locator("#nodeActionsExpand").click()
    expect(main(page)).to_contain_text("7 nodes and 6 relationships")
    other.join()
