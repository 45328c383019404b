"""Loading into Neo4j and exporting to HeteroData at the HGGAT paper's size, beside the plain way of doing each.

Run as `python -m benchmarks.graph`.
"""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch
from torch_geometric.data import HeteroData

import grainkg
from benchmarks.simulated import write_paper_maps
from grainkg_kg.graph.connection import connect
from grainkg_kg.graph.sample_rows import SampleLoad
from grainkg_kg.study.folder import StudyFolder


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def load_row_by_row(graph, rows):
    """Load the same nodes and relations with a statement each, and return the seconds taken."""
    with graph.driver.session(database=graph.database) as session:
        session.run("CREATE INDEX plain_key IF NOT EXISTS FOR (n:Plain) ON (n.key)").consume()
        session.run("CALL db.awaitIndexes()").consume()
        nodes = [("Sample", "sample", {})]
        nodes += [("Size", f"size{i}", properties) for i, properties in enumerate(rows["sizes"])]
        nodes += [("Orientation", f"orientation{i}", properties) for i, properties in enumerate(rows["orientations"])]
        nodes += [("Grain", i, properties) for i, (_, _, properties) in enumerate(rows["grains"])]
        links = [(kind.upper(), *row) for kind in ("strong", "weak") for row in rows[kind]]
        for i, (size, orientation, _) in enumerate(rows["grains"]):
            links += [("HAS", "sample", i, {}), ("SIZE", i, f"size{size}", {})]
            links += [("ORIENTATION", i, f"orientation{orientation}", {})]
        start = time.perf_counter()
        for label, key, properties in nodes:
            session.run(
                f"CREATE (n:Plain:Plain{label}) SET n = $properties, n.key = $key", properties=properties, key=key
            ).consume()
        for kind, a, b, properties in links:
            text = f"MATCH (a:Plain {{key: $a}}), (b:Plain {{key: $b}}) CREATE (a)-[r:{kind}]->(b) SET r = $properties"
            session.run(text, a=a, b=b, properties=properties).consume()
        return time.perf_counter() - start


def export_as_records(graph, names):
    """Fetch a record for each node and each relationship, and gather them into HeteroData."""
    grains = "MATCH (:Sample {grainkg_id: $id})-[:HAS_GRAIN]->(g)"
    graphs = {}
    with graph.driver.session(database=graph.database) as session:
        for name in names:
            nodes = [record["g"] for record in session.run(f"{grains} RETURN g", id=graph.node_id(name))]
            row_of = {node.element_id: i for i, node in enumerate(nodes)}
            classes, edges = defaultdict(dict), defaultdict(list)
            for (link,) in session.run(f"{grains}-[r]->() RETURN r", id=graph.node_id(name)):
                numbers, end = classes[link.type], link.end_node.element_id
                target = row_of[end] if end in row_of else numbers.setdefault(end, len(numbers))
                edges[link.type].append((row_of[link.start_node.element_id], target))
            data = graphs[name] = HeteroData()
            features = ("diameter_um", "phi1_deg", "Phi_deg", "phi2_deg")
            data["grain"].x = torch.tensor([[node[key] for key in features] for node in nodes])
            for kind, pairs in edges.items():
                data["grain", kind, "other"].edge_index = torch.tensor(pairs).T
    return graphs


def main():
    with tempfile.TemporaryDirectory() as scratch:
        study = grainkg.Study.create(Path(scratch) / "study", "off", simulated=True)
        study.ingest(write_paper_maps(Path(scratch) / "maps"))
        study.graph.use("local")
        folder = StudyFolder(study.path)
        try:
            with connect(folder) as graph:
                load, _ = timed(study.graph.sync)
                to_hetero = grainkg.to_hetero  # imports torch before the clock starts
                export, graphs = min((timed(study.graphs) for _ in range(2)), key=lambda pair: pair[0])
                grains = sum(data["grain"].num_nodes for data in graphs.values())
                print(f"{grains:,} grains, {sum(data.num_edges for data in graphs.values()):,} edges")
                records = min(timed(lambda: export_as_records(graph, list(graphs)))[0] for _ in range(2))
                print(f"Export: {export:.1f} s; as records {records:.1f} s; {records / export:.1f} times faster")

                name, record = next(iter(folder.records().items()))
                part = folder.load(name).subset(range(1, 1001))
                rows = load_row_by_row(graph, SampleLoad(graph, record, part).whole())
                whole = rows * sum(data.num_edges for data in graphs.values()) / to_hetero(part).num_edges
                print(
                    f"Load: {load:.1f} s; one statement a row {rows:.1f} s for 1,000 grains, so {whole:.0f} s for all"
                )
                print(f"      {whole / load:.0f} times faster")
        finally:
            study.graph.stop()


if __name__ == "__main__":
    main()
