"""Extra columns reach Neo4j and come back, whether a sample is loaded whole or by parts."""

import pytest

import grainkg
from grainkg_kg.graph import load
from grainkg_kg.study.folder import StudyFolder
from tests import vendors

pytestmark = [pytest.mark.neo4j, pytest.mark.parametrize("rows_at_once", [2, 1000])]


def test_extra_columns_are_properties_and_come_back(tmp_path, address, monkeypatch, rows_at_once):
    monkeypatch.setattr(load, "ROWS_AT_ONCE", rows_at_once)
    (tables := tmp_path / "tables").mkdir()
    (tables / "grains.csv").write_text(
        "grain,phi1,Phi,phi2,area,Hardness (HV),count,cracked,Note `x`}) //,grainkg_id\n"
        "2,10,20,30,4,61.5,7,true,it's }) //,a\n1,10,60,30,5,,8,false,,b\n3,10,80,30,6,inf,9,false,fine,c\n"
    )
    (tables / "boundaries.csv").write_text("grain_a,grain_b,normal_stress,share\n2,1,5.5,9\n2,3,,9\n")
    study = grainkg.Study.create(tmp_path / "study", address)
    assert "grainkg_id" in " ".join(study.ingest(tables, phase="Mg").warnings)
    answer = study.query(
        "MATCH (a:Grain {study: $study, cracked: true})-[r]->(b:Grain {grain: 1})-[back]->(a) "
        "RETURN a.hardness_HV, a.count, a.note_x, b.note_x IS NULL, r.normal_stress, back.normal_stress, r.share"
    )
    assert answer.to_numpy().tolist() == [[61.5, 7, "it's }) //", True, 5.5, 5.5, 0.5]]
    assert study.microstructures() == {"tables": StudyFolder(study.path).load("tables")}


def test_each_twin_is_tied_to_its_parent(tmp_path, address, monkeypatch, rows_at_once):
    monkeypatch.setattr(load, "ROWS_AT_ONCE", rows_at_once)
    study = grainkg.Study.create(tmp_path / "study", address)
    study.ingest(vendors.write_as(tmp_path, "oxford.ctf"))
    twins = study.microstructure("oxford").grains.dropna(subset="twin_law")
    answer = study.query(
        "MATCH (p:Parent)<-[:PART_OF]-(g:Grain {study: $study})-[r:TWIN_OF]->(p) "
        "RETURN g.grain, p.parent, r.law, r.variant, r.schmid_rank ORDER BY g.grain"
    )
    expected = twins[["grain", "parent", "twin_law", "twin_variant", "twin_schmid_rank"]]
    assert len(twins) and answer.to_numpy().tolist() == expected.to_numpy().tolist()
