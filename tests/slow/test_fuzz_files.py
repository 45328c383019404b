"""Damaged files give a valid result or a clear refusal, and never a crash, a hang or runaway memory."""

import numpy as np
import pytest
from hypothesis import event, example, given
from hypothesis import strategies as st

from tests import vendors
from tests.fuzz import damage, uses
from tests.fuzz.damage import cases, edits
from tests.fuzz.guard import Guard
from tests.fuzz.sheets import SHEETS, ods, xlsx


@pytest.fixture(scope="module")
def guard():
    with Guard(uses.warm_up) as guard:
        yield guard


def fuzz(guard, path, count, changes):
    """Damage the files beside or inside `path` afresh for each case."""
    folder = path if path.is_dir() else path.parent
    whole = {file: file.read_bytes() for file in sorted(folder.iterdir())}
    assert guard(uses.analyse, path) is None

    @cases(count)
    @given(changes, st.sampled_from(["Mg", "Mg", "m-3m:a*", None]), st.booleans())
    def check(changes, phase, raw):
        for file, content in whole.items():
            file.write_bytes(content)
        damage.apply(changes, list(whole))
        event("refused" if guard(uses.analyse, path, phase, raw) else "read")

    check()


def hexagonal_ang(path):
    shift = 0.5 * vendors.STEP * (vendors.Y / vendors.STEP % 2)
    header = "".join(f"# Phase {n}\n# MaterialName P{n}\n# Symmetry {code}\n" for n, code in ((1, 62), (2, 43)))
    columns = [vendors.EDAX, vendors.X + shift, vendors.Y * 0.866, vendors.X, vendors.Y, 1 + (vendors.X > 3)]
    vendors.table(path, header + "#", columns, " ")


def volume_csv(path):
    columns = [vendors.X, vendors.Y, np.arange(len(vendors.X)) % 2, vendors.EDAX, vendors.ONES, vendors.ONES]
    vendors.table(path, "x,y,z,phi1,Phi,phi2,phase,MAD", columns)
    path.write_text(path.read_text().replace(",1,1\n", ",Ti,1\n"))


WRITERS = vendors.WRITERS | {"hexagonal.ang": hexagonal_ang, "volume.csv": volume_csv}
HDF5 = [name for name in WRITERS if name.endswith(("h5", "h5oina", "dream3d"))]


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in HDF5])
def test_maps_and_grain_files(guard, tmp_path, name):
    WRITERS[name](tmp_path / name)
    ways = (damage.overwrite, damage.overwrite, damage.cut) if name.endswith("osc") else damage.TEXT
    fuzz(guard, tmp_path / name, 25, edits(*ways))


@pytest.mark.parametrize("name", HDF5)
def test_hdf5_files(guard, tmp_path, name):
    changes = edits(*damage.HDF5) | edits(*damage.HDF5) | edits(damage.overwrite)
    fuzz(guard, vendors.write_as(tmp_path, name), 4, changes)  # each case starts a process


@pytest.mark.parametrize("name", ["oxford.ctf", "hexagonal.ang"])
def test_stacks(guard, tmp_path, name):
    (folder := tmp_path / "stack").mkdir()
    for number in range(3):
        WRITERS[name](folder / f"{number}{name}")
    fuzz(guard, folder, 15, edits(*damage.TEXT))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_grain_tables(guard, tmp_path, ending):
    (folder := tmp_path / "tables").mkdir()
    for stem in ("grains", "boundaries"):
        getattr(getattr(vendors.truth(), stem).iloc[:, :10], f"to_{ending}")(folder / f"{stem}.{ending}", index=False)
    changes = edits(*damage.TEXT) if ending == "csv" else edits(damage.parquet_column) | edits(damage.overwrite)
    fuzz(guard, folder, 25, changes)


@pytest.mark.parametrize(("use", "count"), [(uses.interpret, 14), (uses.ingest, 2)])
def test_sheets_alone_and_merged(guard, tmp_path, use, count):
    @cases(count)
    @given(st.lists(st.sampled_from(SHEETS), min_size=1, max_size=2), edits(*[damage.heading] * 3, *damage.TEXT))
    def check(texts, changes):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        damage.apply(changes, paths)
        event("refused" if guard(use, *paths, seconds=30) else "read")

    check()


@cases(50)
@given(st.lists(damage.PHRASES, min_size=10, max_size=10))
@example(["1e-200 0 0", "9" * 400, "Ni1 Al" + "9" * 400])
def test_texts_in_cells(guard, texts):
    guard(uses.understand, texts)


def test_no_long_run_makes_a_pattern_backtrack(guard):
    for run in damage.RUNS:
        texts = [f"{start}{run * (20_000 // len(run))} x y z z y x(" for start in damage.RUN_STARTS]
        guard(uses.understand, texts, seconds=2)


@pytest.mark.parametrize("write", [xlsx, ods])
def test_workbooks(guard, tmp_path, write):
    write(path := tmp_path / f"sheet.{write.__name__}")
    whole = path.read_bytes()
    assert guard(uses.interpret, path) is None

    @cases(6)
    @given(edits(damage.markup) | edits(damage.markup) | edits(damage.overwrite, damage.cut))
    def check(changes):
        path.write_bytes(whole)
        damage.apply(changes, [path])
        event("refused" if guard(uses.interpret, path) else "read")

    check()
