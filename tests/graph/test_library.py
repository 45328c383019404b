"""Each named query, against an answer worked out from the study's folder."""

import json
import re
from itertools import pairwise
from types import SimpleNamespace

import neo4j
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import grainkg
import grainkg_cypher as cypher
from tests import made

pytestmark = pytest.mark.neo4j

SHEET = """\
sample,condition,alloy,Mg,Zn,anneal temperature (°C),texture (mrd),direction,YS (MPa),Erichsen index (mm)
a1,A,Z1,Bal.,1,300,,RD,150,5
a1,A,Z1,Bal.,1,300,,TD,120,
a2,A,Z1,Bal.,1,300,,RD,150,5
b1,B,Z2,Bal.,2,400,,RD,110,7
b1,B,Z2,Bal.,2,400,,45,160,
c1,C,Pure,Bal.,,400,,RD,,3
,D,Z2,Bal.,2,500,4.5,RD,90,9
"""


@pytest.fixture(scope="module")
def lab(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for seed, name in enumerate(["a1", "a2", "b1", "c1"]):
        grain, euler = made.voronoi(seed, grains=150, side=96)
        euler[:, :2] = np.random.default_rng(seed).normal([90, 30], [20 + 40 * seed, 25], (150, 2)) % 180
        grain[:30, :30] = 0  # an abnormal grain, with twins
        grain[5 : 8 + seed, 5:20] = 1
        euler[1] = (Rotation.from_euler("ZXZ", euler[0], True) * Rotation.from_euler("x", 86.3, True)).as_euler(
            "ZXZ", True
        )
        made.write_ang(folder / f"{name}.ang", grain, euler % 360, 1.0 + seed)
    (folder / "tests.csv").write_text(SHEET, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEO4J_PASSWORD", server.password)
        study = grainkg.Study.create(folder / "study", server.address)
        assert not study.ingest(*folder.glob("*.ang"), sheet=folder / "tests.csv").failed
        maps = {name: study.microstructure(name) for name in study.samples().index}
        about = pd.DataFrame(
            {"condition": list("AABC"), "alloy": ["Z1", "Z1", "Z2", "Pure"], "anneal": [300, 300, 400, 400]}, list(maps)
        )
        grains = pd.concat(m.grains.assign(sample=name) for name, m in maps.items()).join(about, on="sample")
        pairs = pd.concat(m.boundaries.assign(sample=name) for name, m in maps.items()).join(
            about["condition"], on="sample"
        )
        links = pd.concat([pairs, pairs.rename(columns={"grain_a": "grain_b", "grain_b": "grain_a"})])
        keyed = grains.set_index(["sample", "grain"])
        links = links.join(keyed.add_suffix("_a"), on=["sample", "grain_a"]).join(
            keyed.add_suffix("_b"), on=["sample", "grain_b"]
        )
        links["share"] = links["length_um"] / links["perimeter_um_a"]
        samples = study.samples().join(about)
        yield SimpleNamespace(
            study=study, samples=samples, grains=grains, pairs=pairs, links=links.reset_index(drop=True)
        )


def pooled_size(lab):
    grains = lab.grains.assign(moment=lab.grains["diameter_um"] * lab.grains["area_um2"]).groupby("condition")
    return grains["moment"].sum() / grains["area_um2"].sum()


def soft_beside_hard(lab):
    mean = lab.links["sample"].map(lab.samples["diameter_mean_um"])
    links = lab.links[lab.links["diameter_um_a"] > 1.1 * mean].query("schmid_basal_a > 0.4 and schmid_basal_b < 0.15")
    return links.groupby(["sample", "grain_a"])["share"].sum()


def chains(lab):
    easy, least_transfer = lab.links.query("slip_transfer > 0.7 and schmid_basal_a > 0.3 and schmid_basal_b > 0.3"), {}
    for sample, links in easy.groupby("sample"):
        graph = nx.from_pandas_edgelist(links, "grain_a", "grain_b", "slip_transfer")
        for start in graph:
            for path in nx.all_simple_paths(graph, start, [end for end in graph if end > start], cutoff=3):
                if len(path) == 4:
                    least_transfer[sample, tuple(path)] = min(
                        graph.edges[pair]["slip_transfer"] for pair in pairwise(path)
                    )
    return least_transfer


def abnormal(lab):
    around = lab.links.groupby(["sample", "grain_a"])[["diameter_um_a", "diameter_um_b"]].mean()
    return (around["diameter_um_a"] / around["diameter_um_b"]).loc[lambda ratio: ratio > 3]


def twinning(lab):
    parents = lab.grains.groupby(["sample", "parent"]).agg(area=("area_um2", "sum"), twins=("twin_law", "count"))
    return (
        (parents["twins"] > 0)
        .groupby((np.sqrt(4 * parents["area"] / np.pi) // 3 * 3).where(lambda edge: edge < 90, 90.0))
        .mean()
    )


def shares(table, keys, column):
    sums = table.groupby(keys)[column].sum()
    return sums / sums.groupby(level=0).transform("sum")


YS = {"property": "ys"}
# For each query: its parameters, the columns that name a row, a column of numbers, and those numbers by name.
ANSWERS = {
    "samples": ({}, ["sample"], "grains", lambda lab: lab.grains.groupby("sample").size()),
    "hall_petch": (YS, ["condition"], "grain_size_um", lambda lab: pooled_size(lab)[:2]),
    "largest_grains": (
        {"limit": 3},
        ["sample", "grain"],
        "diameter_um",
        lambda lab: lab.grains.set_index(["sample", "grain"])["diameter_um"].nlargest(3),
    ),
    "twin_share_by_alloy": (
        {},
        ["alloy"],
        "twin_boundary_share",
        lambda lab: lab.samples.groupby("alloy")["twin_boundary_share"].mean(),
    ),
    "soft_beside_hard": (
        {"times_mean_diameter": 1.1, "limit": 999},
        ["sample", "grain"],
        "hard_share_of_perimeter",
        soft_beside_hard,
    ),
    "slip_transfer_chains": ({"limit": 9999}, ["sample", "grain"], "least_slip_transfer", chains),
    "orientations_by_anneal": (
        {"top": 1},
        ["anneal", "orientation_class"],
        "share",
        lambda lab: (
            shares(lab.grains, ["anneal", "orientation_class"], "area_um2")
            .groupby(level=0, group_keys=False)
            .nlargest(1)
        ),
    ),
    "weak_textures": (
        {"under_mrd": 7.0},
        ["condition"],
        "value",
        lambda lab: (
            pd.Series({"A": 5, "B": 7, "C": 3})[
                lab.study.conditions().set_index("condition")["texture_max_mrd_10deg"][:3] < 7
            ].to_dict()
            | {"D": 9}
        ),
    ),
    "grain_neighbours": (
        {"sample": "b1"},
        ["grain"],
        "share",
        lambda lab: lab.links.query("sample == 'b1' and grain_a == 1").set_index("grain_b")["share"],
    ),
    "abnormal_grains": ({}, ["sample", "grain"], "ratio", abnormal),
    "twinning_by_size": ({}, ["from_diameter_um"], "twinned_share", twinning),
    "twin_variants": (
        {},
        ["law", "schmid_rank"],
        "twins",
        lambda lab: lab.grains.groupby(["twin_law", "twin_schmid_rank"]).size(),
    ),
    "recrystallisation": (
        {},
        ["condition"],
        "diameter_area_weighted_um",
        lambda lab: pooled_size(lab),
    ),
    "boundary_character": (
        {},
        ["condition", "kind"],
        "share",
        lambda lab: shares(
            lab.pairs.assign(kind=(lab.pairs["twin"] + " twin").fillna(lab.pairs["kind"])),
            ["condition", "kind"],
            "length_um",
        ),
    ),
    "size_distribution": (
        {},
        ["condition", "from_diameter_um"],
        "area_share",
        lambda lab: shares(lab.grains.assign(start=3.0 * lab.grains["size_class"]), ["condition", "start"], "area_um2"),
    ),
    "anisotropy": (YS, ["condition", "highest_along"], "difference", lambda _: {("B", "45"): 50, ("A", "RD"): 30}),
    "element_effect": (
        {"element": "zn", "property": "Erichsen index"},
        ["condition"],
        "amount_pct",
        lambda _: {"A": 1, "B": 2, "C": 0, "D": 2},
    ),
    "best_conditions": (
        YS | {"limit": 2},
        ["condition", "direction"],
        "value",
        lambda _: {("B", "45"): 160, ("A", "RD"): 150},
    ),
    "gaps": (YS, ["condition"], "maps", lambda _: {"C": 1, "D": 0}),
    "worst_predictions": (
        {"limit": 99},
        ["sample", "measured"],
        "predicted",
        lambda lab: lab.study.train("Erichsen index", model="ridge").held_out.set_index(["sample", "measured"])[
            "value"
        ],
    ),
}


# Those on simulated grains and on strengths are tested with the mechanics, and two more with the paper set.
@pytest.mark.parametrize(
    "name",
    [name for name in cypher.named_queries() if not name.startswith(("hot_", "strengths", "similar", "texture_comp"))],
)
def test_a_named_query_gives_the_answer_worked_out_separately(lab, name):
    parameters, keys, column, answer = ANSWERS[name]
    expected = dict(answer(lab))
    table = lab.study.query(name, parameters).map(lambda cell: tuple(cell) if isinstance(cell, list) else cell)
    assert expected
    assert table.set_index(keys)[column].to_dict() == pytest.approx(expected)


def test_a_query_is_printed_for_neo4j_browser(lab, server, cli):
    shown = cli("query", "largest_grains", "--param", "limit=2", "--show", "--study", lab.study.path).out
    parameters = {key: json.loads(value) for key, value in re.findall(r"^:param (\w+) => (.*);$", shown, re.M)}
    text = shown.rsplit(";\n", 1)[1]
    with neo4j.GraphDatabase.driver(server.address, auth=("neo4j", server.password)) as driver:
        assert [record.data() for record in driver.execute_query(text, parameters).records] == lab.study.query(
            "largest_grains", {"limit": 2}
        ).to_dict("records")


def test_py2neo_reads_the_graph(lab, server):
    py2neo = pytest.importorskip("py2neo")
    graph = py2neo.Graph(server.address, auth=("neo4j", server.password))
    sample = graph.nodes.match("Sample", study=lab.study.graph.status()["study_id"], name="a1").first()
    grains = [link.end_node["diameter_um"] for link in graph.match((sample, None), "HAS_GRAIN")]
    assert sorted(grains) == sorted(lab.grains.query("sample == 'a1'")["diameter_um"])
