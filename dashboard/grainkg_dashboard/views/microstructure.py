"""One sample: its map, its measures and figures, its crop, and the samples most like it."""

from typing import Any

import streamlit as st
from matplotlib.figure import Figure

from grainkg.report import tables
from grainkg_dashboard import cache
from grainkg_dashboard.charts import plain
from grainkg_dashboard.charts.clickable import MAX_BOUNDARIES, clickable_map, map_picture
from grainkg_dashboard.services import choices, listening, samples
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, kept, show
from grainkg_kg.ebsd.regions import parse_outline
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.subsets import subset
from grainkg_kg.grains.summary import summarise
from grainkg_kg.plotting.colourings import coloured_map, colouring_choices
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.plotting.section import has_positions
from grainkg_kg.plotting.standard import standard_plots


def sample_details(state: StudyState, sample: str) -> None:
    descriptors = state.cached(tables.sample_table).set_index("sample").loc[sample].dropna()
    st.caption("The whole sample")
    rows = descriptors.rename(column_heading).map(lambda value: format_number(value, 3)).reset_index()
    show.text_table(rows, with_header=False)


def grain_details(microstructure: Microstructure, grain: int) -> None:
    matches = microstructure.grains[microstructure.grain_columns["grain"] == grain]
    if matches.empty:
        st.info(f"There is no grain {grain}.")
        return
    row = matches.iloc[0]
    st.metric("Diameter", f"{format_number(row['diameter_um'])} µm")
    st.metric("Neighbours", int(row["neighbours"]))
    angles = ", ".join(f"{row[f'{name}_deg']:.0f}°" for name in ("phi1", "Phi", "phi2"))
    st.caption(show.literal(f"{row['phase']}, with the Bunge angles {angles}"))


def grain_map(state: StudyState, sample: str) -> None:
    microstructure = cache.microstructure(state, sample)
    if not has_positions(microstructure):
        st.info(
            "This sample's grains have no positions, so it has no map. Its measures and figures are in the next tabs."
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = colouring_choices([microstructure])
        colouring = kept.selectbox("Colour by", list(labels), format_func=labels.get, key="colouring", width=360)
        grid = microstructure.grain_map.map.grid if microstructure.grain_map else None
        layers = grid.shape[0] if grid else 1
        layer = (
            kept.number_input("Slice", 0, layers - 1, layers // 2, key=f"slice {sample}", width=140)
            if layers > 1
            else None
        )
        dense = len(microstructure.boundaries) > MAX_BOUNDARIES
        hint = f"It is drawn for up to {MAX_BOUNDARIES:,} boundaries."
        with_graph = kept.toggle("Grain graph", key="grain graph", disabled=dense, help=hint)

    def draw() -> Figure:
        return coloured_map(microstructure, colouring, layer, sample, state.simulated)

    numbers, key = microstructure.grain_columns["grain"], f"grain {state.records[sample].fingerprint}"
    with st.spinner("Drawing"):
        picture_key = ("map", *state.key_of(sample), colouring, layer)
        picture = cache.small(picture_key, lambda: map_picture(draw(), microstructure, layer))

    def select_grain() -> None:
        for point in st.session_state["map"]["selection"]["points"]:
            if point["curve_number"] == 0:
                st.session_state[key] = int(numbers[picture.spot_rows[point["point_index"]]])

    left, right = st.columns([5, 2])
    with right:
        limits = int(numbers[0]), int(numbers[-1])
        grain = kept.number_input("Grain", *limits, None, key=key, placeholder="Click one, or type")
        if grain is None:
            sample_details(state, sample)
        else:
            grain_details(microstructure, grain)
    with left:
        st.plotly_chart(
            clickable_map(picture, microstructure, with_graph, grain),
            height=min(round(720 * picture.size[1] / picture.size[0]) + 40, 700),
            key="map",
            on_select=select_grain,
            selection_mode="points",
            config={"displaylogo": False, "modeBarButtons": [["zoomIn2d", "zoomOut2d", "resetScale2d"]]},
        )
        show.save_figure(draw, f"{sample} {labels[colouring]}")
    if grain is not None and grain in numbers:
        st.subheader(f"The neighbours of grain {grain}")
        st.caption("Share is of this grain’s perimeter. m′ is how well slip lines up across the boundary.")
        about = {"sample": sample, "neighbour_of": grain}
        show.table(samples.neighbour_table(microstructure, grain), f"{sample} neighbours of {grain}", about)


def chosen_grains(state: StudyState, sample: str) -> tuple[Microstructure, str, str | None]:
    """Ask for a subset, and return its grains, their title and the subset."""
    options = {"placeholder": "All grains", "accept_new_options": True, "key": "subset of sample", "width": 360}
    which = kept.selectbox("Grains", state.cached(choices.subsets), None, **options)
    whole = cache.microstructure(state, sample)
    return (subset(whole, which), f"{sample}, {which}", which) if which else (whole, sample, None)


def measures(state: StudyState, sample: str) -> None:
    grains, title, which = chosen_grains(state, sample)
    about = {"sample": sample} | ({"subset": which} if which else {})
    with st.container(horizontal=True):
        for name in ("grains", "boundaries", "parents"):
            show.save_table(getattr(grains, name), f"{title} {name}", about, f"Table of {name} (CSV)")
    summary = state.records[sample].summary
    if which:
        summary = cache.small(("summary", *state.key_of(sample), which), lambda: summarise(grains))
    columns = st.columns(2, gap="medium")
    for place, (group, table) in enumerate(samples.descriptor_tables(summary).items()):
        with columns[place in (1, 3)]:
            st.subheader(group)
            show.text_table(table if table["95% interval"].any() else table.drop(columns="95% interval"))


def figures(state: StudyState, sample: str) -> None:
    with st.container(horizontal=True):
        place = st.container(width=360)
        grains, title, which = chosen_grains(state, sample)
    plots = {name: plot for name, plot in standard_plots(grains).items() if not name.endswith("_map")}
    labels = {name: column_heading(name) for name in plots}
    with place:
        name = kept.selectbox("Figure", list(plots), format_func=labels.get, key="sample figure")
    key = (*state.key_of(sample), which)
    show.figure(key, lambda: plots[name](grains, title=title, simulated=state.simulated), labels[name], title)


def crop(state: StudyState, sample: str) -> None:
    microstructure, region = cache.microstructure(state, sample), state.settings.region_of(sample)
    if not microstructure.grain_map:
        st.info("This sample came as a table of grains, so it has no points to crop.")
        return
    key = f"outline of {sample}"
    if done := st.session_state.pop("cropped", None):
        st.info(show.literal(done))

    def take_outline() -> None:
        st.session_state[key] = plain.outline_of(st.session_state["outline map"]["selection"]) or ""

    def apply(**how: Any) -> None:
        with show.user_errors(), show.working("Finding the grains again"), listening.listen():
            count = len(state.study.crop(sample, **how).grains)
            st.session_state["cropped"] = f"{sample} now has {count:,} grains. It had {len(microstructure.grains):,}."
            st.rerun()

    left, right = st.columns([5, 2])
    with right:
        hint = "Two opposite corners, as in 0,0 50,40, or three or more of a polygon."
        typed, corners = kept.text_input("Outline (x,y in µm)", key=key, help=hint), None
        with show.user_errors():
            corners = parse_outline(typed) if typed else None
        st.caption("Drag a box on the map, or take the lasso from its toolbar. The raw points are always kept.")
        if st.button("Keep only this part", disabled=not corners, width="stretch"):
            apply(outline=typed)
        if st.button("Mask this part", disabled=not corners, width="stretch"):
            apply(masks=[typed])
        if st.button("Go back to the whole map", disabled=not region.steps, width="stretch"):
            apply(undo=True)
    with left:
        picture = cache.small(("plain", *state.key_of(sample)), lambda: plain.picture(microstructure, 900))
        st.plotly_chart(
            plain.outline_chart(picture, corners, state.simulated),
            height=560,
            key="outline map",
            on_select=take_outline,
            selection_mode=("box", "lasso"),
            config={"displaylogo": False, "displayModeBar": True, "modeBarButtons": [["select2d", "lasso2d"]]},
        )


def similar(state: StudyState, sample: str) -> None:
    st.caption(show.literal(f"The samples most like {sample}, by texture, grain size and boundaries."))
    with show.user_errors():
        found = cache.small(("similar", state.stamp, sample), lambda: samples.in_words(state.study.similar(sample)))
        show.table(found.drop(columns=["processing", "measurements"]))
        show.save_table(found, f"most like {sample}", {"like": sample})
        tested = found[["condition", "processing", "measurements"]].dropna().drop_duplicates("condition")
        if len(tested):
            st.subheader("Their processing and tests")
            show.text_table(tested.rename(columns=str.capitalize))


state = cache.state()
show.heading("Microstructure", "Look at the grains of one sample, measure them, and crop its map.")
if not state.records:
    show.stop_and_refer("There are no maps yet. Add some first.", "Study")
sample = choose.sample(state, bind="query-params")
show.warnings(state.cached(samples.warnings_by_sample)[sample])
tabs = {"Map": grain_map, "Measures": measures, "Texture and distributions": figures, "Crop": crop, "Similar": similar}
with show.tabs(*tabs, key="microstructure tab") as tab:
    tabs[tab](state, sample)
