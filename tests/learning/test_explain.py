import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, neighbors, neural_network, svm

import grainkg
from grainkg import GrainKGError
from grainkg_dashboard.services.assessment import assess
from grainkg_learning.models.regression import fits
from tests import made


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Simulated tests along RD and TD whose result is the mean of a known value for each grain."""
    folder = tmp_path_factory.mktemp("planted")
    study, rows = grainkg.Study.create(folder / "study", "off", simulated=True), []
    for seed in range(30):
        sample = grainkg.reconstruct(grainkg.read_map(made.map_file(folder / "maps" / f"m{seed}.ang", seed, grains=8)))
        rows += [(f"m{seed}", way, sample.size_fractions @ strength(sample, way)) for way in ("RD", "TD")]
    pd.DataFrame(rows, columns=["sample", "direction", "yield_MPa"]).to_csv(folder / "tests.csv", index=False)
    study.ingest(*(folder / "maps").iterdir(), sheet=folder / "tests.csv")
    return study


def strength(microstructure, load):
    return 250 - 200 * microstructure.loaded(load).grains["schmid_basal"].to_numpy()


@pytest.mark.parametrize("name", ["hggat-sym", "hggat", "ggat", "ridge", "hall-petch", "boosted-trees", "mean"])
def test_contributions_add_up_to_the_prediction(planted, name):
    model = planted.train("yield_MPa", model=name, epochs=3, ensemble=1, baselines="none")
    explanations, predicted = model.explain(samples=["m1", "m2"]), model.predict(samples=["m1", "m2"])
    assert [why.value for why in explanations] == pytest.approx(predicted["value"].tolist(), rel=1e-5)
    for why in explanations:
        sums = [table["contribution"].sum() for table in (why.grains, why.by_size, why.by_orientation)]
        assert sums == pytest.approx([why.value - why.reference] * 3)
        assert sum((why.attention or {}).values()) == pytest.approx(float(name.startswith("hggat")))


def test_similar_samples_show_each_direction_as_it_was_measured(planted):
    model = planted.train("yield_MPa", model="ridge")
    nearest = assess(model, [planted.path.parent / "maps" / "m3.ang"], {}).similar(0)[:2]
    truth = pd.read_csv(planted.path.parent / "tests.csv").query("sample == 'm3'")
    assert nearest[["sample", "direction"]].to_numpy().tolist() == [["m3", "RD"], ["m3", "TD"]]
    assert nearest["measured_yield_MPa"].tolist() == pytest.approx(truth["yield_MPa"].tolist())


def test_one_model_serves_a_direction_it_never_saw_and_finds_the_planted_grains(planted, tmp_path, cli):
    model, path = (
        planted.train("yield_MPa", model="hggat-sym", epochs=10, baselines="none"),
        made.map_file(tmp_path / "new.ang", 99),
    )
    (tmp_path / "new.csv").write_text("sample,direction\nnew,45\n")
    (why,) = model.explain(path, sheet=tmp_path / "new.csv")
    truth = strength(why.microstructure, 45)
    assert why.value == pytest.approx(why.microstructure.size_fractions @ truth, rel=0.03)
    assert np.corrcoef(why.grains["effect"], truth)[0, 1] > 0.9
    result = cli("explain", "--sample", "m3", "--out", tmp_path / "why", "--study", planted.path)
    assert all(words in result.out for words in ("reference is", "Attention: strong", "simulated"))
    assert {"m3_TD_yield_MPa_map.png", "m3_RD_yield_MPa_by_size.csv"} < {p.name for p in (tmp_path / "why").iterdir()}


def test_a_texture_unlike_any_in_training_is_flagged(planted, tmp_path):
    model = planted.train("yield_MPa", model="ridge")
    grain, euler = made.voronoi(0, grains=8)
    made.write_ang(tmp_path / "sharp.ang", grain, euler * [0.1, 0.05, 1] + [90, 90, 0], 1.0)
    assert "texture is unlike" in model.predict(tmp_path / "sharp.ang")["outside"][0]
    assert model.predict()["outside"].isna().all()


def test_the_hggat_papers_baselines_cannot_explain_by_grain(planted):
    with pytest.raises(GrainKGError, match="single grains"):
        planted.train("yield_MPa", model="paper-knn").explain(samples="m0")


@pytest.mark.parametrize(
    ("fit", "library"),
    [
        (fits.random_forest, ensemble.RandomForestRegressor(60, random_state=0)),
        (fits.support_vectors, svm.SVR(gamma=0.25)),
        (fits.nearest_neighbours, neighbors.KNeighborsRegressor()),
        (
            fits.perceptron,
            neural_network.MLPRegressor(
                hidden_layer_sizes=(64,), alpha=0.1, learning_rate_init=5e-3, max_iter=100, random_state=0
            ),
        ),
        (
            fits.boosted_trees,
            ensemble.GradientBoostingRegressor(
                n_estimators=60, learning_rate=0.06, max_depth=4, max_features=0.3, subsample=0.7, random_state=0
            ),
        ),
    ],
)
def test_a_frozen_regressor_equals_the_librarys(fit, library):
    x, fresh = np.random.default_rng(0).normal(size=(2, 60, 4))
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2]
    np.testing.assert_allclose(fit(x, y, np.arange(60), 0)(fresh), library.fit(x, y).predict(fresh), atol=1e-9)
