import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainkg import GrainKGError, Recipe, read_map, reconstruct
from grainkg_kg.crystal import symmetry
from grainkg_kg.formats.common import text
from tests import made


def rewritten(path, change):
    other = path.with_stem("changed")
    other.write_bytes(change(path.read_bytes()))
    return other


def shuffled(data):
    lines = data.splitlines(keepends=True)
    return b"".join(lines[:11] + random.Random(0).sample(lines[11:], len(lines) - 11))


def test_ctf_and_ang_give_the_true_orientations_in_one_crystal_frame(tmp_path):
    grain, euler = made.voronoi(0)
    truth = reconstruct(made.ebsd(grain, euler))
    for name in ("a.ctf", "a.ang"):
        found = reconstruct(read_map(made.map_file(tmp_path / name)))
        misorientation = symmetry.misorientation(found.orientations, truth.orientations)
        assert symmetry.angle_to_nearest_deg(misorientation, made.MG.operators).max() < 0.01
        assert found.grains["area_um2"].equals(truth.grains["area_um2"])


def test_a_twin_in_oxford_angles_is_a_twin(tmp_path):
    """With x ∥ a*, an a axis lies 30° from x: so this is 86.3° about a."""
    header = made.map_file(tmp_path / "a.ctf", side=2).read_text().splitlines()[:10]
    rows = [f"1\t{x}\t{y}\t8\t0\t0\t{86.3 * x}\t30\t0.3\t1\t1" for y in (0, 1) for x in (0, 1)]
    (tmp_path / "a.ctf").write_text("\n".join(header + rows))
    assert reconstruct(read_map(tmp_path / "a.ctf"), Recipe.raw()).boundaries["twin"].tolist() == ["extension"]


@pytest.mark.parametrize("name", ["a.ctf", "a.ANG"])
@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.replace(b".", b","),
        lambda data: b"\xef\xbb\xbf" + data.rstrip(),
        lambda data: data.replace(b"Simulated", "王 Håkon".encode("gbk", "replace")),
        lambda data: re.sub(rb"(XCells\t|XStep\t|NROWS: |XSTEP: )\S+", rb"\g<1>7", data),
        shuffled,
    ],
)
def test_files_as_they_are_saved_read_like_clean_ones(tmp_path, name, change):
    path = made.map_file(tmp_path / name, step=0.35)
    assert reconstruct(read_map(rewritten(path, change))) == reconstruct(read_map(path))


def test_chunks_may_end_anywhere(tmp_path, monkeypatch):
    path = rewritten(made.map_file(tmp_path / "a.ctf"), lambda data: data.replace(b"\n", b"\r\n"))
    whole = read_map(path)
    for size in (97, 128, 1000):
        monkeypatch.setattr(text, "_CHUNK_BYTES", size)
        assert np.array_equal(read_map(path).euler, whole.euler)


@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=8), st.sampled_from(["{:.4f}", "{:+.6E}", "{!r}"]))
def test_the_compiled_parser_reads_numbers_as_python_does(tmp_path_factory, values, form):
    path, words = tmp_path_factory.mktemp("numbers") / "a", [form.format(value) for value in values]
    path.write_text("  ".join(words))
    columns = text.read_columns(path, text.read_header(path, lambda *_: True), list(range(len(words))))
    np.testing.assert_allclose(
        np.concatenate(columns), np.float32([float(word) for word in words]), rtol=2e-7, atol=1e-37
    )


def test_a_last_line_cut_short_is_left_out_and_reported(tmp_path, caplog):
    assert read_map(rewritten(made.map_file(tmp_path / "a.ctf"), lambda data: data[:-20])).points == 1023
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    "row", ["1 1 1 0 0 9 -1 1", "12.56637 12.56637 12.56637 0 0 9 0 1", "1 1 1 0 0 9 0.5 -1", "0 0 0 0 0 0 0 1"]
)
def test_every_mark_of_an_unindexed_point(tmp_path, row):
    lines = made.map_file(tmp_path / "a.ang").read_text().splitlines()
    (tmp_path / "a.ang").write_text("\n".join([*lines[:11], row, *lines[12:]]))
    ebsd = read_map(tmp_path / "a.ang")
    assert (ebsd.points, ebsd.indexed, ebsd.phase[0]) == (1024, 1023, -1)


@pytest.mark.parametrize(("first", "second"), [(1, 2), (0, 1)])
def test_phases_are_matched_by_number_whatever_their_order(tmp_path, first, second):
    header = "# Phase 2\n# MaterialName B\n# Symmetry 43\n# Phase 1\n# MaterialName A\n# Symmetry 62\n"
    rows = "".join(f"1 1 1 {x} {y} 9 0.5 {second if x else first}\n" for y in range(2) for x in range(3))
    (tmp_path / "a.ang").write_text(header + rows)
    found = reconstruct(read_map(tmp_path / "a.ang"), Recipe.raw())
    assert found.grains[["phase", "points"]].to_numpy().tolist() == [["A", 2], ["B", 4]]
    assert found.boundaries["misorientation_deg"].isna().all()


def test_a_hexagonal_grid_with_rounded_positions(tmp_path):
    rows = [
        f"1 1 1 {(x + y % 2 / 2) / 3:.2f} {y * 0.75**0.5 / 3:.2f} 9 1 0" for y in range(40) for x in range(30 - y % 2)
    ]
    (tmp_path / "a.ang").write_text("# Symmetry 43\n" + "\n".join(rows))
    found = reconstruct(read_map(tmp_path / "a.ang"))
    assert (found.scan["grid"], found.scan["points"], found.scan["filled_share"]) == ("hexagonal", len(rows), 0)
    assert found.grains["area_um2"].tolist() == pytest.approx([len(rows) * 0.75**0.5 / 9], rel=2e-3)


def test_a_file_with_no_symmetry_asks_for_it(tmp_path):
    path = rewritten(made.map_file(tmp_path / "a.ang"), lambda data: data.replace(b"# Symmetry 62\n", b""))
    with pytest.raises(GrainKGError, match=r"Give it with .*phase"):
        read_map(path)
    assert read_map(path, "Ti").phases[0].name == "Titanium"
    assert read_map(tmp_path / "a.ang", "Ti").phases[0].name == "Magnesium"


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("a.ctf", lambda data: b"", "empty"),
        ("a.ctf", lambda data: random.Random(0).randbytes(5000), "not a Channel text file"),
        ("a.ang", lambda data: b"<html>\n</html>", "not an .ang map"),
        ("a.ctf", lambda data: data[: data.index(b"BS\n") + 3], "no points"),
        ("a.ctf", lambda data: data.replace(b"XCells\t32", b"XCells\t99999999"), "the limit is 100,000,000"),
        ("a.ctf", lambda data: data.replace(b"\n1\t5.0000\t0.0000", b"\n1\tfive\t0.0000"), "line 16 "),
        ("a.ctf", lambda data: data.replace(b"\n1\t5.0", b"\n7\t5.0"), "phase 7"),
        ("a.ctf", lambda data: data.replace(b"\n1\t", b"\n0\t"), "none of its points is indexed"),
        ("a.ang", lambda data: data + b"120 45 30 32 0 9 1 1\n", "unit"),
        (
            "a.ang",
            lambda data: data + data[data.index(b"NROWS") :].split(b"\n", 1)[1].replace(b"0.9 1", b"-1 1"),
            "share their position",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, change, cause):
    with pytest.raises(GrainKGError, match=f"changed.*{cause}"):
        read_map(rewritten(made.map_file(tmp_path / name), change))
