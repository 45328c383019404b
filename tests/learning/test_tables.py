"""Studies of an alloy table, from `train` to `suggest`. The data are simulated, so their truth is known."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg import GrainKGError
from grainkg.demo.formability import TARGET, TEXTURE_STEP_MRD, simulated_table
from tests import made

TYPED = {"Zn": 1.5, "Ca": 0.2, "anneal_temperature_C": 350, "anneal_time_h": 1}
MEASURED = {"grain_size_um": 10, "texture_intensity_mrd": 3}


def study_of(folder, table, graph="off"):
    study = grainkg.Study.create(folder / "study", graph, simulated=True)
    table.to_csv(folder / "sheet.csv", index=False)
    assert not study.ingest(sheet=folder / "sheet.csv").failed
    return study


def small_table(alloys=8):
    """Strength rises with Zn and falls with the anneal; elongation falls with Zn."""
    random = np.random.default_rng(0)
    zn, al = (np.repeat(random.uniform(0.5, 5, alloys).round(1), 3) for _ in range(2))
    heat, route = np.tile([250, 300, 400], alloys), random.choice(["cast", "rolled $x$"], 3 * alloys)
    strength = 200 + 20 * zn - 0.2 * heat + 15 * (route != "cast") + random.normal(0, 1, len(zn))
    inputs = {"Mg": "Bal.", "Zn": zn, "Al": al, "anneal temperature (°C)": heat, "route": route}
    return pd.DataFrame(
        inputs | {"yield_MPa": strength, "elongation_pct": 30 - 4 * zn + random.normal(0, 0.3, len(zn))}
    )


@pytest.fixture(scope="module")
def formability(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("formability"), simulated_table())
    study.train(TARGET)
    return study


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("small"), small_table())
    study.train("yield_MPa")
    return study


def test_the_default_model_of_a_sheet(formability):
    model = formability.model()
    scores, held_out = model.scores.set_index("model"), model.held_out
    assert model.card.name == "stack"
    assert scores["r2"]["stack"] > max(0.85, scores["r2"]["robust-ridge"])
    assert 80 < scores["coverage_pct"]["stack"] < 98
    names = {spec.name for spec in model.card.inputs}
    assert names > {*TYPED, *MEASURED}
    assert not names & {"yield_MPa", "Mg"}
    assert held_out.groupby(["Al", "Zn", "Ca", "Mn", "Y", "Gd"])["fold"].nunique().max() == 1
    assert held_out["fold"].nunique() == 5


def test_typed_rows_and_a_file_in_other_units_agree(formability, tmp_path, cli):
    rows = [TYPED | MEASURED, TYPED | MEASURED | {"texture_intensity_mrd": 12}, TYPED | MEASURED]
    typed = formability.model().predict(sheet=rows)
    assert typed["value"][0] == pytest.approx(typed["value"][2])
    assert typed["value"][0] > typed["value"][1] + 2
    assert typed["outside"].isna().all()
    (tmp_path / "new.csv").write_text(
        "alloy,anneal temp (K),anneal time (min),GS (µm),Texture (mrd)\nMg-1.5Zn-0.2Ca,623.15,60,10,3\n", "utf-8"
    )
    (row,) = cli("predict", "--sheet", tmp_path / "new.csv", "--study", formability.path, "--json").json
    assert row["low"] < row["value"] == pytest.approx(typed["value"][0])
    assert row["simulated"]


def test_what_lies_outside_is_flagged(formability):
    changes = [{"Sn": 2}, {"Zn": 20}, {"grain_size_um": None}, {"Ag": 4, "Li": 1, "Sr": 1, "Nd": 1, "Cu": 0.1, "Y": 2}]
    outside = formability.model().predict(sheet=pd.DataFrame([TYPED | MEASURED | change for change in changes]))[
        "outside"
    ]
    for found, words in zip(outside, ("had Sn", "Zn is 20", "its grain_size_um", "taken together"), strict=True):
        assert words in found


def test_predicting_needs_no_learning_library(formability):
    code = (
        f"import sys, grainkg; grainkg.Study({str(formability.path)!r}).model().predict();"
        "print([name for name in ('torch', 'sklearn', 'xgboost', 'catboost', 'shap') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"


def test_shap_adds_up_and_finds_what_was_planted(formability):
    model = formability.model()
    (why,) = model.explain()
    assert (why.reference + why.values.sum(axis=1)).tolist() == pytest.approx(model.predict()["value"].tolist())
    ranking = why.ranking.set_index("input")
    assert ranking.index[0] == "texture_intensity_mrd"
    assert set(ranking.index[1:4]) == {"Ca", "grain_size_um", "anneal_time_h"}
    assert set(ranking.query("rank_in_group == 1").index) == {"texture_intensity_mrd", "anneal_time_h", "Ca"}
    assert ranking["sign_changes_at"].iloc[0] == pytest.approx(TEXTURE_STEP_MRD, abs=0.7)
    assert ranking["above_it"][["grain_size_um", "Al", "Ca"]].tolist() == ["lowers", "lowers", "raises"]
    assert why.to_shap()[:, "Ca"].values == pytest.approx(why.values["Ca"].to_numpy())


def test_explain_writes_tables_and_figures(small, cli, tmp_path):
    (why,) = cli("explain", "--study", small.path, "--json", "--out", tmp_path, "--format", "csv,svg").json
    first = why["ranking"][0]
    assert (first["input"], first["best_rank"], why["ranking"][-1]["input"]) == ("Zn", 1, "Al")
    assert len(list(tmp_path.glob("*.svg"))) == 4
    assert pd.read_csv(tmp_path / "yield_MPa_shap.csv")["simulated"].all()
    drawn = (tmp_path / "yield_MPa_dependence.svg").read_text("utf-8")
    assert "SIMULATED" in drawn
    assert "$x$" in drawn
    assert "from a reference" in cli("explain", "--study", small.path, "--sample", why["shap"][0]["sample"]).out


def test_few_conditions_get_a_simple_model(small):
    card = small.model().card
    assert card.name == "robust-ridge"
    assert "simple models" in " ".join(card.notes)


def test_groups_and_inputs_as_asked(tmp_path):
    table = small_table().assign(fold=np.arange(24) % 3, hardness=lambda rows: rows["yield_MPa"] / 3)
    table.loc[0, "hardness"] = np.nan
    model = study_of(tmp_path, table).train("yield_MPa", model="ridge", group="fold", inputs=["Zn", "hardness"])
    assert [spec.name for spec in model.card.inputs] == ["Zn", "hardness"]
    both = model.held_out.merge(
        table, left_on=model.held_out["measured"].round(6), right_on=table["yield_MPa"].round(6)
    )
    assert len(both) == 24
    assert len(both.groupby(["fold_x", "fold_y"])) == 3
    assert model.predict()["value"].notna().all()


def test_one_alloy_is_validated_by_its_conditions(tmp_path):
    table = pd.DataFrame({"alloy": "AZ31", "grain size (µm)": [4, 9, 16, 25, 36, 49]})
    model = study_of(tmp_path, table.assign(yield_MPa=80 + 200 / table["grain size (µm)"] ** 0.5)).train("yield_MPa")
    assert "too few alloys" in model.card.notes[0]
    assert model.predict(sheet={"grain_size_um": 6.25})["value"][0] == pytest.approx(160, abs=1)


def test_maps_give_grain_size_and_texture(study, tmp_path):
    lab = made.lab(tmp_path / "lab", conditions=6)
    study.ingest(lab.maps, sheet=lab.sheet)
    model = study.train("yield_MPa", model="table", inputs=["microstructure"], group="condition")
    first, maps = model.held_out.iloc[0], study.samples().loc[["c0_0", "c0_1"]]
    assert first["grain_size_um"] == pytest.approx(maps["diameter_area_weighted_um"].mean())
    assert first["texture_intensity_mrd"] == pytest.approx(maps["texture_max_mrd_10deg"].mean())
    assert (first["texture_half_width_deg"], first["texture_grains"]) == (10, maps["texture_grains"].mean())
    assert model.predict(made.map_file(tmp_path / "new.ctf", 99, 1.0))["value"][0] == pytest.approx(160, rel=0.1)
    assert len(model.predict()) == 12

    model = study.train("yield_MPa", model="svr")
    row = model.predict(tmp_path / "new.ctf", sheet={"Zn": 2, "anneal_temperature_C": 300}).iloc[0]
    assert (row["sample"], row["Zn"], row["texture_half_width_deg"]) == ("new", 2, 10)
    row = model.predict(lab.maps / "c1_0.ctf", sheet=lab.sheet).iloc[0]
    assert (row["sample"], row["anneal_temperature_C"]) == ("c1_0", 300)


def test_compare(formability, cli, tmp_path):
    options = ("--target", TARGET, "--models", "kernel-ridge,ridge", "--study", formability.path)
    found = cli("compare", *options, "--json", "--out", tmp_path, "--format", "svg").json
    r2 = pd.DataFrame(found["scores"]).set_index(["model", "descriptors"])["r2"]
    assert list(r2["robust-ridge"].index) == ["composition", "+ processing", "+ microstructure"]
    assert r2["kernel-ridge"].iloc[2] > r2["kernel-ridge"].iloc[0] + 0.2
    assert r2["mean"].max() < 0
    assert all(row["n"] == 135 and row["rmse_sd"] > 0 for row in found["scores"])
    table = simulated_table()
    assert found["correlation"]["Ca"][TARGET] == pytest.approx(table["Ca (wt%)"].corr(table[TARGET]))
    assert len(list(tmp_path.glob("*.svg"))) == 2
    assert formability.status()["models"] == 1


def test_the_formability_papers_protocol_flatters_where_only_the_alloy_is_remembered(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(np.repeat(random.uniform(0, 5, (20, 4)), 5, axis=0), columns=["Zn", "Al", "Ca", "yield_MPa"])
    study = study_of(tmp_path, table.assign(**{"anneal time (h)": np.tile([1, 2, 3, 4, 5], 20)}))
    options = {"models": ["kernel-ridge"], "inputs": ["composition"]}
    paper, grouped = (
        study.compare("yield_MPa", protocol=protocol, **options).scores.iloc[1] for protocol in ("paper", "grouped")
    )
    assert paper["n"] == 20
    assert paper["r2"] > 0.9 > 0.3 > grouped["r2"]


def test_suggest_follows_the_goal_the_limits_and_the_bounds(small, cli, tmp_path):
    free = small.suggest("yield_MPa", count=3)
    assert free.best == pytest.approx(small_table()["yield_MPa"].max())
    assert free.alloys["Zn"].min() > 3.8
    assert small.suggest("yield_MPa", lower=True, count=3).alloys["Zn"].max() < 1.5

    wishes = (
        "--limit",
        "elongation_pct>=20",
        "--bound",
        "anneal temperature (K)=573.15:623.15",
        "--bound",
        "route=cast",
    )
    options = ("--study", small.path, "--json", "--out", tmp_path, "--format", "csv,svg")
    alloys = pd.DataFrame(cli("suggest", "--target", "yield_MPa", *wishes, *options).json["suggestions"])
    assert len(alloys.drop_duplicates(["Zn", "Al", "anneal_temperature_C"])) == 10
    assert alloys["Zn"].between(1.5, 2.5).all()  # elongation is 20 at 2.5% Zn
    assert (alloys["elongation_pct"] >= 20).all()
    assert alloys["anneal_temperature_C"].between(300, 350).all()
    assert set(alloys["route"]) == {"cast"}
    assert (alloys["distance"] > 0).all()
    assert (alloys["yield_MPa_low"] < alloys["yield_MPa"]).all()
    assert len(list(tmp_path.iterdir())) == 2
    assert (small.suggest("yield_MPa", elements=1, bounds={"Al": (0, None)}).alloys["Al"] == 0).all()


def test_suggestions_and_their_bounds_are_in_the_sheets_own_unit(tmp_path):
    table = small_table().rename(columns={"Zn": "Zn (at%)", "Al": "Al (at%)"})
    found = study_of(tmp_path, table).suggest("yield_MPa", bounds={"Zn": (1, 3)}, count=3)
    assert found.unit == "at%"
    assert set(found.alloys["unit"]) == {"at%"}
    assert found.alloys["Zn"].between(2.5, 3).all()
    assert found.alloys["yield_MPa"][0] == pytest.approx(200 + 20 * 3 - 0.2 * 250 + 15, abs=10)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"Mg": 56}, "60"), ({"Mg": 96, "Zn": 53}, "151"), ({"anneal_temperature_C": -300}, "under -273")],
)
def test_an_impossible_alloy_is_refused(small, change, words):
    with pytest.raises(GrainKGError, match=words):
        small.model().predict(sheet={"Zn": 2, "Al": 2, "anneal_temperature_C": 300, "route": "cast"} | change)


def test_suggest_ranks_candidates_without_their_microstructure(tmp_path):
    table = small_table().assign(**{"grain size (µm)": lambda rows: 1e6 / rows["yield_MPa"] ** 2})
    known = table.iloc[0]
    pool = [
        {"Zn": zn, "Al": known["Al"], "anneal_temperature_C": 250, "route": known["route"]}
        for zn in (2, known["Zn"], 4)
    ]
    alloys = study_of(tmp_path, table).suggest("yield_MPa", candidates=pool).alloys
    assert alloys["Zn"].tolist() == [4, 2]  # the other has been made
    assert "grain_size_um" not in alloys


def test_a_process_and_its_code_are_suggested_together(tmp_path):
    table = small_table()
    table.insert(5, "Coded", table["route"].map({"cast": 1, "rolled $x$": 2}))
    alloys = study_of(tmp_path, table).suggest("yield_MPa", bounds={"route": "cast"}).alloys
    assert set(alloys["coded"]) == {"1"}


def test_suggestions_with_no_base_element_add_up(tmp_path):
    amounts = 100 * np.random.default_rng(0).dirichlet([12] * 4, 20)
    table = pd.DataFrame(amounts, columns=[f"{element} (wt%)" for element in ("Co", "Cr", "Fe", "Ni")])
    alloys = study_of(tmp_path, table.assign(yield_MPa=200 + 5 * amounts[:, 1])).suggest("yield_MPa").alloys
    assert alloys[["Co", "Cr", "Fe", "Ni"]].sum(axis=1).tolist() == pytest.approx([100] * 10, abs=0.01)
    assert alloys["Cr"].min() > np.quantile(amounts[:, 1], 0.8)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "--model", "hggat"], "has none"),
        (["train", "--model", "hall-petch"], "needs the grain size"),
        (["train", "--inputs", "none"], "no input varies"),
        (["compare", "--models", "xgbost"], "xgboost"),
        (["compare", "--protocol", "random"], "grouped, paper"),
        (["suggest", "--bound", "Zn=3:1"], "low to high"),
        (["suggest", "--bound", "Gd=1"], "cannot be bounded"),
        (["suggest", "--bound", "route=forged"], "never forged"),
        (["suggest", "--bound", "Zn=60"], "no alloy within"),
        (["suggest", "--elements", "1"], "keep Zn, Al in every alloy"),
        (["suggest", "--limit", "elongation_pct"], "NAME=LOW:HIGH"),
    ],
)
def test_mistakes(small, cli, arguments, words):
    result = cli(*arguments, "--target", "yield_MPa", "--study", small.path)
    assert result.code == 1
    assert words in result.err


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([], "at least one row"),
        ({"colour": "red"}, "none of the model's inputs"),
        ({"Zn": 1, "anneal_temperature_C": "hot"}, "must be a number"),
        ({"Zn (at%)": 1}, "base element"),
    ],
)
def test_mistakes_in_typed_rows(small, rows, words):
    with pytest.raises(GrainKGError, match=words):
        small.model().predict(sheet=rows)


def test_the_template_is_empty_and_is_understood_once_filled(cli, study, tmp_path):
    path = tmp_path / "mine.csv"
    assert cli("template", path).code == 0
    assert "exists already" in cli("template", path).err
    empty = pd.read_csv(path)
    assert empty.empty
    simulated_table().reindex(columns=empty.columns).to_csv(path, index=False)
    study.ingest(sheet=path)
    roles = list(study.status()["columns"].values())
    assert [roles.count(role) for role in ("composition", "processing", "microstructure", "measured")] == [16, 2, 2, 2]


@pytest.mark.neo4j
def test_predictions_for_rows_with_no_map_reach_the_graph(address, tmp_path):
    study = study_of(tmp_path, small_table(), address)
    study.train("yield_MPa")
    found = study.query(
        "MATCH (:Model {study: $study})-[p:PREDICTED]->(:Condition)-[:MEASURED]->(m {property: 'yield_MPa'}) "
        "RETURN p.measured AS given, m.value AS measured"
    )
    assert len(found) == 24
    assert found["given"].tolist() == pytest.approx(found["measured"].tolist())


def test_a_real_table(shared, study):
    study.ingest(sheet=shared / "tables" / "annealed_alloys.xlsx")
    model = study.train("YS (MPa)", model="ridge", group="Iteration")
    assert model.scores["r2"][0] > 0.5
    predicted = model.predict(sheet=shared / "tables" / "annealed_alloys.xlsx").set_index("sample")["value"]
    assert predicted.tolist() == pytest.approx(model.predict()["value"].tolist())


def test_suggest_quotes_the_score_of_the_choice_and_not_of_the_winner(cli, tmp_path):
    table = small_table(5)
    study = study_of(tmp_path, table.assign(weak=table["Zn"] + np.random.default_rng(0).normal(0, 1, len(table))))
    scores = study.suggest("weak", count=1).scores.set_index("model")["r2"]
    assert scores["robust-ridge"] > scores["auto"] + 0.02
    assert f"R² {scores['auto']:.2f}" in cli("suggest", "--target", "weak", "--count", 1, "--study", study.path).out
