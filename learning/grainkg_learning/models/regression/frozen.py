"""Fitted regressors as plain arrays. Each maps (rows, features) to a value for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled


class Frozen(Protocol):
    """A fitted function that needs no library but NumPy and SciPy."""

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
    trimmed: float = 0.0  # the share of trees, at each extreme, that a row leaves out

    def __post_init__(self) -> None:
        """Compiled code checks no index, so a damaged file must stop here."""
        node = np.arange(len(self.value))
        links = np.concatenate([self.roots, self.left, self.right])
        whole = all(part.shape == node.shape for part in (self.feature, self.threshold, self.left, self.right))
        if not (whole and min(links.min(), self.feature.min()) >= 0 and links.max() < len(node)):
            raise ValueError("the trees point outside themselves")
        if ((self.left > node) & (self.right <= node)).any():
            raise ValueError("the trees have a loop")

    @classmethod
    def of(cls, trees: Sequence[Any], weight: float, intercept: float = 0.0) -> "Forest":
        """Join scikit-learn's trees."""
        names = ("feature", "threshold", "children_left", "children_right", "value")
        return cls.joined([[getattr(tree.tree_, name) for name in names] for tree in trees], weight, intercept)

    @classmethod
    def joined(cls, trees: Sequence[Sequence[Any]], weight: float, intercept: float) -> "Forest":
        """Join trees, given as their nodes' features, thresholds, left and right children (-1 in a leaf) and values."""
        sizes = [len(tree[0]) for tree in trees]
        feature, threshold, left, right, value = (
            np.concatenate([np.ravel(part) for part in parts], dtype=float) for parts in zip(*trees, strict=True)
        )
        roots = np.cumsum([0, *sizes])[:-1]
        shift, itself = np.repeat(roots, sizes), np.arange(len(left))
        left, right = (np.where(child < 0, itself, child + shift).astype(np.int32) for child in (left, right))
        return cls(roots, np.maximum(feature, 0).astype(np.int32), threshold, left, right, weight * value, intercept)

    def __call__(self, x: Array) -> Array:
        if self.feature.max() >= x.shape[1]:
            raise ValueError("the trees split on more features than there are")
        x, count = np.ascontiguousarray(x, np.float32), len(self.roots)  # trees are grown in single precision
        leaves = np.empty((len(x), count))
        _find_leaves(x, self.roots, self.feature, self.threshold, self.left, self.right, self.value, leaves)
        if cut := int(self.trimmed * count):
            leaves = np.sort(leaves, axis=1)[:, cut:-cut] * (count / (count - 2 * cut))
        return np.asarray(leaves.sum(axis=1) + self.intercept)


@compiled
def _find_leaves(
    x: Array, roots: Array, feature: Array, threshold: Array, left: Array, right: Array, value: Array, leaves: Array
) -> None:
    for tree in range(len(roots)):
        for row in range(len(x)):
            node = roots[tree]
            while left[node] > node:
                node = left[node] if x[row, feature[node]] <= threshold[node] else right[node]
            leaves[row, tree] = value[node]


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
class Matern:
    """Σ weight · (1 + r) exp(-r), with r = √3 |stretch · (x - centre)|."""

    centres: Array
    stretch: Array
    weights: Array

    @staticmethod
    def between(a: Array, b: Array) -> Array:
        distance = np.sqrt(3 * squared_distances(a, b))
        return np.asarray((1 + distance) * np.exp(-distance))

    def __call__(self, x: Array) -> Array:
        return np.asarray(self.between(x * self.stretch, self.centres * self.stretch) @ self.weights)


@dataclass(frozen=True)
class Laplace:
    """Σ weight · exp(-gamma Σ |x - centre|)."""

    centres: Array
    weights: Array
    gamma: float
    intercept: float

    def __call__(self, x: Array) -> Array:
        from scipy.spatial.distance import cdist  # slow to import, and every study imports this module

        return np.asarray(np.exp(-self.gamma * cdist(x, self.centres, "cityblock")) @ self.weights + self.intercept)


@dataclass(frozen=True)
class Sum:
    parts: list[Frozen]
    weights: list[float]
    intercept: float

    def __call__(self, x: Array) -> Array:
        return np.asarray(np.array(self.weights) @ [part(x) for part in self.parts] + self.intercept)


@dataclass(frozen=True)
class Bounded:
    """A function of features that are held within bounds, and then multiplied by `factor`."""

    low: Array
    high: Array
    factor: Array
    function: Frozen

    def __call__(self, x: Array) -> Array:
        return self.function(np.clip(x, self.low, self.high) * self.factor)


@dataclass(frozen=True)
class Neighbours:
    """The mean value of the `count` nearest points."""

    points: Array
    values: Array
    count: int

    def __call__(self, x: Array) -> Array:
        nearest = np.argsort(squared_distances(x, self.points), axis=1, kind="stable")[:, : self.count]
        return np.asarray(self.values[nearest].mean(axis=1))


@dataclass(frozen=True)
class Perceptron:
    """Dense layers with a ReLU between each two."""

    weights: list[Array]
    biases: list[Array]

    def __call__(self, x: Array) -> Array:
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (np.maximum(x, 0) if number else x) @ weight + bias
        return x[:, 0]


def squared_distances(a: Array, b: Array) -> Array:
    """Return the squared distance from each row of `a` to each row of `b`."""
    return np.asarray(np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0))
