"""The fitted regressors of scikit-learn, XGBoost and CatBoost as plain arrays."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.models.regression.frozen import Forest, Frozen, Kernel, Matern, Neighbours, Sum


def freeze(model: Any, x: Array, y: Array) -> Frozen:
    """Convert a model that was fitted on `x` and `y`."""
    match type(model).__name__:
        case "KernelRidge":
            return Kernel(x, model.dual_coef_, model.gamma, 0.0)
        case "SVR":
            return Kernel(model.support_vectors_, model.dual_coef_[0], model.gamma, float(model.intercept_[0]))
        case "GaussianProcessRegressor":  # constant · Matérn + noise
            size, shape = model.kernel_.k1.k1, model.kernel_.k1.k2
            return Matern(x, np.ones(x.shape[1]) / shape.length_scale, size.constant_value * model.alpha_)
        case "KNeighborsRegressor":
            return Neighbours(x, y, model.n_neighbors)
        case "ExtraTreesRegressor" | "RandomForestRegressor":
            return Forest.of(model.estimators_, 1 / len(model.estimators_))
        case "GradientBoostingRegressor":
            return Forest.of(model.estimators_[:, 0], model.learning_rate, model.init_.constant_.item())
        case "BaggingRegressor":
            bags = zip(model.estimators_, model.estimators_samples_, strict=True)
            parts = [freeze(member, x[rows], y[rows]) for member, rows in bags]
            return Sum(parts, [1 / len(parts)] * len(parts), 0.0)
        case "XGBRegressor":
            return _xgboost(model)
        case "CatBoostRegressor":
            return _catboost(model)
    raise TypeError(f"a {type(model).__name__} cannot be frozen")


def _xgboost(model: Any) -> Forest:
    learner, trees = json.loads(model.get_booster().save_raw("json"))["learner"], []
    for tree in learner["gradient_booster"]["model"]["trees"]:
        numbers = np.array(tree["split_conditions"], np.float32)  # a split's threshold, or a leaf's value
        just_below = np.nextafter(numbers, np.float32(-np.inf))  # XGBoost goes left only below the threshold
        trees.append((tree["split_indices"], just_below, tree["left_children"], tree["right_children"], numbers))
    return Forest.joined(trees, 1.0, float(learner["learner_model_param"]["base_score"].strip("[]")))


def _catboost(model: Any) -> Forest:
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder) / "model.json"), format="json")
        saved, trees = json.loads(path.read_text(encoding="utf-8")), []
    for tree in saved["oblivious_trees"]:
        # All nodes of a level share a split, and the last split is the highest bit of a leaf's number.
        splits = (tree["splits"] or [])[::-1]
        widths, leaves = 2 ** np.arange(len(splits) + 1), len(tree["leaf_values"])
        feature, threshold = (
            np.repeat([*(split[key] for split in splits), 0], widths) for key in ("float_feature_index", "border")
        )
        node = np.arange(2 * leaves - 1)
        left, right = (np.where(node < leaves - 1, 2 * node + side, -1) for side in (1, 2))
        trees.append((feature, threshold, left, right, np.append(np.zeros(leaves - 1), tree["leaf_values"])))
    scale, (bias,) = saved["scale_and_bias"]
    return Forest.joined(trees, scale, bias)
