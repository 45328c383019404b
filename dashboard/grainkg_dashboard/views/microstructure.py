"""One sample's map, texture and distributions, and conditions side by side."""

from typing import Any

import streamlit as st

from grainkg import figures
from grainkg.overview import Overview, neighbours
from grainkg_dashboard import choose, held, show
from grainkg_dashboard.charts.clickable import MOST_BOUNDARIES, clickable_map, map_picture
from grainkg_kg.plotting import comparisons, plots
from grainkg_kg.plotting.colourings import coloured_map, colourings
from grainkg_kg.plotting.labels import labelled, number


def pick_sample(view: Overview) -> str:
    return st.selectbox("Sample", list(view.records), key="sample", width=280, persist_state="session")


def grain_map(view: Overview) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        m = held.microstructure(view, sample := pick_sample(view))
        ways, mark = colourings([m]), view.records[sample].fingerprint
        by = st.selectbox("Colour by", list(ways), format_func=ways.__getitem__, key="colouring", width=340)
        layers = m.grain_map.map.grid.shape[0] if m.grain_map and m.grain_map.map.grid else 1
        layer = st.number_input("Slice", 0, layers - 1, layers // 2, width=140) if layers > 1 else None
        dense = len(m.boundaries) > MOST_BOUNDARIES
        about = f"It is drawn for up to {MOST_BOUNDARIES:,} boundaries."
        with_graph = st.toggle("Grain graph", len(m.grains) <= 500, disabled=dense, help=about)
    drawing, numbers, key = (m, by, layer, sample, view.simulated), m.grain_columns["grain"], f"grain {mark}"
    picture = held.small(("map", mark, *drawing[1:]), lambda: map_picture(coloured_map(*drawing), m, layer))

    def clicked() -> None:
        for point in st.session_state["map"]["selection"]["points"]:
            if point["curve_number"] == 0:
                st.session_state[key] = int(numbers[picture.spot_rows[point["point_index"]]])

    left, right = st.columns([3, 2])
    with right:
        limits = int(numbers[0]), int(numbers[-1])
        grain = st.number_input("Grain", *limits, None, key=key, placeholder="Click a grain, or type its number")
        if grain is None:
            st.caption("The whole sample")
            st.table(view.described(sample).map(show.inert), border="horizontal", hide_header=True)
            for warning in view.warnings[sample]:
                st.warning(show.message(warning))
        elif (own := m.grains[numbers == grain]).empty:
            st.info(f"There is no grain {grain}.")
        else:
            row = own.iloc[0]
            with st.container(horizontal=True):
                st.metric("Diameter", f"{number(row['diameter_um'])} µm")
                st.metric("Neighbours", int(row["neighbours"]))
            angles = ", ".join(f"{row[f'{name}_deg']:.0f}°" for name in ("phi1", "Phi", "phi2"))
            st.caption(show.inert(f"{row['phase']}, with the Bunge angles {angles}"))
            show.table(neighbours(m, grain), f"neighbours of {grain}")
            st.caption("Share is of this grain’s perimeter. m′ is how well slip lines up across the boundary.")
    with left:
        st.plotly_chart(
            clickable_map(picture, m, with_graph, grain),
            height=600,
            key="map",
            on_select=clicked,
            selection_mode="points",
            config={"displaylogo": False, "modeBarButtons": [["zoomIn2d", "zoomOut2d", "resetScale2d"]]},
        )
        show.save_figure(lambda: coloured_map(*drawing), f"{sample} {by}")


def texture(view: Overview) -> None:
    with st.container(horizontal=True, gap="medium"):
        sample = pick_sample(view)
        width = st.select_slider("Kernel half-width (°)", [5.0, 7.5, 10.0, 15.0, 20.0], 10.0, "{:g}".format, width=280)
    m, key = view.grains(sample), (view.stamp, sample)
    about: dict[str, Any] = {"title": sample, "simulated": view.simulated}
    show.figure((*key, width), lambda: figures.pole_figures(m, None, width, **about), "pole figures")
    show.figure(key, lambda: figures.grain_size_histogram(m, **about), "grain size")
    left, right = st.columns(2)
    with left:
        show.figure(key, lambda: figures.misorientation_histogram(m, **about), "misorientation")
    if schmid := next((name for name in colourings([m]) if name.startswith("schmid_")), None):
        with right:
            show.figure(key, lambda: figures.histogram(m, schmid, **about), "Schmid factor")


def conditions(view: Overview) -> None:
    left, right = st.columns([2, 1])
    most, usual = comparisons.MOST_SIDE_BY_SIDE, view.spread_of_conditions(3)
    chosen = left.multiselect(f"Conditions (up to {most})", list(view.conditions), usual, max_selections=most)
    if not chosen:
        st.info("Choose the conditions to compare.")
        return
    ways, key = colourings([view.grains(view.conditions[name][0]) for name in chosen]), (view.stamp, *chosen)
    by = right.selectbox("Colour by", list(ways), format_func=ways.__getitem__)
    left, right = st.columns([7, 4])
    with left:
        show.figure(
            (*key, by), lambda: comparisons.side_by_side(view.first_maps(chosen), by, view.simulated), "conditions"
        )
    with right:
        show.figure(
            key, lambda: comparisons.size_distributions(view.grains_of(chosen), view.simulated), "size distributions"
        )


def hall_petch(view: Overview) -> None:
    if not view.measured:
        show.first("A Hall-Petch plot needs a sheet with a measured property, such as the yield strength.", "Study")
    column = choose.target(view.strengths_first, "hall-petch property")
    points, (left, right) = view.hall_petch(column), st.columns(2)
    with left:
        show.figure((view.stamp, column), lambda: plots.hall_petch(points, column, view.simulated), "Hall-Petch")
    with right:
        show.table(points.rename(columns={"value": labelled(column)}), "Hall-Petch points")


view = held.overview()
show.heading("Microstructure", "Look at the grains of one sample, or compare conditions.")
if not (view.records or view.sheet.roles):
    show.first("There are no maps yet. Add some first.", "Study")
views = {"Map": grain_map, "Texture and distributions": texture, "Conditions": conditions} if view.records else {}
views |= {"Hall-Petch": hall_petch}
with show.tabs(*views, key="microstructure tab") as tab:
    views[tab](view)
