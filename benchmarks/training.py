"""Training HGGAT, beside the same network made of stock PyG layers.

Run as `python -m benchmarks.training [cpu|cuda]`.
"""

import sys
import time

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Batch
from torch_geometric.nn import GATConv, global_mean_pool

import grainkg
from benchmarks.simulated import grain_table
from grainkg_learning.features.hetero import RELATIONS
from grainkg_learning.models.networks.batch import PlainBatch
from grainkg_learning.models.networks.hggat import HGGAT, PATHS

GRAPHS, GRAINS, HIDDEN, LAYERS = 16, 770, 64, 2


class StockLayer(nn.Module):
    """A GATConv for each relation. HANConv would do, but its path attention mixes the graphs of a batch."""

    def __init__(self, ours, member):
        super().__init__()
        self.convs = nn.ModuleDict()
        for name, attention in ours.relations.items():
            conv = self.convs[name] = GATConv(*attention.weight.shape[1:], add_self_loops=False, bias=False)
            conv.lin.weight = nn.Parameter(attention.weight[member].T.clone())
            conv.att_dst, conv.att_src = (
                nn.Parameter(half.clone()[None, None]) for half in attention.attention[member].T
            )
        self.path, self.query = nn.Linear(HIDDEN, HIDDEN), nn.Parameter(ours.query[member].clone())
        self.path.weight = nn.Parameter(ours.path.weight[member].T.clone())
        self.path.bias = nn.Parameter(ours.path.bias[member, 0].clone())

    def forward(self, h, batch, last):
        def message(relation):
            source, name, target = relation
            x = h[source] if source == target else (h[source], h[target])
            return self.convs[name](x, batch[relation].edge_index).relu()

        graph, paths = batch["grain"].batch, [message(relation) for relation in PATHS]
        scores = [global_mean_pool(self.path(path).tanh() @ self.query, graph, batch.num_graphs) for path in paths]
        beta = torch.cat(scores, dim=1).softmax(dim=1)[graph]
        updated = {"grain": sum(beta[:, [number]] * path for number, path in enumerate(paths))}
        return updated | {
            relation[2]: message(relation) for relation in RELATIONS if relation not in PATHS and not last
        }


class StockHGGAT(nn.Module):
    """With the weights of one member of ours."""

    def __init__(self, ours, member=0):
        super().__init__()
        self.layers = nn.ModuleList(StockLayer(layer, member) for layer in ours.layers)

    def forward(self, batch):
        size, orientation = batch["size"].x, batch["orientation"].x
        h = {
            "grain": size.new_zeros(batch["grain"].num_nodes, size.shape[1] + orientation.shape[1]),
            "size": nn.functional.pad(size, (0, orientation.shape[1])),
            "orientation": nn.functional.pad(orientation, (size.shape[1], 0)),
        }
        for layer in self.layers:
            h = layer(h, batch, layer is self.layers[-1])
        return global_mean_pool(h["grain"], batch["grain"].batch, batch.num_graphs)


def largest_differences(ours, batch, stock, stock_batch):
    """Of the outputs and of the gradients, each over its largest value."""
    outputs = batch.mean(ours(batch)[0])[0], stock(stock_batch)
    for network, output in zip((ours, stock), outputs, strict=True):
        network.zero_grad()
        output.square().sum().backward()
    pairs = []
    for layer, other in zip(ours.layers, stock.layers, strict=True):
        pairs += [(layer.path.weight, other.path.weight, True), (layer.query, other.query, False)]
        pairs += [(layer.path.bias, other.path.bias, False)]
        for name, conv in other.convs.items():
            pairs += [(layer.relations[name].weight, conv.lin.weight, True)]
            pairs += [(layer.relations[name].attention, (conv.att_dst, conv.att_src), True)]

    def gradient(parameter):
        if isinstance(parameter, tuple):
            return torch.cat([gradient(part)[0] for part in parameter])
        return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad

    mine = torch.cat([(gradient(a)[0].T if turned else gradient(a)[0]).flatten() for a, _, turned in pairs])
    theirs = torch.cat([gradient(b).flatten() for _, b, _ in pairs])
    return [((a - b).abs().max() / b.abs().max()).item() for a, b in (outputs, (mine, theirs))]


def step_timer(network, outputs, device):
    optimiser = torch.optim.Adam(network.parameters(), 1e-4, fused=True)

    def seconds(steps=5):
        start = time.perf_counter()
        for _ in range(steps):
            optimiser.zero_grad()
            outputs().square().mean().backward()
            optimiser.step()
        if device.type == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    return seconds


def compare(graphs, members, device):
    ours = HGGAT(members, grainkg.Recipe(), HIDDEN, LAYERS).to(device)
    stock = nn.ModuleList(StockHGGAT(ours, member) for member in range(members)).to(device)
    stock_batch = Batch.from_data_list(graphs).to(device)
    batch = PlainBatch(stock_batch, members)
    differences = largest_differences(ours, batch, stock[0], stock_batch)
    timers = [
        step_timer(ours, lambda: batch.mean(ours(batch)[0]), device),
        step_timer(stock, lambda: torch.stack([member(stock_batch) for member in stock]), device),
    ]
    fast, plain = np.min([[timer() for timer in timers] for _ in range(8)], axis=0)
    print(
        f"{members} member(s): {1000 * fast:.1f} ms a step; stock PyG {1000 * plain:.1f} ms; "
        f"{plain / fast:.1f} times faster. Outputs differ by {differences[0]:.0e}, gradients by {differences[1]:.0e}"
    )


def main(device="cpu"):
    torch.manual_seed(0)
    device = torch.device(device)
    graphs = [grainkg.to_hetero(grain_table(GRAINS, seed)) for seed in range(GRAPHS)]
    where = torch.cuda.get_device_name() if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"{GRAPHS} simulated graphs of {GRAINS} grains, on {where}: forward, backward and Adam")
    for members in (1, 5, 15) if device.type == "cuda" else (1,):
        compare(graphs, members, device)


if __name__ == "__main__":
    main(*sys.argv[1:])
