from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from grainkg import Recipe, reconstruct, to_hetero
from kg.grains.table import GrainTable
from learning.hetero import RELATIONS
from learning.networks import fitting
from learning.networks.batch import GraphBatch
from learning.networks.hggat import HGGATLayer
from learning.networks.regressor import ENCODERS, NetworkSettings, Regressor
from tests import made

CUDA = pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")])


@pytest.fixture(params=["cpu", CUDA])
def device(request):
    torch.manual_seed(0)
    return torch.device(request.param)


def plain_layer(layer, member, h, graph):
    """Equations 7 to 11 for one graph, a node at a time."""
    by_type = {kind: [] for kind in h}
    for source, name, target in RELATIONS:
        w, a = layer.relations[name].weight[member], layer.relations[name].attention[member].T.flatten()
        updated = []
        for i in range(len(h[target])):
            z_i = h[target][i] @ w
            z = [h[source][j] @ w for j, end in graph[name].edge_index.T.tolist() if end == i]
            e = [functional.leaky_relu(a @ torch.cat([z_i, z_j]), 0.2) for z_j in z]
            messages = [e_ij.exp() / sum(e_ik.exp() for e_ik in e) * z_j for e_ij, z_j in zip(e, z, strict=True)]
            updated.append(sum(messages, torch.zeros_like(z_i)).relu())
        by_type[target].append(torch.stack(updated))
    w, b, q = layer.path.weight[member], layer.path.bias[member], layer.query[member]
    result = {}
    for kind, paths in by_type.items():
        beta = torch.stack([(torch.tanh(path @ w + b) @ q).mean() for path in paths]).softmax(0)
        result[kind] = sum(weight * path for weight, path in zip(beta, paths, strict=True))
    return result


@pytest.mark.parametrize("zero", [(), ("grain",), ("size", "orientation")])
def test_the_layer_and_its_gradients_equal_the_equations(device, zero):
    graphs = [to_hetero(made.microstructure(seed, grains=5 + 4 * seed)) for seed in range(2)]
    batch, layer = GraphBatch(graphs, 2, device), HGGATLayer(2, 5, 4).to(device)
    torch.nn.init.normal_(layer.path.bias)
    h = {kind: torch.randn(2, len(x), 5, device=device) * (kind not in zero) for kind, x in batch.x.items()}
    given = {kind: own.requires_grad_() for kind, own in h.items() if kind not in zero}
    fast, _ = layer(given, batch)

    parts = {kind: own.split([len(graph[kind].x) for graph in graphs], dim=1) for kind, own in h.items()}
    results = [
        [plain_layer(layer, m, {kind: parts[kind][g][m] for kind in h}, graph) for g, graph in enumerate(graphs)]
        for m in range(2)
    ]
    plain = {kind: torch.stack([torch.cat([own[kind] for own in member]) for member in results]) for kind in h}
    for kind in h:
        torch.testing.assert_close(fast.get(kind, torch.zeros_like(plain[kind])), plain[kind], atol=1e-5, rtol=1e-4)
    wrt = [*layer.parameters(), *given.values()]
    gradients = [
        torch.autograd.grad(sum(own.square().sum() for own in out.values()), wrt, materialize_grads=True)
        for out in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def predictions(network, microstructures, device):
    graphs = [to_hetero(own) for own in microstructures]
    rows = fitting.GraphRows(graphs, np.arange(len(graphs)), np.zeros((len(graphs), 0)))
    return fitting.predict(network, rows, device)[0, :, 0]


def with_ends(table, a, b):
    order = np.lexsort((np.maximum(a, b), np.minimum(a, b)))
    ends = {"grain_a": np.minimum(a, b), "grain_b": np.maximum(a, b)}
    return replace(table, boundaries={name: own[order] for name, own in (table.boundaries | ends).items()})


@pytest.mark.parametrize("name", ENCODERS)
def test_numbering_and_batch_leave_a_prediction_alone_but_rewiring_does_not(device, name):
    network = Regressor(name, 1, Recipe(), 0, 1, NetworkSettings())
    own, other = made.microstructure(0, grains=20), made.microstructure(1, step=3)
    table, (a, b) = GrainTable.of(own), own.pairs
    new = np.random.default_rng(0).permutation(len(own.grains))
    rewired = with_ends(table, new[a] + 1, new[b] + 1)
    shuffled = {key: values[np.argsort(new)] for key, values in table.grains.items()} | {"grain": table.grains["grain"]}
    (alone,) = predictions(network, [own], device)
    assert predictions(network, [other, own, other], device)[1] == pytest.approx(alone, abs=1e-6)
    assert predictions(network, [reconstruct(replace(rewired, grains=shuffled))], device)[0] == pytest.approx(
        alone, abs=1e-6
    )
    assert abs(predictions(network, [reconstruct(rewired)], device)[0] - alone) > 1e-4


@pytest.mark.parametrize("name", ENCODERS)
def test_each_member_memorises_its_own_rows_despite_missing_labels(device, name):
    graphs = [to_hetero(made.microstructure(seed, step=1 + seed)) for seed in range(6)]
    data = fitting.GraphRows(graphs, np.arange(6), np.zeros((6, 0)))
    targets = np.array([[200, 1], [120, np.nan], [170, 3], [np.nan, 2], [140, 5], [900, 50]])
    rows = np.array([[True] * 5 + [False], [True] * 6])
    settings = NetworkSettings(epochs=200, patience=200)
    network = fitting.fit(
        lambda n: Regressor(name, n, Recipe(), 0, 2, settings), data, targets, rows, rows, settings, device
    )
    error = np.nan_to_num(np.abs(fitting.predict(network, data, device) - targets) / np.nanstd(targets, axis=0))
    assert error[0, :5].max() < 0.03
    assert error[1].max() < 0.25
    assert error[0, 5].min() > 1.5


def test_a_graph_with_one_grain_has_a_prediction(device):
    network = Regressor("hggat", 1, Recipe(), 0, 1, NetworkSettings(layers=3))
    assert np.isfinite(predictions(network, [made.microstructure(grains=1)], device)).all()
