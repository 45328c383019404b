from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional
from torch_geometric.data import Batch

from benchmarks import training as stock
from grainkg import Frame, Recipe, reconstruct, to_hetero
from grainkg_kg._runtime.device import using_device
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.grains.table import GrainTable
from grainkg_learning.data.inputs import Input
from grainkg_learning.data.rows import GrainRows
from grainkg_learning.features.hetero import RELATIONS
from grainkg_learning.features.scaling import Scaling, TargetScaling
from grainkg_learning.features.sets import row_graphs
from grainkg_learning.models.networks import fitting
from grainkg_learning.models.networks.batch import PlainBatch
from grainkg_learning.models.networks.epochs import Epochs, Labels
from grainkg_learning.models.networks.hggat import HGGAT, HGGATLayer
from grainkg_learning.models.networks.model import NetworkModel, base_features, network_inputs
from grainkg_learning.models.registry import MODELS, NetworkSpec
from grainkg_learning.models.regression.frozen import Linear
from grainkg_learning.models.regression.model import Regression
from grainkg_learning.models.settings import NetworkSettings
from tests import made

NETWORKS = {name: spec.design for name, spec in MODELS.items() if isinstance(spec, NetworkSpec)}
CUDA = pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")])


@pytest.fixture(params=["cpu", CUDA])
def device(request):
    torch.manual_seed(0)
    with using_device(request.param):
        yield torch.device(request.param)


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
    batch, layer = PlainBatch(Batch.from_data_list(graphs).to(device), 2), HGGATLayer(2, 5, 4).to(device)
    torch.nn.init.normal_(layer.path.bias)
    h = {kind: torch.randn(2, len(x), 5, device=device) * (kind not in zero) for kind, x in batch.x.items()}
    given = {kind: values.requires_grad_() for kind, values in h.items() if kind not in zero}
    fast, _ = layer(given, batch)

    parts = {kind: values.split([len(graph[kind].x) for graph in graphs], dim=1) for kind, values in h.items()}
    results = [
        [plain_layer(layer, m, {kind: parts[kind][g][m] for kind in h}, graph) for g, graph in enumerate(graphs)]
        for m in range(2)
    ]
    plain = {kind: torch.stack([torch.cat([values[kind] for values in member]) for member in results]) for kind in h}
    for kind in h:
        torch.testing.assert_close(fast.get(kind, torch.zeros_like(plain[kind])), plain[kind], atol=1e-5, rtol=1e-4)
    wrt = [*layer.parameters(), *given.values()]
    gradients = [
        torch.autograd.grad(sum(values.square().sum() for values in out.values()), wrt, materialize_grads=True)
        for out in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_hggat_equals_the_same_network_of_stock_pyg_layers(device):
    graphs = [to_hetero(made.microstructure(seed, grains=30)) for seed in range(3)]
    ours = HGGAT(2, Recipe(), stock.HIDDEN, 3).to(device)
    batch = Batch.from_data_list(graphs).to(device)
    assert max(stock.largest_differences(ours, PlainBatch(batch, 2), stock.StockHGGAT(ours).to(device), batch)) < 1e-4


def rows_of(microstructures, load="RD"):
    table = pd.DataFrame({"direction": [load] * len(microstructures)})
    inputs = [Input.of("direction", "load", pd.Series(["RD"]))]
    return GrainRows(table, inputs, dict(enumerate(microstructures)), microstructures[0].phases)


def untrained(name, rows, members=1, targets=1):
    """With random weights everywhere, even in the output, which training starts at zero."""
    design = NETWORKS[name]
    x, scaling = base_features(design, rows), None
    if design.encoder == "sym":
        scaling = Scaling.of(row_graphs(design.features, rows)[0][0]["grain"].features.numpy())
    plain = Scaling(np.zeros(x.shape[1]), np.ones(x.shape[1]))
    base = Regression(plain, TargetScaling(False, 0, 1), Linear(np.cos(np.arange(x.shape[1])) / 10, 0))
    inputs, bases = Scaling.of(network_inputs(design, rows)), [[base] * targets] * members
    model = NetworkModel(design, {"hidden": 32, "layers": 2}, scaling, inputs, bases, np.ones((members, targets)), {})
    weights = {key: values.numpy() for key, values in model.build(rows, members).state_dict().items()}
    weights["output.bias"] = np.cos(weights["output.bias"].cumsum(2) + np.arange(33 * targets))
    return replace(model, weights=weights)


def with_ends(table, a, b):
    order = np.lexsort((np.maximum(a, b), np.minimum(a, b)))
    ends = {"grain_a": np.minimum(a, b), "grain_b": np.maximum(a, b)}
    return replace(table, boundaries={name: values[order] for name, values in (table.boundaries | ends).items()})


@pytest.mark.parametrize("name", NETWORKS)
def test_numbering_and_batch_leave_a_prediction_alone_but_rewiring_does_not(device, name):
    sample, other = made.microstructure(0, grains=20), made.microstructure(1, step=3)
    model = untrained(name, rows_of([sample]))

    def predicted(*microstructures):
        return model.by_member(rows_of(microstructures), device)[0, :, 0]

    table, (a, b) = GrainTable.from_microstructure(sample), sample.pairs
    new = np.random.default_rng(0).permutation(len(sample.grains))
    rewired = with_ends(table, new[a] + 1, new[b] + 1)
    shuffled = {key: values[np.argsort(new)] for key, values in table.grains.items()} | {"grain": table.grains["grain"]}
    (alone,) = predicted(sample)
    assert predicted(other, sample, other)[1] == pytest.approx(alone, abs=1e-5)
    assert predicted(reconstruct(replace(rewired, grains=shuffled)))[0] == pytest.approx(alone, abs=1e-5)
    assert (abs(predicted(reconstruct(rewired))[0] - alone) > 1e-4) == NETWORKS[name].boundaries


@pytest.mark.parametrize("material", ["Mg", "Ti", "Fe", "m-3m", "4/mmm", "2/m"])
def test_equivalent_orientations_give_the_same_prediction(device, material):
    (grain, euler), phase = made.voronoi(0, grains=25), parse_phase(material)
    turns = Rotation.from_quat(phase.operators, scalar_first=True)[np.arange(25) % len(phase.operators)]
    other = (Rotation.from_euler("ZXZ", euler, degrees=True) * turns).as_euler("ZXZ", degrees=True)
    rows = rows_of([reconstruct(made.ebsd(grain, angles, phase=phase)) for angles in (euler, other, euler[::-1])], "30")
    first, equivalent, different = untrained("hggat-sym", rows).by_member(rows, device).ravel()
    assert equivalent == pytest.approx(first, abs=1e-4)
    assert different != pytest.approx(first, abs=1e-2)


def test_turning_the_specimen_with_its_load_changes_nothing():
    ebsd = made.ebsd(*made.voronoi(0, grains=25))
    model = untrained("hggat-sym", rows_of([reconstruct(ebsd)]))

    def predicted(axes, load):
        return model.predict(rows_of([reconstruct(ebsd, frame=Frame(map_axes=axes))], load)).item()

    along_x = predicted("RD TD", "RD")
    assert [predicted("TD -RD", "TD"), predicted("-RD -TD", "RD")] == pytest.approx([along_x] * 2, abs=1e-4)
    assert predicted("TD -RD", "135") == pytest.approx(predicted("RD TD", "45"), abs=1e-4)
    assert min(abs(predicted("RD TD", load) - along_x) for load in ("TD", "RD compression")) > 1e-2


@pytest.mark.parametrize("name", ["hggat-sym", "hggat", "ggat"])
def test_each_member_memorises_its_own_rows_despite_missing_labels(device, name):
    rows = rows_of([made.microstructure(seed, step=1 + seed) for seed in range(6)])
    labels = np.array([[[1, -1], [-1, np.nan], [0.5, 0], [np.nan, -0.5], [-0.5, 1], [3, -3]]] * 2)
    trained_on = np.array([[True] * 5 + [False], [True] * 6])
    model, settings = untrained(name, rows, 2, 2), NetworkSettings(epochs=150, patience=150)
    member_labels = Labels(labels, trained_on, trained_on, robust=name == "hggat-sym")
    network = fitting.fit(lambda members: model.build(rows, members), model.loader(rows), member_labels, settings)
    error = np.nan_to_num(np.abs(fitting.predict(network, model.loader(rows), device) - labels))
    assert error[trained_on].max() < 0.25
    assert error[0, 5].max() > 1


@pytest.mark.parametrize("name", ["hggat-sym", "hggat"])
@pytest.mark.parametrize("device", [CUDA], indirect=True)
def test_an_epoch_never_waits_for_the_gpu(device, name):
    rows = rows_of([made.microstructure(seed) for seed in range(6)])
    model, every_row = untrained(name, rows, 3), np.ones((3, 6), bool)
    member_labels = Labels(np.ones((3, 6, 1)), every_row, every_row, robust=True)
    epochs = Epochs(model.build(rows, 3).to(device), model.loader(rows), member_labels, NetworkSettings())
    epochs.run_one()  # the first one makes the optimiser's state
    before = epochs.network.output.bias.clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        epochs.run_one()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(epochs.network.output.bias, before)


@pytest.mark.parametrize("name", ["hggat-sym", "hggat"])
def test_a_graph_with_one_grain_has_a_prediction(device, name):
    model = untrained(name, rows_of([made.microstructure()]))
    assert np.isfinite(model.by_member(rows_of([made.microstructure(grains=1)]), device)).all()
