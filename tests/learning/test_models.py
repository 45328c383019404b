"""One card, one registry and one way into PyG, for every kind of model. The data are simulated."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.loader import DataLoader

import grainkg
from grainkg import GrainKGError
from grainkg.workflows.predicting import Request, prepare
from grainkg_kg._runtime.spill import SpillDict
from grainkg_learning.features import sets
from grainkg_learning.models import registry
from grainkg_learning.models.networks import fitting
from grainkg_learning.models.networks.loader import Step
from grainkg_learning.store.fitted import FittedModel
from tests import made


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    """Four conditions of two maps, each tested along RD and TD. The last has no elongation."""
    folder = tmp_path_factory.mktemp("tested")
    lab = made.lab(folder, conditions=4)
    rows = pd.read_csv(lab.sheet)
    rows.loc[rows["condition"] == "C3", "elongation_pct"] = np.nan
    across = rows.assign(direction="TD", yield_MPa=rows["yield_MPa"] + 20)
    pd.concat([rows.assign(direction="RD"), across]).to_csv(lab.sheet, index=False)
    study = grainkg.Study.create(folder / "study", "off", simulated=True)
    study.ingest(lab.maps, sheet=lab.sheet)
    return study


@pytest.mark.parametrize(
    ("name", "kind", "features"),
    [("ridge", "grains", "texture/1"), ("robust-ridge", "table", "physical-terms/1"), ("svr", "table", "columns/1")],
)
def test_a_model_states_its_kind_and_predicts_without_its_study(tested, tmp_path, cli, name, kind, features):
    model, path = tested.train("yield_MPa", model=name), made.map_file(tmp_path / "new.ctf", 77)
    assert (model.card.kind, model.card.name, model.card.features) == (kind, name, [features])
    assert (model.card["basis"]["unit"], model.card["inputs"][0]["role"]) == ("wt_pct", "composition")
    alone = grainkg.Model(shutil.copytree(model.path, tmp_path / "sent"))
    pd.testing.assert_frame_equal(alone.predict(path), model.predict(path))
    printed = cli("predict", path, "--model", alone.path, "--json").json
    assert [row["value"] for row in printed] == pytest.approx(model.predict(path)["value"].tolist())
    assert len(alone.explain(path)) == (2 if kind == "grains" else 1)
    with pytest.raises(GrainKGError, match="without its study"):
        alone.predict()


def test_a_folder_that_is_no_model_is_refused(tested):
    with pytest.raises(GrainKGError, match="cannot be read as a model"):
        grainkg.Model(tested.path)


@pytest.mark.parametrize(
    ("options", "scored"),
    [
        ({"model": "mean", "baselines": "none"}, ["mean"]),
        ({"model": "paper-knn"}, ["paper-knn", "mean", "hall-petch", "ridge"]),
        (
            {"baselines": ["Paper_SVR"]},
            ["auto", "mean", "physics", "hall-petch", "one-descriptor", "ridge", "paper-svr"],
        ),
        ({"model": "svr", "baselines": ["ridge"]}, ["svr", "mean", "robust-ridge"]),
    ],
)
def test_baselines_can_be_chosen(tested, options, scored):
    assert set(tested.train("yield_MPa", **options).scores["model"]) == set(scored)


def test_a_baseline_of_another_kind_is_refused(tested):
    with pytest.raises(GrainKGError, match="no model 'catboost' of grains"):
        tested.train("yield_MPa", baselines="catboost")


def test_features_change_with_no_new_format(tested, monkeypatch):
    old = tested.train("yield_MPa", model="ridge", baselines="none")
    before = old.predict()
    with monkeypatch.context() as later_release:
        later_release.setitem(sets.ROW_FEATURES, "texture/2", lambda rows: [rows.encoded()])
        spec = registry.RegressionSpec({"grains": "texture/2"}, registry.fits.ridge)
        later_release.setitem(registry.MODELS, "ridge", spec)
        new = tested.train("yield_MPa", model="ridge", baselines="none")
        assert new.card.features == ["texture/2"] and new.card.format == old.card.format
        assert not new.predict()["value"].equals(before["value"])
        pd.testing.assert_frame_equal(tested.model(old.version).predict(), before)
    with pytest.raises(GrainKGError, match=r"'texture/2'.*Upgrade"):
        tested.model(new.version).predict()


def test_graphs_carry_each_tests_load_inputs_and_labels(tested):
    graphs = tested.graphs(targets=["yield_MPa", "elongation_pct"])
    along, across = graphs["c0_1, RD"], graphs["c0_1, TD"]
    assert len(graphs) == 16 and across.y.tolist() == [pytest.approx([209.1, 10])]
    assert graphs["c3_0, RD"].y.isnan().tolist() == [[False, True]]
    assert dict(zip(across.input_names, across.inputs[0].tolist(), strict=True))["anneal_temperature_C"] == 250
    assert along.condition == graphs["c0_0, TD"].condition != graphs["c1_0, RD"].condition
    schmid = across["grain"].features[:, across.grain_feature_names.index("phase0_schmid_basal")]
    assert schmid == pytest.approx(tested.microstructure("c0_1").loaded("TD").grains["schmid_basal"], abs=1e-6)
    assert torch.equal(tested.graphs()["c0_1"]["grain"].features, along["grain"].features)
    assert "features" not in tested.graphs(features="plain-graph/1")["c0_1"]["grain"]


@pytest.mark.parametrize("name", ["hggat-sym", "hggat", "ggat"])
def test_our_networks_take_what_a_users_data_loader_gives(tested, name):
    model = FittedModel.load(tested.train("yield_MPa", model=name, epochs=3, ensemble=1, baselines="none").path)
    rows = prepare(model.card, tested._folder, Request()).rows
    network, loader = model.predictor.network(rows), model.predictor.loader(rows)
    (batch,) = DataLoader(list(tested.graphs(targets="yield_MPa").values()), batch_size=16)
    scaling = model.predictor.input_scaling
    inputs = torch.tensor(np.arcsinh(scaling(batch.inputs[:, : len(scaling.mean)].numpy())), dtype=torch.float32)
    step = Step(loader.lay_out(batch, network.members), np.arange(16), torch.arange(16), inputs)
    expected = fitting.predict(network, loader, torch.device("cpu"))
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(network(step).detach(), expected, atol=1e-5)


def test_graphs_that_wait_in_a_file_come_back_whole(tested):
    graph = tested.graphs(targets="yield_MPa")["c0_0, RD"]
    back = SpillDict([(0, graph)], 0)[0]
    assert back is not graph and back.grain_feature_names == graph.grain_feature_names
    torch.testing.assert_close(back.collect("features"), graph.collect("features"))
    torch.testing.assert_close(back.edge_index_dict, graph.edge_index_dict)


def test_a_card_is_whole_after_saving(tested):
    model = tested.train("yield_MPa", samples=["c0_0", "c1_0", "c2_0"], baselines="none", seed=4)
    assert json.loads((model.path / "model.json").read_text(encoding="utf-8")) == model.card.model_dump(mode="json")
    assert (model.card.job.settings.seed, model.card.job.baselines) == (4, ["none"])
    assert model.card.selection == {"c0_0": None, "c1_0": None, "c2_0": None}
