"""Damaged files give a valid result or a clear refusal, and never a crash, a hang or runaway memory.

Refusing everything would pass that, so each test starts with a control: its undamaged file must give the right values.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import event, example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import grainkg
from grainkg import GrainKGError
from tests import made, vendors
from tests.fuzz import damage, uses
from tests.fuzz.damage import cases, edits
from tests.fuzz.sheets import SHEETS, VALUES, ods, xlsx

AREA_UM2 = vendors.STEP**2  # of one point


def assert_right_grains(outcome, point_size):
    """Each grain has one of the simulated orientations, and each orientation has the size of its points."""
    assert outcome["refusal"] is None
    simulated = Rotation.from_euler("ZXZ", vendors.EULER_DEG, degrees=True).as_quat(scalar_first=True)
    cosines = np.abs(np.array(outcome["orientations"]) @ simulated.T)
    assert cosines.max(axis=1) == pytest.approx(1, abs=1e-6)
    sizes = np.bincount(cosines.argmax(axis=1), outcome["sizes"])
    assert sizes == pytest.approx(np.bincount(vendors.GRAIN.ravel()) * point_size, rel=1e-3)


def count_outcome(outcome):
    event("refused" if outcome["refusal"] else "read")


def fuzz(guard, path, count, changes, point_size=AREA_UM2):
    """Damage the files beside or inside `path` afresh for each case."""
    folder = path if path.is_dir() else path.parent
    whole = {file: file.read_bytes() for file in sorted(folder.iterdir())}
    assert_right_grains(guard(uses.analyse, path, "Mg", True), point_size)

    @cases(count)
    @given(changes, st.sampled_from(["Mg", "Mg", "m-3m:a*", None]), st.booleans())
    def check(changes, phase, raw):
        for file, content in whole.items():
            file.write_bytes(content)
        damage.apply(changes, list(whole))
        count_outcome(guard(uses.analyse, path, phase, raw))

    check()


def hexagonal_ang(path):
    shift = 0.5 * vendors.STEP * (vendors.Y / vendors.STEP % 2)
    header = "".join(f"# Phase {n}\n# MaterialName P{n}\n# Symmetry {code}\n" for n, code in ((1, 62), (2, 43)))
    phase = np.where(vendors.GRAIN.ravel() < 3, 2, 1)  # the twin stays hexagonal, or it would join its parent
    columns = [vendors.EDAX, vendors.X + shift, vendors.Y * 0.866, vendors.X, vendors.Y, phase]
    vendors.table(path, header + "#", columns, " ")


def volume_csv(path):
    """Its `MAD` column marks it as Oxford's, so the angles are in that crystal frame."""
    columns = [vendors.X, vendors.Y, np.arange(len(vendors.X)) % 2, vendors.OXFORD, vendors.ONES, vendors.ONES]
    vendors.table(path, "x,y,z,phi1,Phi,phi2,phase,MAD", columns)
    path.write_text(path.read_text().replace(",1,1\n", ",Ti,1\n"))


def tesr(path):
    ebsd = made.ebsd(vendors.GRAIN, vendors.EULER_DEG, vendors.STEP)
    grainkg.write_map(grainkg.reconstruct(ebsd, grainkg.Recipe.raw(), grainkg.Frame(euler_axes="x y")), path)


WRITERS = vendors.WRITERS | {"hexagonal.ang": hexagonal_ang, "volume.csv": volume_csv, "neper.tesr": tesr}
POINT_SIZES = {"hexagonal.ang": 0.866 * AREA_UM2}
HDF5 = [name for name in WRITERS if name.endswith(("h5", "h5oina", "dream3d"))]


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in HDF5])
def test_maps_and_grain_files(guard, tmp_path, name):
    WRITERS[name](tmp_path / name)
    ways = (damage.overwrite, damage.overwrite, damage.cut) if name.endswith("osc") else damage.TEXT
    fuzz(guard, tmp_path / name, 25, edits(*ways), POINT_SIZES.get(name, AREA_UM2))


@pytest.mark.parametrize("name", HDF5)
def test_hdf5_files(guard, tmp_path, name):
    changes = edits(*damage.HDF5) | edits(*damage.HDF5) | edits(damage.overwrite)
    fuzz(guard, vendors.write_as(tmp_path, name), 4, changes)  # each case starts a process


@pytest.mark.parametrize("name", ["oxford.ctf", "hexagonal.ang"])
def test_stacks(guard, tmp_path, name):
    (folder := tmp_path / "stack").mkdir()
    for number in range(3):
        WRITERS[name](folder / f"{number}{name}")
    fuzz(guard, folder, 15, edits(*damage.TEXT), 3 * vendors.STEP * POINT_SIZES.get(name, AREA_UM2))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_grain_tables(guard, tmp_path, ending):
    (folder := tmp_path / "tables").mkdir()
    for stem in ("grains", "boundaries"):
        getattr(getattr(vendors.truth(), stem).iloc[:, :10], f"to_{ending}")(folder / f"{stem}.{ending}", index=False)
    changes = edits(*damage.TEXT) if ending == "csv" else edits(damage.parquet_column) | edits(damage.overwrite)
    fuzz(guard, folder, 25, changes)


@pytest.mark.parametrize(("use", "count"), [(uses.interpret, 14), (uses.ingest, 2)])
def test_sheets_alone_and_merged(guard, tmp_path, use, count):
    for text, values in zip(SHEETS, VALUES, strict=True):
        (path := tmp_path / "undamaged.csv").write_text(text, encoding="utf-8")
        assert guard(use, path, seconds=30) == {"refusal": None, "values": values}

    @cases(count)
    @given(st.lists(st.sampled_from(SHEETS), min_size=1, max_size=2), edits(*[damage.heading] * 3, *damage.TEXT))
    def check(texts, changes):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        damage.apply(changes, paths)
        count_outcome(guard(use, *paths, seconds=30))

    check()


def test_texts_in_cells(guard):
    meanings = guard(uses.understand, ["Zn (wt%)", "215 ± 4", "Ni3Al1", "TD"])
    formulas = [{"Zn": 100}, {"Ni": 75, "Al": 25}]
    assert meanings == {"elements": ["Zn"], "numbers": [215], "formulas": formulas, "directions": ["TD"]}

    @cases(50)
    @given(st.lists(damage.PHRASES, min_size=10, max_size=10))
    @example(["1e-200 0 0", "9" * 400, "Ni1 Al" + "9" * 400])
    def check(texts):
        guard(uses.understand, texts)

    check()


def test_no_long_run_makes_a_pattern_backtrack(guard):
    for run in damage.RUNS:
        texts = [f"{start}{run * (20_000 // len(run))} x y z z y x(" for start in damage.RUN_STARTS]
        guard(uses.understand, texts, seconds=2)


@pytest.mark.parametrize("write", [xlsx, ods])
def test_workbooks(guard, tmp_path, write):
    write(path := tmp_path / f"sheet.{write.__name__}")
    whole = path.read_bytes()
    assert guard(uses.interpret, path) == {"refusal": None, "values": VALUES[0]}

    @cases(6)
    @given(edits(damage.markup) | edits(damage.markup) | edits(damage.overwrite, damage.cut))
    def check(changes):
        path.write_bytes(whole)
        damage.apply(changes, [path])
        count_outcome(guard(uses.interpret, path))

    check()


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        (test_maps_and_grain_files, ["oxford.ctf"]),
        (test_hdf5_files, ["bruker.h5"]),
        (test_stacks, ["oxford.ctf"]),
        (test_grain_tables, ["csv"]),
        (test_sheets_alone_and_merged, [uses.interpret, 1]),
        (test_sheets_alone_and_merged, [uses.ingest, 1]),
        (test_workbooks, [xlsx]),
    ],
)
def test_readers_that_refuse_everything_fail_the_controls(tmp_path, monkeypatch, test, arguments):
    def refuse(path, *_, **__):
        raise GrainKGError(f"{path} is refused")

    def in_this_process(use, *paths, **_):
        return use(*(str(path) for path in paths))

    monkeypatch.setattr(uses, "read_sample", refuse)
    monkeypatch.setattr(uses, "read", refuse)
    monkeypatch.setattr(uses.Study, "ingest", lambda _, sheet: SimpleNamespace(failed=[f"{sheet} is refused"]))
    with pytest.raises(AssertionError, match="refus"):
        test(in_this_process, tmp_path, *arguments)
