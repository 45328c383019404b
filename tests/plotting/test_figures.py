from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.patches import FancyArrow
from matplotlib.text import Text
from scipy.spatial import KDTree

from grainkg import Frame, GrainKGError, Recipe, read_map, reconstruct
from grainkg_kg import plotting as figures
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.plotting import boundaries
from grainkg_kg.plotting.section import section
from tests import made

# Along ND these show [0001], [10-10] and [2-1-10].
PRIMARIES = [[0, 0, 0], [0, 90, 0], [90, 90, 90]]
RED, BLUE, GREEN, GAP = (255, 0, 0), (0, 0, 255), (0, 255, 0), (61, 61, 61)
QUARTERS = np.kron([[0, 1], [2, -1]], np.ones((4, 6), int))
DEFAULTS = {name: matplotlib.rcParams[name] for name in ("svg.fonttype", "pdf.fonttype")}
CENTRES = [(2.5, 1.5), (8.5, 1.5), (2.5, 5.5), (8.5, 5.5)]


def drawn(grain=QUARTERS, euler=PRIMARIES, frame=None, **grid):
    return reconstruct(made.ebsd(grain, euler, **grid), Recipe.raw(), frame)


def two_phases():
    ebsd = made.ebsd(*made.voronoi(0))
    phase = (np.arange(ebsd.grid.size) % 32 > 20).astype(np.int8)
    return reconstruct(replace(ebsd, phases=(made.MG, replace(parse_phase("Cu"), name="Cu $x_$")), phase=phase))


def colours_at(figure, places):
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1, :, :3]
    return [tuple(pixels[int(y), int(x)].tolist()) for x, y in figure.axes[0].transData.transform(places)]


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def test_an_ipf_map_has_each_colour_in_its_place():
    assert colours_at(figures.ipf_map(drawn()), CENTRES) == [RED, BLUE, GREEN, GAP]
    assert colours_at(figures.ipf_map(drawn(), "RD"), CENTRES) == [GREEN, GREEN, RED, GAP]
    assert colours_at(figures.ipf_map(drawn().without_map()), CENTRES[:3]) == [RED, BLUE, GREEN]


@pytest.mark.parametrize("grain_means", [False, True])
def test_the_frame_turns_the_colours_and_the_arrows(grain_means):
    sample = drawn(frame=Frame(euler_axes="-z -x", map_axes="-ND ED"))
    figure = figures.ipf_map(sample, "ED", grain_means=grain_means)
    assert colours_at(figure, CENTRES[:3]) == [RED, BLUE, GREEN]
    (compass,) = {arrow.axes for arrow in figure.findobj(FancyArrow)}
    (ring,) = compass.lines
    way = {text.get_text(): np.sign(text.get_position() - ring.get_xydata()[0]).tolist() for text in compass.texts}
    assert (way["ND"], way["ED"], ring.get_marker()) == ([-1, 0], [0, 1], ".")
    assert "x ∥ TD, y ∥ ND. Map axes: −ND right, ED down" in words(figure)


def test_a_3d_map_shows_the_chosen_slice():
    sample = drawn(np.arange(3)[:, None, None] + np.zeros((3, 4, 4), int))
    shown = [colours_at(figures.ipf_map(sample, layer=layer), [(1, 1)])[0] for layer in (0, None, 2)]
    assert shown == [RED, BLUE, GREEN]


@pytest.mark.parametrize("shifted_rows", [0, 1])
def test_hexagonal_cells_and_faces_are_those_of_the_nearest_point(shifted_rows):
    step = (2.0, 3**0.5, 0.0)
    sample = drawn(*made.voronoi(1, side=12), step=step, shifted_rows=shifted_rows, origin_um=(5.0, -3.0, 0.0))
    cells, (y, x) = section(sample, None), np.indices((12, 12)).reshape(2, -1)
    points = KDTree(np.stack([x + 0.5 * (y % 2 == shifted_rows), y], 1) * step[:2] + (5, -3))
    image = cells.image(np.repeat(np.arange(1, 145, dtype=np.uint8), 4).reshape(-1, 4))[..., 0]
    left, right, bottom, top = cells.extent
    places = (np.argwhere(image)[:, ::-1] + 0.5) / image.shape[::-1] * (right - left, bottom - top) + (left, top)
    assert np.mean(points.query(places)[1] + 1 == image[image > 0]) > 0.999

    ends, a, b = cells.faces()
    distances, nearest = points.query(ends.mean(1), 2)
    np.testing.assert_allclose(distances, 1)
    np.testing.assert_array_equal(np.sort(cells.row[nearest]), np.sort(np.stack([a, b], 1)))
    assert np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) == pytest.approx(2 / 3**0.5)


def test_boundaries_are_drawn_by_kind_and_only_those_present_are_named():
    sample = drawn([[0, 1, 2, 3]] * 3, [[0, 0, 0], [0, 12, 0], [0, 37, 0], [0, 123.3, 0]])
    lines = {kind.name: kind.ends[..., 0].mean() for kind in boundaries.boundary_lines(sample, section(sample, None))}
    assert lines == {"Low angle, < 15°": 0.5, "High angle, ≥ 15°": 1.5, "Extension twin": 2.5}
    figure = figures.ipf_map(sample)
    assert "Extension twin" in words(figure)
    assert not any(absent in words(figure) for absent in ("Phase boundary", "Unindexed", "Double", "SIMULATED"))
    assert "Phase boundary" in words(figures.phase_map(two_phases()))


@pytest.mark.parametrize(("step", "label", "length"), [(1.0, "2 µm", 2), (0.02, "50 nm", 0.05), (400.0, "1 mm", 1000)])
def test_the_scale_bar_is_as_long_as_it_says(step, label, length):
    figure = figures.ipf_map(drawn(step=step))
    (bar,) = figure.findobj(lambda artist: artist.get_label() == "scale bar")
    assert label in words(figure)
    assert bar.get_window_extent().transformed(figure.axes[0].transData.inverted()).width == pytest.approx(length)


def test_a_long_map_is_folded_and_loses_nothing():
    strips = [axes for axes in figures.ipf_map(drawn(np.tile(QUARTERS, 20))).axes if axes.images][:-1]
    assert [axes.get_xlim() for axes in strips] == [(-0.5, 79.5), (79.5, 159.5), (159.5, 239.5)]


def test_a_diverging_map_is_white_at_zero():
    figure = figures.grain_map(drawn(), [0, 5, np.nan], "Effect ($)", diverging=True)
    zero, high, missing = colours_at(figure, CENTRES[:3])
    assert min(zero) > 240 and high[0] > 2 * high[2] and missing == (163, 163, 163)
    assert "No value" in words(figure)


@pytest.mark.parametrize(("euler", "way"), [([90, 60, 0], (0, 1)), ([180, 60, 0], (-1, 0))])
def test_a_pole_lies_towards_its_label_at_its_equal_area_radius(euler, way):
    figure = figures.pole_figures(drawn([[0, 0]], [euler]), ["0001"])
    places = np.outer(np.linspace(-0.95, 0.95, 191), way) + 0.02
    darkness = -np.sum(colours_at(figure, places), 1)
    assert places[darkness == darkness.max()].mean(0) @ way == pytest.approx(2**0.5 * np.sin(np.pi / 6), abs=0.02)
    (label,) = [text.get_text() for text in figure.axes[0].texts if np.allclose(text.get_position(), way, atol=0.1)]
    assert label == ("RD" if way[1] else "TD")
    assert all(stated in words(figure) for stated in ("max 46.0", "10° half-width", "1 grain "))


def test_histograms_weigh_by_number_area_and_length():
    def heights(axes):
        return [bar.get_height() for bar in axes.patches if bar.get_height()]

    sample = drawn([[0, 0, 0, 0], [1, 2, 2, 2], [1, 2, 2, 2]], [[0, 0, 0], [0, 21, 0], [0, 72, 0]])
    by_number, by_area = figures.grain_size_histogram(sample).axes
    assert heights(by_number) == pytest.approx([100 / 3] * 3)
    assert heights(by_area) == pytest.approx([100 / 6, 100 / 3, 50])
    assert heights(figures.histogram(sample, [0.5, np.nan, 0.1]).axes[0]) == pytest.approx([60, 40])
    (axes,) = figures.misorientation_histogram(sample).axes
    assert heights(axes) == pytest.approx([100 / 6, 100 / 3, 50])
    angle, curve = axes.lines[0].get_data()
    assert np.trapezoid(curve, angle) / axes.patches[0].get_width() == pytest.approx(100, rel=0.01)


def test_every_figure_states_its_frame_and_keeps_its_text_on_the_page(tmp_path):
    title = "AZ31 at $5 or $x^ <b>\x00 " + "and a very LONG name " * 8
    standard = figures.standard_figures(two_phases(), title, simulated=True)
    assert {"ipf_map", "phase_map", "pole_figures", "misorientation_histogram"} <= set(standard)
    for name, figure in standard.items():
        svg = ElementTree.parse(figures.save(figure, tmp_path / f"{name}.svg"))
        text = " ".join(element.text or "" for element in svg.iter("{http://www.w3.org/2000/svg}text"))
        for stated in ("AZ31 at $5 or $x^ <b>", "SIMULATED", "threshold 10°", "x ∥ RD", "RD right, TD down"):
            assert stated in text, name
        inked = figure.get_tightbbox()
        assert figure.bbox_inches.contains(*inked.min) and figure.bbox_inches.contains(*inked.max), name


def test_a_table_without_positions_or_boundaries_gets_the_figures_that_apply():
    sample = drawn([[0, 0]]).without_map()
    sample = replace(
        sample, grain_columns={k: v for k, v in sample.grain_columns.items() if k not in ("x_um", "y_um")}, scan={}
    )
    assert list(figures.standard_figures(sample)) == [
        "pole_figures",
        "inverse_pole_figures",
        "odf_sections",
        "grain_size_histogram",
    ]
    with pytest.raises(GrainKGError, match="no positions"):
        figures.ipf_map(sample)
    with pytest.raises(GrainKGError, match="no misorientations"):
        figures.misorientation_histogram(sample)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda sample: figures.ipf_map(sample, "up"), "not a specimen direction"),
        (lambda sample: figures.ipf_map(sample, layer=1), "no slice 1"),
        (lambda sample: figures.grain_map(sample, "size"), "no column 'size'.*diameter_um"),
        (lambda sample: figures.grain_map(sample, "phase"), "not numbers"),
        (lambda sample: figures.grain_map(sample, [1, 2]), "there are 3 grains"),
        (lambda sample: figures.histogram(sample, [np.nan] * 3), "no grain has a value"),
        (lambda sample: figures.pole_figures(sample, "0001"), "list of planes"),
    ],
)
def test_a_bad_request_names_its_fault(draw, message):
    with pytest.raises(GrainKGError, match=message):
        draw(drawn())


def test_threads_write_the_same_files_and_leave_the_settings_alone(tmp_path):
    sample = drawn()
    with ThreadPoolExecutor(4) as pool:
        names = [f"{copy}.{kind}" for kind in ("SVG", "pdf") for copy in "ab"]
        paths = list(pool.map(lambda name: figures.save(figures.ipf_map(sample), tmp_path / name, 72), names))
    contents = [path.read_bytes() for path in paths]
    assert contents[::2] == contents[1::2]
    assert b"/FontFile2" in contents[2] and b"/Type3" not in contents[2]
    assert {name: matplotlib.rcParams[name] for name in DEFAULTS} == DEFAULTS


def test_a_png_is_fine_enough_to_print(tmp_path):
    figure = figures.histogram(drawn(), "area_um2")
    assert imread(figures.save(figure, tmp_path / "new" / "areas.png")).shape[1] >= 300 * figure.get_figwidth()


def test_a_failed_save_keeps_the_old_file(tmp_path):
    figure, path = figures.histogram(drawn(), "area_um2"), tmp_path / "old.svg"
    path.write_text("old")
    with pytest.raises(GrainKGError, match=r"old\.jpg.*must end in"):
        figures.save(figure, tmp_path / "old.jpg")
    figure.text(0, 0, r"$\unknown$")
    with pytest.raises(ValueError, match="unknown"):
        figures.save(figure, path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("old.svg", "old")]


def test_many_boundaries_leave_a_vector_file_small(tmp_path):
    sample = reconstruct(made.ebsd(*made.voronoi(0, grains=2500, side=300)))
    assert figures.save(figures.grain_map(sample, "diameter_um"), tmp_path / "map.svg", dpi=200).stat().st_size < 1e6


def test_a_real_map_has_a_key_for_each_phase_with_grains(shared):
    sample = reconstruct(read_map(shared / "ebsd" / "rock_4phase_truncated.ctf"), Recipe.raw())
    text = words(figures.ipf_map(sample))
    assert all(phase.name in text for phase in sample.phases)
    assert "omphacite" not in words(figures.pole_figures(sample, ["001"]))


@pytest.mark.parametrize(("materials", "family"), [(("Fe", "Mg"), "basal"), (("Mg", "Ti"), "prismatic")])
def test_the_schmid_map_is_that_of_the_main_phase(materials, family):
    ebsd = made.ebsd(QUARTERS, PRIMARIES)
    phase = np.where(QUARTERS < 0, -1, QUARTERS > 0).ravel().astype(np.int8)
    sample = reconstruct(replace(ebsd, phases=tuple(map(parse_phase, materials)), phase=phase))
    assert any(family in text.get_text() for text in figures.standard_figures(sample)["schmid_map"].findobj(Text))
