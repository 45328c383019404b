"""One sample's map, texture and distributions, and conditions side by side."""

from typing import Any

import pandas as pd
import streamlit as st
from matplotlib.figure import Figure

from grainkg import figures
from grainkg.report import comparing, tables
from grainkg_dashboard import cache
from grainkg_dashboard.charts.clickable import MAX_BOUNDARIES, clickable_map, map_picture
from grainkg_dashboard.services import choices
from grainkg_dashboard.services.samples import neighbour_table, warnings_by_sample
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, show
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import comparisons, plots
from grainkg_kg.plotting.colourings import coloured_map, colouring_choices
from grainkg_kg.plotting.labels import column_heading, format_number


def pick_sample(state: StudyState) -> str:
    return st.selectbox("Sample", list(state.records), key="sample", width=280, persist_state="session")


def sample_details(state: StudyState, sample: str) -> None:
    descriptors = state.cached(tables.sample_table).set_index("sample").loc[[sample]].dropna(axis="columns")
    rows = [
        (column_heading(str(name)), format_number(value, 3))
        for name, value in descriptors.to_dict("records")[0].items()
    ]
    st.caption("The whole sample")
    st.table(pd.DataFrame(rows).map(show.literal), border="horizontal", hide_header=True)
    for warning in state.cached(warnings_by_sample)[sample]:
        st.warning(show.message(warning))


def grain_details(microstructure: Microstructure, grain: int) -> None:
    matches = microstructure.grains[microstructure.grain_columns["grain"] == grain]
    if matches.empty:
        st.info(f"There is no grain {grain}.")
        return
    row = matches.iloc[0]
    with st.container(horizontal=True):
        st.metric("Diameter", f"{format_number(row['diameter_um'])} µm")
        st.metric("Neighbours", int(row["neighbours"]))
    angles = ", ".join(f"{row[f'{name}_deg']:.0f}°" for name in ("phi1", "Phi", "phi2"))
    st.caption(show.literal(f"{row['phase']}, with the Bunge angles {angles}"))
    show.table(neighbour_table(microstructure, grain), f"neighbours of {grain}")
    st.caption("Share is of this grain’s perimeter. m′ is how well slip lines up across the boundary.")


def grain_map(state: StudyState) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample = pick_sample(state)
        microstructure = cache.microstructure(state, sample)
        labels = colouring_choices([microstructure])
        colouring = st.selectbox("Colour by", list(labels), format_func=labels.__getitem__, key="colouring", width=340)
        grid = microstructure.grain_map.map.grid if microstructure.grain_map else None
        layers = grid.shape[0] if grid else 1
        layer = st.number_input("Slice", 0, layers - 1, layers // 2, width=140) if layers > 1 else None
        dense = len(microstructure.boundaries) > MAX_BOUNDARIES
        hint = f"It is drawn for up to {MAX_BOUNDARIES:,} boundaries."
        with_graph = st.toggle("Grain graph", len(microstructure.grains) <= 500, disabled=dense, help=hint)

    def draw() -> Figure:
        return coloured_map(microstructure, colouring, layer, sample, state.simulated)

    fingerprint, numbers = state.records[sample].fingerprint, microstructure.grain_columns["grain"]
    picture_key = ("map", fingerprint, colouring, layer, sample, state.simulated)
    picture = cache.small(picture_key, lambda: map_picture(draw(), microstructure, layer))
    key = f"grain {fingerprint}"

    def select_grain() -> None:
        for point in st.session_state["map"]["selection"]["points"]:
            if point["curve_number"] == 0:
                st.session_state[key] = int(numbers[picture.spot_rows[point["point_index"]]])

    left, right = st.columns([3, 2])
    with right:
        limits = int(numbers[0]), int(numbers[-1])
        grain = st.number_input("Grain", *limits, None, key=key, placeholder="Click a grain, or type its number")
        if grain is None:
            sample_details(state, sample)
        else:
            grain_details(microstructure, grain)
    with left:
        st.plotly_chart(
            clickable_map(picture, microstructure, with_graph, grain),
            height=600,
            key="map",
            on_select=select_grain,
            selection_mode="points",
            config={"displaylogo": False, "modeBarButtons": [["zoomIn2d", "zoomOut2d", "resetScale2d"]]},
        )
        show.save_figure(draw, f"{sample} {colouring}")


def texture(state: StudyState) -> None:
    with st.container(horizontal=True, gap="medium"):
        sample = pick_sample(state)
        half_width = st.select_slider(
            "Kernel half-width (°)", [5.0, 7.5, 10.0, 15.0, 20.0], 10.0, "{:g}".format, width=280
        )
    microstructure, key = state.folder.load(sample), (state.stamp, sample)
    options: dict[str, Any] = {"title": sample, "simulated": state.simulated}
    show.figure(
        (*key, half_width), lambda: figures.pole_figures(microstructure, None, half_width, **options), "pole figures"
    )
    show.figure(key, lambda: figures.grain_size_histogram(microstructure, **options), "grain size")
    left, right = st.columns(2)
    with left:
        show.figure(key, lambda: figures.misorientation_histogram(microstructure, **options), "misorientation")
    if schmid := next((name for name in colouring_choices([microstructure]) if name.startswith("schmid_")), None):
        with right:
            show.figure(key, lambda: figures.histogram(microstructure, schmid, **options), "Schmid factor")


def conditions(state: StudyState) -> None:
    left, right = st.columns([2, 1])
    samples, limit = state.cached(comparing.samples_by_condition), comparisons.MOST_SIDE_BY_SIDE
    default = comparing.fine_to_coarse(state, samples, 3)
    names = left.multiselect(f"Conditions (up to {limit})", list(samples), default, max_selections=limit)
    if not names:
        st.info("Choose the conditions to compare.")
        return
    chosen, key = {name: samples[name] for name in names}, (state.stamp, *names)
    labels = colouring_choices([state.folder.load(samples[name][0]) for name in names])
    colouring = right.selectbox("Colour by", list(labels), format_func=labels.__getitem__)

    def draw_maps() -> Figure:
        return comparisons.side_by_side(comparing.first_maps(state, chosen), colouring, state.simulated)

    left, right = st.columns([7, 4])
    with left:
        show.figure((*key, colouring), draw_maps, "conditions")
    with right:
        show.figure(key, lambda: comparing.size_distributions(state, chosen), "size distributions")


def hall_petch(state: StudyState) -> None:
    if not state.measured_columns:
        show.stop_and_refer(
            "A Hall-Petch plot needs a sheet with a measured property, such as the yield strength.", "Study"
        )
    column = choose.target(state.cached(choices.strengths_first), "hall-petch property")
    points = tables.hall_petch_points(state, column)
    left, right = st.columns(2)
    with left:
        show.figure((state.stamp, column), lambda: plots.hall_petch(points, column, state.simulated), "Hall-Petch")
    with right:
        show.table(points.rename(columns={"value": column_heading(column)}), "Hall-Petch points")


state = cache.state()
show.heading("Microstructure", "Look at the grains of one sample, or compare conditions.")
if state.is_empty:
    show.stop_and_refer("There are no maps yet. Add some first.", "Study")
tabs = {"Map": grain_map, "Texture and distributions": texture, "Conditions": conditions} if state.records else {}
tabs |= {"Hall-Petch": hall_petch}
with show.tabs(*tabs, key="microstructure tab") as tab:
    tabs[tab](state)
