"""The parts of the table models, each against its library or a plain version."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import ParameterGrid

from grainkg_learning.data.inputs import Basis
from grainkg_learning.design.suggestion import log_improvement
from grainkg_learning.explanation.shapley import shapley_values, sign_change
from grainkg_learning.features.terms import physical_terms
from grainkg_learning.models.registry import MODELS
from grainkg_learning.models.regression import gaussian
from grainkg_learning.models.regression.frozen import Forest
from grainkg_learning.models.regression.libraries import freeze
from grainkg_learning.models.regression.model import Regression
from grainkg_learning.models.regression.searches import FORMABILITY_MODELS, Search
from grainkg_learning.store.packing import pack, unpack


@pytest.fixture(scope="module")
def data():
    x = np.random.default_rng(0).normal(size=(90, 4))
    x[:, 3] = x[:, 3].round()  # so that rows fall on thresholds
    return x[:60], np.sin(x[:60, 0]) + x[:60, 1] * x[:60, 3] + 2, x


@pytest.mark.parametrize("name", FORMABILITY_MODELS)
def test_a_frozen_model_predicts_as_its_library_does(name, data):
    (x, y, new), search, arrays = data, FORMABILITY_MODELS[name], {}
    model = search.make(x, 0, **ParameterGrid(search.grid)[0]).fit(x, y)
    structure = json.dumps(pack(freeze(model, x, y), arrays))
    assert unpack(json.loads(structure), arrays)(new) == pytest.approx(model.predict(new), abs=2e-5)


def test_the_processes_agree_with_scikit_learn(data):
    x, y, new = data
    smooth = gaussian.SmoothProcess.tuned(x, y, 0, 100)
    assert smooth.inverse_lengths.argmin() == 2  # the column that has no effect
    kernel = smooth.signal * kernels.Matern(1 / smooth.inverse_lengths, nu=1.5) + smooth.trend * kernels.DotProduct(
        0, "fixed"
    )
    theirs = GaussianProcessRegressor(kernel, alpha=smooth.noise, optimizer=None).fit(x, y - y.mean())
    assert smooth.fit(x, y, 0)(new) == pytest.approx(theirs.predict(new) + y.mean(), abs=1e-5)

    rough = gaussian.rough_process(x, y, np.arange(60), 0)
    noise = (y - rough(x)).std() / rough.weights.std()  # residuals are the noise times the weights
    theirs = KernelRidge(noise, kernel="laplacian", gamma=rough.gamma).fit(x, y - y.mean())
    assert rough(new) == pytest.approx(theirs.predict(new) + y.mean(), abs=1e-5)


def test_the_gradient_of_the_posterior(data):
    at, arguments = np.linspace(-1, 0.3, 7), (data[0], data[1], np.zeros(7))
    numerical = approx_fprime(at, lambda point: gaussian.negative_log_posterior(point, *arguments)[0], 1e-6)
    assert gaussian.negative_log_posterior(at, *arguments)[1] == pytest.approx(numerical, abs=1e-2)


def test_a_trimmed_forest_and_a_damaged_one(data):
    x, y, new = data
    trees = ExtraTreesRegressor(10, random_state=0).fit(x, y).estimators_
    forest = replace(Forest.of(trees, 0.1), trimmed=0.2)
    assert forest(new) == pytest.approx(np.sort([tree.predict(new) for tree in trees], axis=0)[2:8].mean(axis=0))
    for damage in ({"right": forest.right + 5}, {"right": forest.right * 0}, {"threshold": forest.threshold[1:]}):
        with pytest.raises(ValueError, match="the trees"):
            replace(forest, **damage)


def test_the_search_holds_out_whole_groups():
    # Twins with a random result: only a search that splits them would favour the narrow kernel.
    random = np.random.default_rng(0)
    x, y = np.repeat(random.normal(size=(40, 2)), 2, axis=0), np.repeat(random.normal(size=40), 2)
    y = x[:, 0] + 0.7 * y
    search = Search(lambda x, seed, gamma: KernelRidge(0.1, kernel="rbf", gamma=gamma), {"gamma": (0.01, 300)}, 10)
    assert search(x, y, np.arange(80), 0).gamma == 300
    assert search(x, y, np.arange(80) // 2, 0).gamma == 0.01


def test_physical_terms():
    table = pd.DataFrame({"Al": [0, 9.0], "Gd": [0, 0.0], "Y": [0, 0.0], "grain_size_um": [4.0, 25.0]})
    terms = physical_terms(table, Basis("wt_pct", "Mg", ["Mg", "Al", "Gd", "Y"], True))
    assert terms["inverse_root_grain_size"].tolist() == [0.5, 0.2]
    assert terms["Al"][1] ** 2 == pytest.approx(0.0818, abs=1e-4)  # 9 wt% is 8.18 at%
    assert terms["valence electrons"].tolist() == pytest.approx([2, 2.0818], abs=1e-4)
    assert terms["size misfit"][0] == 0 < terms["size misfit"][1]


def test_one_odd_alloy_with_a_trace_does_not_make_the_stack_run_wild():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"Zn": [*random.uniform(0, 6, 40), 3], "Be": [0.001] + [0] * 39 + [1]})
    y = 100 + 10 * table["Zn"].to_numpy()[:40] + np.eye(40)[0] * 40
    x = physical_terms(table, Basis("wt_pct", "Mg", ["Mg", "Zn", "Be"], True)).to_numpy()
    for name in ("stack", "robust-ridge"):
        assert 90 < Regression.fitted(MODELS[name].fit, x[:40], y, np.arange(40), 0, False)(x[40:])[0] < 200


def test_shapley_values_are_those_of_the_shap_library():
    import shap

    def predict(rows):
        a, b, c, _ = np.asarray(rows).T
        return np.sin(a) + a * b + np.maximum(b, c)

    table = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (23, 4)).astype(float))
    reference, values = shapley_values(predict, table[:3], table[3:])
    exact = shap.KernelExplainer(predict, table[3:].to_numpy())  # with four inputs it tries every coalition
    assert reference == pytest.approx(exact.expected_value)
    assert values == pytest.approx(exact.shap_values(table[:3].to_numpy(), silent=True, l1_reg=False), abs=1e-8)


def test_a_sign_change_is_reported_only_where_there_is_one():
    given = np.arange(20.0)
    assert sign_change(given, 6.5 - given) == (6.5, False)
    assert sign_change(given, given - 12.5) == (12.5, True)
    assert sign_change(given, 33 - (given - 9.5) ** 2) is None
    assert sign_change(given, given + 1) is None


def test_expected_improvement():
    z = np.array([-4, -1, 0, 0.5, 3])
    assert np.exp(log_improvement(10 + 2 * z, np.full(5, 2), 10)) == pytest.approx(2 * (norm.pdf(z) + z * norm.cdf(z)))
    assert (np.diff(log_improvement(np.array([-300.0, -200, -100]), np.ones(3), 0)) > 0).all()
