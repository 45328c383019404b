"""From an empty study to an explanation, in a real Chromium against a real Neo4j."""

from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import grainkg
from grainkg_dashboard.server import PASSWORD_VARIABLE
from tests import made
from tests.browser import CHROMIUM, browsing, drop, finish, go, pick, press, serving

pytestmark = pytest.mark.neo4j

MARKUP = "<b>x</b> **x** [x](y) :red[x] :smile: $x$ www.x.example -> x"


def test_upload_query_train_predict_explain(tmp_path, address, lab, unavailable):
    if not CHROMIUM:
        unavailable("Chromium is not installed")
    expect.set_options(timeout=120_000)
    study, sheet = grainkg.Study.create(tmp_path / "study", address, simulated=True), pd.read_csv(lab.sheet)
    (lab.maps / "c0_0.ctf").rename(lab.maps / "__x__.ctf")
    (lab.maps / "c1_0.ctf").rename(lab.maps / "=1+1.ctf")
    sheet.replace({"c0_0": "__x__", "c1_0": "=1+1", "C0": MARKUP}).to_csv(lab.sheet, index=False)

    with serving(study.path, **{PASSWORD_VARIABLE: "a long password"}) as home, browsing() as page:
        requested, main = [], page.get_by_test_id("stMain")
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{home}/models")
        page.get_by_label("Password").fill("a long password")
        press(page, "Sign in")

        expect(main.get_by_role("heading", level=1)).to_have_text("Models")

        go(page, "Study")
        expect(main).to_contain_text("This study is empty")
        drop(page, 0, sorted(lab.maps.iterdir()))
        drop(page, 1, lab.sheet)
        press(page, "Add to the study")
        finish(page)
        expect(main).to_contain_text("Added: 6 maps")
        expect(main.get_by_text("__x__", exact=True)).to_be_visible()

        go(page, "Microstructure")
        pick(page, "Sample", "__x__")
        expect(main.get_by_test_id("stTable")).to_contain_text("<b>")
        assert MARKUP in main.get_by_test_id("stTable").inner_text().replace("\N{WORD JOINER}", "")
        assert not main.get_by_test_id("stTable").locator("a, b, strong").count()
        spot = main.locator(".scatterlayer .trace .point").first.bounding_box()  # that of the largest grain
        page.mouse.click(spot["x"] + spot["width"] / 2, spot["y"] + spot["height"] / 2, delay=100)
        grains = study.microstructure("__x__").grains.set_index("grain")
        expect(page.get_by_role("spinbutton", name="Grain")).to_have_value(str(grains["area_um2"].idxmax()))

        go(page, "Conditions")
        expect(main.get_by_alt_text("IPF maps")).to_be_visible()

        go(page, "Cypher")
        pick(page, "Question", "Samples")
        press(page, "Run")
        expect(main).to_contain_text("6 rows of simulated data")
        with page.expect_download() as download:
            press(page, "CSV")
        table = pd.read_csv(download.value.path())
        assert "'=1+1" in set(table["sample"]) and table["simulated"].all()
        assert page.context.browser.new_context().request.get(download.value.url).status == 401

        go(page, "Models")
        pick(page, "Kind of model", "hall-petch")
        page.get_by_role("button", name="Start training").click()
        expect(main).to_contain_text("Training for Yield")
        page.reload()
        expect(main).to_contain_text("League table")

        go(page, "Predict")
        drop(page, 0, new := made.map_file(tmp_path / "new.ctf", 99, 1.5))
        press(page, "Predict")
        value = f"{study.model().predict(new)['value'][0]:.4g}"
        expect(main.get_by_test_id("stMetricValue")).to_have_text(value)

        press(page, "Explain this prediction")
        expect(main.get_by_alt_text("grain attribution")).to_be_visible()
        expect(main.get_by_test_id("stMetricValue").last).to_have_text(value)

        go(page, "Report")
        press(page, "HTML report", "tab")
        press(page, "Write the report")
        finish(page)
        with page.expect_download() as download:
            press(page, "Download the report")
        assert "Methods" in Path(download.value.path()).read_text(encoding="utf-8")
        assert [url for url in requested if not url.startswith((home, "data:", "blob:"))] == []

        cookies = {"Cookie": "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())}
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Password")).to_be_visible()
        assert page.request.get(home, headers=cookies).status == 401
