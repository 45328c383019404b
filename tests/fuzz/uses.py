"""What users do with a file.

Each use checks that its result is valid, and returns what it read as plain values. `refusal` is among them: it is the
message that refused the file, or None.
"""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from grainkg import Frame, GrainKGError, Recipe, Study, reconstruct
from grainkg import read as read_sample
from grainkg_kg._runtime import isolation
from grainkg_kg.crystal.load import parse_load
from grainkg_kg.formats import ang
from grainkg_kg.formats.common.kinds import split_headings
from grainkg_kg.formats.common.text import find_numbers
from grainkg_kg.formats.tables.headings import is_unit
from grainkg_kg.grains.summary import summarise
from grainkg_kg.sheet.tables.roles import naming_role
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.formulas import parse_formula
from grainkg_kg.sheet.vocabulary.loads import parse_direction
from grainkg_kg.sheet.vocabulary.values import NUMBER_PATTERN
from grainkg_kg.sheet.vocabulary.words import heading_words
from tests import vendors
from tests.sheets import read


def warm_up():
    """Imports and compiling are no part of a case. The limits are lowered to fit inside the guard's."""
    isolation.TIMEOUT_S, isolation.MEMORY_LIMIT_BYTES = 8, 500_000_000
    with TemporaryDirectory() as folder:
        for name in ("oxford.ctf", "plain.csv"):
            path = vendors.write_as(Path(folder), name)
            path.write_text(path.read_text().replace("\n1\t2.0000", "\n0\t2.0000"))  # a gap to fill
            assert analyse(path)["refusal"] is None


def analyse(path, phase="Mg", raw=False):
    try:
        measured = read_sample(path, phase)
    except GrainKGError as error:
        assert Path(path).parent.name in str(error), f"the message names no file: {error}"
        return {"refusal": str(error)}
    try:
        grains = reconstruct(measured, Recipe.raw() if raw else Recipe())
    except GrainKGError as error:
        return {"refusal": str(error)}
    size, (a, b) = grains.grain_columns[grains.measures.size], grains.pairs
    assert len(size) and np.all(size > 0) and np.all(a < b) and np.all(b < len(size))
    assert len({phase.name for phase in grains.phases}) == len(grains.phases)
    np.testing.assert_allclose(np.linalg.norm(grains.orientations, axis=1), 1, 1e-6)
    json.dumps([summarise(grains), grains.header()], allow_nan=False, ensure_ascii=False).encode()
    return {"refusal": None, "sizes": size.tolist(), "orientations": grains.orientations.tolist()}


def interpret(*sheets):
    """Do what a study does with its sheets."""
    try:
        joined = read(*map(Path, sheets), samples=["a", "b"])
        joined.frames(["a", "b"], Frame())
    except GrainKGError as error:
        return {"refusal": str(error)}
    assert len(joined.measurements.results) <= len(joined.measurements.table)
    inputs = joined.inputs("composition", "processing", "microstructure", "test")
    assert len(inputs) == len(joined.loads()) == joined.condition.ne("").sum() == joined.condition.count() > 0
    assert all(np.isfinite(parse_load(load).axis).all() for load in joined.loads().dropna())
    return {"refusal": None, "values": _values_by_property(joined.measurements.table)}


def understand(texts):
    """Read each text as a heading, a unit, a number, a formula, a load, a frame and a line of a map."""
    meanings = {"elements": [], "numbers": [], "formulas": [], "directions": []}
    for text in texts:
        for parse in (naming_role, heading_words, is_unit, split_headings, find_numbers, ang._ROW.match):
            parse(text)
        if element := parse_element_heading(text):
            meanings["elements"].append(element[0])
        if match := NUMBER_PATTERN.fullmatch(text):
            meanings["numbers"].append(float(match[1]))
        if formula := parse_formula(text):
            assert abs(sum(formula.amounts.values()) - 100) < 1e-6, text
            meanings["formulas"].append(dict(formula.amounts))
        if direction := parse_direction(text):
            assert np.isfinite(parse_load(direction).axis).all(), text
            meanings["directions"].append(direction)
        with suppress(GrainKGError):
            Frame(map_axes=text)
    return meanings


def ingest(*sheets):
    """Whatever becomes of the sheets, the study must stay usable."""
    with TemporaryDirectory() as folder:
        study = Study.create(Path(folder) / "study", "off")
        failed = [fault for sheet in sheets for fault in study.ingest(sheet=sheet).failed]
        assert all(any(sheet in fault for sheet in sheets) for fault in failed), f"no file is named: {failed}"
        status = study.status()
        assert bool(status["conditions"]) == bool(status["sheets"]) == (len(failed) < len(sheets))
        if failed:
            return {"refusal": "\n".join(failed)}
        return {"refusal": None, "values": _values_by_property(study.measurements())}


def _values_by_property(measurements):
    return {name: sorted(rows["value"]) for name, rows in measurements.groupby("property")}
