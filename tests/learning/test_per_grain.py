"""Values given to grains by a sheet, and models that learn them. The maps are simulated."""

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg import GrainKGError
from grainkg_learning.per_grain.targets import parent_graph
from tests import made, vendors


def study_of_maps(folder, graph="off", maps=6, grains=120):
    for number in range(maps):
        made.map_file(folder / "maps" / f"m{number}.ctf", number, grains=grains, side=72)
    study = grainkg.Study.create(folder / "study", graph, simulated=True)
    assert not study.ingest(folder / "maps").failed
    return study


def grains_of(study):
    return pd.concat([m.grains.assign(sample=name) for name, m in study.microstructures().items()], ignore_index=True)


def give(study, table, **options):
    table.to_csv(path := study.path.parent / "values.csv", index=False, **options)
    return study.ingest(sheet=path)


def crowding(microstructure):
    """Each grain's neighbours' mean basal Schmid factor, which nothing of the grain itself shows."""
    (first, second), schmid = microstructure.pairs, microstructure.grains["schmid_basal"].to_numpy()
    ends, lengths = np.r_[first, second], np.tile(microstructure.boundaries["length_um"], 2)
    return np.bincount(ends, lengths * schmid[np.r_[second, first]]) / np.bincount(ends, lengths)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    study = study_of_maps(tmp_path_factory.mktemp("labelled"))
    table = grains_of(study)[["sample", "grain"]]
    table["crowding"] = np.concatenate([crowding(m) for m in study.microstructures().values()])
    table["noise"] = np.random.default_rng(0).normal(size=len(table))
    table["ECD"] = grains_of(study)["diameter_um"].round(2)
    assert not give(study, table).failed
    return study


@pytest.mark.parametrize("name", ["auto", "hggat-sym"])
def test_edges_show_what_a_grain_alone_does_not_and_shap_says_so(labelled, name):
    model = labelled.train("crowding", model=name)
    r2 = model.scores.set_index("model")["r2"]
    assert r2[name] > 0.5
    assert max(r2["schmid"], r2["trees-no-edges"]) < 0.1
    assert model.held_out.groupby("sample")["fold"].nunique().max() == 1
    assert 80 < model.scores.set_index("model").loc[name, "coverage_pct"] < 97
    tables, predicted = model.explain(samples=["m0"])[0].tables(), model.predict(samples=["m0"])
    assert tables["ranking"]["group"][0] == "neighbours"
    assert tables["shap"]["value"].to_numpy() == pytest.approx(predicted["value"].to_numpy(), abs=1e-5)
    assert (
        grainkg.Model(model.path).predict(labelled.path.parent / "maps" / "m0.ctf")["value"].equals(predicted["value"])
    )


def test_values_are_learned_and_predicted_under_their_own_load(tmp_path, cli):
    study = study_of_maps(tmp_path, maps=3, grains=60)
    table = grains_of(study)[["sample", "grain"]].assign(Direction="TD", Mode="Compression")
    table["strain"] = np.concatenate([m.loaded("TD").grains["schmid_basal"] for m in study.microstructures().values()])
    give(study, table.assign(noise=np.random.default_rng(0).random(len(table))))
    give(study, pd.DataFrame({"sample": ["m0", "m1", "m2"], "direction": "RD", "yield_MPa": [100, 110, 120]}))
    model = study.train("strain", "noise")
    assert model.scores.query("model == 'schmid' and target == 'strain'")["r2"].item() > 0.8
    assert set(model.predict()["direction"]) == {"TD compression"}
    assert cli("explain", "--sample", "m0", "--study", study.path).code == 0
    with pytest.raises(GrainKGError, match="Train them apart"):
        study.train("strain", "yield_MPa")


def test_noise_is_not_learned(labelled):
    model = labelled.train("noise")
    assert model.scores["r2"].max() < 0.02
    assert "no better than the mean" in model.card.doubts[0]


@pytest.mark.parametrize("target", ["diameter_um", "schmid_basal", "ECD"])
def test_a_target_is_not_seen_through_what_it_was_made_from(labelled, target):
    assert labelled.train(target).scores["r2"].max() < 0.1


def test_twinning_by_chance_cannot_be_told_from_the_twins(tmp_path):
    study = grainkg.Study.create(tmp_path / "study", "off", simulated=True)
    for seed in range(5):
        parts, euler, *_ = made.twinned(seed, grains=90, share=0.5, scatter_deg=15)
        vendors.write_ctf(tmp_path / f"m{seed}.ctf", parts, euler, 1.0)
    study.ingest(*tmp_path.glob("*.ctf"))
    grains = grains_of(study)
    give(study, grains[["sample", "grain"]].assign(marked=np.where(grains["grain"] != grains["parent"], "Yes", "no")))
    for target in ("twinned", "marked"):
        model = study.train(target)
        assert 0.25 < model.held_out["measured"].mean() < 0.6
        assert model.scores["auc"].max() < 0.66
    with pytest.raises(GrainKGError, match="gives twin_variant away"):
        study.train("twin_variant")
    twinned = study.microstructures()["m0"]
    merged = parent_graph(twinned)
    assert len(merged.grains) == len(twinned.parents) < len(twinned.grains)
    assert merged.boundaries["twin"].isna().all()


def test_the_solvers_results_are_learned_drawn_and_put_in_the_graph(tmp_path, address, cli):
    study = study_of_maps(tmp_path, address, maps=4, grains=60)
    study.simulate(samples=["m0", "m1", "m2"])
    model = study.train("simulated_strain", model="trees")
    assert model.scores.set_index("model")["r2"]["trees"] > 0.3
    assert cli("predict", "--study", study.path, "--sample", "m3", "--out", tmp_path / "out").code == 0
    assert len(list((tmp_path / "out").glob("*.png"))) == 1
    stored = study.query(
        "MATCH (g:Grain) WHERE g.predicted_simulated_strain IS NOT NULL "
        "RETURN g.sample AS sample, g.grain AS grain, g.predicted_simulated_strain AS stored"
    )
    expected = pd.concat([model.held_out, pd.read_csv(tmp_path / "out" / "predictions.csv")])
    rows = expected.merge(stored, on=["sample", "grain"])
    assert set(rows["sample"]) == {"m0", "m1", "m2", "m3"}
    assert rows["stored"].tolist() == pytest.approx(rows["value"].tolist())  # held out, never fitted


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_a_sheet_gives_values_to_grains_until_they_are_removed(tmp_path, options):
    study = study_of_maps(tmp_path, maps=1, grains=12)
    give(study, pd.DataFrame({"Sample": "M0.ctf", "Grain": [3, 1], "HV": [61.5, 58.25]}), **options)
    assert grains_of(study).set_index("grain")["hv"].dropna().to_dict() == {1: 58.25, 3: 61.5}
    study.remove("hv")
    assert "hv" not in grains_of(study)


def test_values_never_go_to_other_grains(tmp_path):
    study = study_of_maps(tmp_path, maps=1, grains=12)
    refused = give(study, pd.DataFrame({"sample": "m0", "grain": [1, 99], "hv": 60}))
    assert "no grain 99" in str(refused.failed)
    exported = grains_of(study).assign(hv=60)
    assert "Add a column `sample`" in str(give(study, exported.drop(columns="sample")).failed)
    assert "lies elsewhere" in str(give(study, exported.assign(grain=exported["grain"][::-1].to_numpy())).failed)
    assert not give(study, exported).failed
    assert set(grains_of(study)) == set(exported)
    study.remove("hv")
    give(study, pd.DataFrame({"sample": "m0", "grain": [1, 2], "hv": [60, 70]}))
    settings = study.path / "grainkg.toml"
    original = settings.read_text(encoding="utf-8")
    settings.write_text(original.replace("threshold_deg = 10.0", "threshold_deg = 50.0"), encoding="utf-8")
    (study := grainkg.Study(study.path)).ingest()
    assert "hv" not in grains_of(study)
    assert "no longer apply" in study.notices().to_csv()
    settings.write_text(original, encoding="utf-8")
    (study := grainkg.Study(study.path)).ingest()
    assert grains_of(study)["hv"].dropna().tolist() == [60, 70]
