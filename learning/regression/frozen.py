"""Fitted regressors as plain arrays. Each maps (rows, features) to a value for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from kg.arrays import Array


class Frozen(Protocol):
    def __call__(self, x: Array) -> Array: ...


@dataclass(frozen=True)
class Linear:
    weights: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        return np.asarray(x @ self.weights + self.intercept)


@dataclass(frozen=True)
class Forest:
    """The sum of many trees, whose nodes are numbered together. A leaf is its own child on both sides."""

    roots: Array
    feature: Array
    threshold: Array
    left: Array  # for a feature at or below the threshold
    right: Array
    value: Array
    intercept: float

    @classmethod
    def of(cls, trees: Sequence[Any], weight: float, intercept: float = 0.0) -> "Forest":
        """From scikit-learn's trees."""
        nodes = [tree.tree_ for tree in trees]
        roots = np.cumsum([0] + [own.node_count for own in nodes])[:-1]
        feature, threshold, left, right, value = (
            np.concatenate([np.ravel(getattr(own, name)) for own in nodes])
            for name in ("feature", "threshold", "children_left", "children_right", "value")
        )
        shift, itself = np.repeat(roots, [own.node_count for own in nodes]), np.arange(len(left))
        left, right = (np.where(child < 0, itself, child + shift).astype(np.int32) for child in (left, right))
        return cls(roots, np.maximum(feature, 0).astype(np.int32), threshold, left, right, weight * value, intercept)

    def __call__(self, x: Array) -> Array:
        x, rows = x.astype(np.float32), np.arange(len(x))[:, None]  # trees are grown in single precision
        node, before = np.tile(self.roots, (len(x), 1)), None
        while before is None or not np.array_equal(node, before):
            below = x[rows, self.feature[node]] <= self.threshold[node]
            before, node = node, np.where(below, self.left[node], self.right[node])
        return np.asarray(self.value[node].sum(axis=1) + self.intercept)


@dataclass(frozen=True)
class Kernel:
    """Σ weight · exp(-gamma |x - centre|²)."""

    centres: Array
    weights: Array
    gamma: float
    intercept: float

    def __call__(self, x: Array) -> Array:
        return np.asarray(np.exp(-self.gamma * squared_distances(x, self.centres)) @ self.weights + self.intercept)


@dataclass(frozen=True)
class Neighbours:
    points: Array
    values: Array
    count: int

    def __call__(self, x: Array) -> Array:
        nearest = np.argsort(squared_distances(x, self.points), axis=1, kind="stable")[:, : self.count]
        return np.asarray(self.values[nearest].mean(axis=1))


@dataclass(frozen=True)
class Perceptron:
    weights: list[Array]
    biases: list[Array]

    def __call__(self, x: Array) -> Array:
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (np.maximum(x, 0) if number else x) @ weight + bias
        return x[:, 0]


def squared_distances(a: Array, b: Array) -> Array:
    return np.asarray(np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0))
