"""Finding the stored samples that are most like a microstructure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.likeness import Signature, distances, signature
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import summarise
from grainkg_kg.notices import notify
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record


def signature_of(folder: StudyFolder, record: Record) -> Signature:
    """Return a sample's stored signature, or work it out for a sample of an earlier analysis."""
    return Signature(*record.signature) if record.signature else _signature(folder.load(record.name))


def similar_samples(folder: StudyFolder, like: str | Microstructure, count: int) -> pd.DataFrame:
    """Return the nearest samples to a stored one or to a microstructure, with their processing and tests."""
    if count < 1:
        raise GrainKGError("the count must be at least 1")
    records = folder.records()
    name = folder.stored_name(like) if isinstance(like, str) else None
    wanted = signature_of(folder, records[str(name)]) if isinstance(like, str) else _signature(like)
    signatures = {other: signature_of(folder, record) for other, record in records.items() if other != name}
    vectors = {other: vector for other, (kind, vector) in signatures.items() if kind == wanted.kind}
    if not vectors:
        raise GrainKGError(f"the study has no {'other ' if name else ''}sample that is {wanted.kind}, as this one is")
    if unlike := [other for other in signatures if other not in vectors]:
        notify(listed(unlike), f"not compared, since only samples that are {wanted.kind} can be")
    table = pd.DataFrame({"sample": list(vectors), **distances(wanted.vector, np.array(list(vectors.values())))})
    table = table.sort_values("distance", kind="stable", ignore_index=True)[:count]
    return _with_conditions(table, Conditions(folder, records, folder.sheet(list(records))), records)


def typical_sample(folder: StudyFolder, records: list[Record]) -> str:
    """Name the sample that lies nearest to the mean of these, which are fields of one condition."""
    signatures = [signature_of(folder, record) for record in records]
    alike = [place for place, (kind, _) in enumerate(signatures) if kind == signatures[0].kind]
    vectors = np.array([signatures[place].vector for place in alike])
    return records[alike[int(distances(vectors.mean(axis=0).tolist(), vectors)["distance"].argmin())]].name


def _signature(microstructure: Microstructure) -> Signature:
    return signature(microstructure, summarise(microstructure))


def _with_conditions(table: pd.DataFrame, conditions: Conditions, records: Mapping[str, Record]) -> pd.DataFrame:
    of_samples = [conditions.sheet.condition_of.get(name) for name in table["sample"]]
    keys = ("property", "direction", "test", "mean", "sd", "n")
    return table.assign(
        condition=pd.Series(of_samples, dtype=object),
        alloy=pd.Series(map(conditions.alloy.get, of_samples), dtype=object),
        diameter_area_weighted_um=[records[name].summary["diameter_area_weighted_um"] for name in table["sample"]],
        processing=pd.Series(conditions.properties.get(name or "", {}) for name in of_samples),
        measurements=pd.Series(
            [{key: result[key] for key in keys} for result in conditions.results.get(name or "", []) if result["n"]]
            for name in of_samples
        ),
    )
