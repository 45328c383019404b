"""Twins belong to parents, and recrystallisation is judged apart from texture. The maps are simulated."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import grainkg
from grainkg import Recipe, reconstruct, summarise
from grainkg.demo.lab import write_lab
from grainkg.demo.writers import write_ctf
from grainkg_kg.crystal import slip
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.graph import load
from tests import made

TWIN = Rotation.from_rotvec(made.MG.normal([1, 0, -1, 2]) * np.pi)


def euler_of(*rotations):
    return Rotation.concatenate(list(rotations)).as_euler("ZXZ", degrees=True) % 360


@pytest.mark.parametrize(("scatter_deg", "half_width"), [(None, 2.0), (18, 2.0), (18, 6.0)])
def test_the_twins_are_found_point_for_point_even_where_they_outgrow_their_parents(scatter_deg, half_width):
    parts, euler, parent, in_twin = made.twinned(1, half_width=half_width, scatter_deg=scatter_deg)
    result = reconstruct(made.ebsd(parts, euler), Recipe(threshold_deg=3))
    assert np.mean(result.is_twin[result.grain_map.grain - 1] != in_twin) < 0.02
    assert summarise(result)["parents"] == pytest.approx(len(set(parent)), abs=2)
    assert result.parents["area_um2"].sum() == pytest.approx(result.grains["area_um2"].sum())
    assert set(result.grains["twin_law"].dropna()) == {"extension"}
    assert half_width < 6 or (result.parents["twin_area_share"] > 0.5).sum() > 5


def test_a_neighbour_that_happens_to_be_at_86_degrees_is_no_twin():
    rotations = Rotation.random(9, 4)
    rotations[5] = rotations[4] * TWIN
    result = reconstruct(made.ebsd(np.kron(np.arange(9).reshape(3, 3), np.ones((12, 12), int)), euler_of(rotations)))
    assert (result.boundaries["twin"] == "extension").sum() == 1 and result.boundaries["trace_error_deg"].max() > 15
    assert len(result.parents) == 9 and summarise(result)["twin_area_share"] == 0


@pytest.mark.parametrize("load", ["RD", "ND", "TD compression"])
def test_each_twin_has_its_variant_and_that_variants_schmid_rank(load):
    parent, family = Rotation.random(rng=3), slip.families(made.MG)["extension_twin"]
    parts = np.zeros((60, 20), int)
    for variant in range(6):
        parts[10 * variant + 3 : 10 * variant + 6, 3:17] = variant + 1
    twins = parent * Rotation.from_rotvec(family.normal * np.pi)
    grains = reconstruct(made.ebsd(parts, euler_of(parent, twins))).loaded(load).grains[1:]
    along = np.eye(3)[["RD", "TD", "ND"].index(load[:2])]
    factors = parent.apply(family.normal) @ along * (parent.apply(family.shear) @ along) * (-1 if " " in load else 1)
    assert grains["twin_variant"].tolist() == [1, 2, 3, 4, 5, 6] and set(grains["parent"]) == {1}
    assert grains["twin_schmid_rank"].tolist() == (np.argsort(np.argsort(-factors)) + 1).tolist()


def test_the_astm_numbers_leave_twins_out():
    parts, euler, parent, _ = made.twinned(2)
    with_twins, without = (
        summarise(reconstruct(made.ebsd(grain, euler))) for grain in (parts, parent.reshape(160, -1))
    )
    for name in ("astm_number_intercept", "astm_number_planimetric"):
        assert with_twins[name] == pytest.approx(without[name], abs=0.05)
    assert with_twins["parent_diameter_mean_um"] == pytest.approx(without["diameter_mean_um"], rel=0.02)
    assert with_twins["diameter_mean_um"] < 0.8 * without["diameter_mean_um"]


def test_the_superalloy_has_the_astm_number_of_e112(shared):
    summary = summarise(reconstruct(grainkg.read_map(shared / "ebsd" / "ni_superalloy.cpr")))
    assert summary["astm_number_intercept"] == pytest.approx(11.2, abs=0.05)


@pytest.mark.parametrize("threshold_deg", [10, 15])
def test_a_labs_twins_parents_and_recrystallised_share_are_recovered(tmp_path, threshold_deg):
    for name, truth in write_lab(tmp_path, seed=5, fields=1).iterrows():
        summary = summarise(
            reconstruct(grainkg.read_map(tmp_path / "maps" / f"{name}.ctf"), Recipe(threshold_deg=threshold_deg))
        )
        assert summary["twin_area_share"] == pytest.approx(truth["twin_area_share"], abs=0.015)
        assert summary["recrystallised_share"] == pytest.approx(truth["recrystallised_share"], abs=0.05)
        # At 15°, a strong texture makes one grain of many true neighbours.
        allowed = 0.06 if threshold_deg == 10 else 0.09
        assert summary["parent_diameter_mean_um"] == pytest.approx(truth["parent_diameter_mean_um"], rel=allowed)


def test_a_sharp_texture_is_recrystallised_and_a_grain_of_subgrains_is_not():
    parts, euler, *_ = made.twinned(grains=200, share=0, scatter_deg=7)
    for threshold in (10, 15):
        summary = summarise(reconstruct(made.ebsd(parts, euler), Recipe(threshold_deg=threshold)))
        assert summary["recrystallised_share"] > 0.95 and summary["spread_area_weighted_deg"] > 1
    cells = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 2.5, (400, 3)), degrees=True) * Rotation.random(
        rng=1
    )
    assert summarise(reconstruct(made.ebsd(parts, euler_of(cells))))["recrystallised_share"] < 0.1


def test_recovered_grains_of_subgrains_are_not_recrystallised():
    old, euler = made.voronoi(0, grains=25, side=200)
    cell = made.voronoi(1, grains=600, side=200)[0]
    pieces, part = np.unique(old * 600 + cell, return_inverse=True)
    for scatter_deg in (2, 4):
        wobble = Rotation.from_rotvec(np.random.default_rng(0).normal(0, scatter_deg, (len(pieces), 3)), degrees=True)
        rotations = wobble * Rotation.from_euler("ZXZ", euler[pieces // 600], degrees=True)
        summary = summarise(
            reconstruct(made.ebsd(part.reshape(200, 200), euler_of(rotations)), Recipe(threshold_deg=15))
        )
        assert summary["recrystallised_share"] < 0.05


@pytest.mark.parametrize("threshold_deg", [2, 10])
@pytest.mark.parametrize(
    "variants", [[[35, 45, 0], [145, 45, 0]], [[90, 35, 45], [270, 35, 45]]], ids=["brass", "copper"]
)
def test_a_texture_of_twin_related_components_has_no_twins_and_keeps_its_frame(threshold_deg, variants):
    random, grain = np.random.default_rng(0), made.voronoi(2, grains=500, side=200)[0]
    rotations = Rotation.from_euler("ZXZ", np.array(variants)[random.integers(2, size=500)], degrees=True)
    rotations = Rotation.from_rotvec(random.normal(0, 2.5, (500, 3)), degrees=True) * rotations
    result = reconstruct(
        made.ebsd(grain, euler_of(rotations), phase=parse_phase("Al")), Recipe(threshold_deg=threshold_deg)
    )
    summary = summarise(result)
    assert (
        summary["twin_boundary_share"] > 0.05 and summary["twin_area_share"] < 0.05 and not result.origin.twins_favour
    )


def test_a_single_crystal_keeps_its_many_lamellae():
    parent, parts = Rotation.random(rng=3), np.tile(np.arange(300) % 10 < 3, (60, 1)).astype(int)
    summary = summarise(reconstruct(made.ebsd(parts, euler_of(parent, parent * TWIN))))
    assert summary["parents"] == 1 and summary["twin_area_share"] == pytest.approx(0.3)


@pytest.mark.parametrize("rows_at_once", [load.ROWS_AT_ONCE, 60])
def test_the_graph_has_each_parent_with_its_parts_and_twins(tmp_path, address, monkeypatch, rows_at_once):
    monkeypatch.setattr(load, "ROWS_AT_ONCE", rows_at_once)
    study = grainkg.Study.create(tmp_path / "study", address)
    for seed in (0, 1):  # the second takes the place of the first
        write_ctf(tmp_path / "a.ctf", *made.twinned(seed)[:2], 1.0)
        assert not study.ingest(tmp_path / "a.ctf").failed
    stored = study.microstructure("a")
    parents = study.query(
        "MATCH (:Sample {study: $study})-[:HAS_PARENT]->(p:Parent)<-[:PART_OF]-(g:Grain) "
        "RETURN p.parent AS parent, p.diameter_um AS diameter_um, p.twinned AS twinned, count(g) AS parts "
        "ORDER BY parent"
    )
    assert parents.equals(stored.parents[list(parents)])
    twins = study.query(
        "MATCH (g:Grain {study: $study})-[t:TWIN_OF]->(p:Parent) "
        "RETURN g.grain AS grain, p.parent AS parent, t.law AS law, t.variant AS variant, t.schmid_rank AS "
        "rank ORDER BY grain"
    )
    expected = stored.grains.dropna(subset="twin_law")[
        ["grain", "parent", "twin_law", "twin_variant", "twin_schmid_rank"]
    ]
    assert twins.to_numpy().tolist() == expected.to_numpy().tolist() and len(twins) > 20
    assert study.microstructures()["a"] == stored
    study.remove("a")
    assert study.query("MATCH (n:Parent|StagedGrain {study: $study}) RETURN count(n) AS left")["left"].item() == 0
