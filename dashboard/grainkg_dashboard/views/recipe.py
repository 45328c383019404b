"""Set how maps become grains and how they were cut, try that on one map, and redo the study."""

from typing import Any

import pandas as pd
import streamlit as st

import grainkg
from grainkg_dashboard import cache
from grainkg_dashboard.services.samples import CHIEF
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, job_panel, kept, outcomes, show
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.grains.reconstruct import cut_to_region
from grainkg_kg.plotting.colourings import coloured_map
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.plotting.section import has_positions

GROUPS = {
    "Grains": {
        "threshold_deg": "Threshold (°)",
        "min_points": "Fewest points",
        "recrystallised_spread_deg": "Recrystallised under (°)",
        "load": "Load, for Schmid factors",
        "edge_grains": "Grains at the edge",
        "merge_twins": "Count twins with their parent",
    },
    "Cleaning": {
        "max_mad_deg": "Largest MAD (°)",
        "min_confidence": "Least confidence index",
        "min_contrast": "Least band contrast",
        "fill_steps": "Fill gaps (steps)",
        "denoise_rounds": "Denoising rounds",
        "remove_spikes": "Remove wild spikes",
    },
}
PLANES = {
    "auto": "As the microscope's software shows it",
    "RD TD": "Rolling plane, RD to the right, TD down",
    "RD -TD": "Rolling plane, RD to the right, TD up",
    "TD -RD": "Rolling plane, RD up",
    "RD -ND": "Longitudinal section, RD to the right, ND up",
    "TD -ND": "Cross-section, TD to the right, ND up",
}
EULER_AXES = {
    "auto": "As the file or its vendor says",
    "x y": "x y: as the map",
    "-x y": "-x y: Oxford",
    "-y -x": "-y -x: EDAX",
}


def field_key(name: str, stored: Any) -> str:
    """Return a new key whenever the stored value changes, so that the field then starts from that."""
    seen, turn = st.session_state.get(f"stored {name}", (stored, 0))
    st.session_state[f"stored {name}"] = stored, (turn := turn + (seen != stored))
    return f"{name} {turn}"


def frame_fields(state: StudyState) -> dict[str, str]:
    values, now = {}, state.settings.frame
    fields = {"map_axes": ("Section plane", PLANES), "euler_axes": ("Axes of the Euler angles", EULER_AXES)}
    for cell, (name, (label, words)) in zip(st.columns(2), fields.items(), strict=True):
        options = list(dict.fromkeys([*words, stored := getattr(now, name)]))
        with cell:
            values[name] = kept.selectbox(
                label,
                options,
                options.index(stored),
                lambda axes, words=words: words.get(axes, axes),
                key=field_key(name, stored),
                accept_new_options=True,
                help=f"{grainkg.Frame.model_fields[name].description}. You can type others.",
            )
    return values


def recipe_field(name: str, label: str, stored: Any) -> Any:
    options = {"key": field_key(name, stored), "help": grainkg.Recipe.model_fields[name].description}
    if isinstance(stored, bool):
        return kept.checkbox(label, stored, **options)
    if name == "edge_grains":
        return kept.selectbox(label, ["keep", "exclude"], int(stored == "exclude"), width=180, **options)
    if isinstance(stored, str):
        return kept.text_input(label, stored, width=190, **options)
    return kept.number_input(
        label, value=stored, format="%g" if isinstance(stored, float) else None, width=180, **options
    )


def preview(state: StudyState, recipe: grainkg.Recipe, frame: grainkg.Frame) -> None:
    sample = choose.sample(state, "sample to preview")
    stored, its_frame = cache.microstructure(state, sample), state.sheet.frames([sample], frame)[sample]
    if its_frame != frame:
        st.info("The sheet gives this map its own axes, which overrule the study's.")

    def redo() -> tuple[grainkg.Microstructure, dict[str, Any]]:
        measured = cut_to_region(state.folder.load_as_measured(sample), state.settings.region_of(sample))
        return (grains := grainkg.reconstruct(measured, recipe, its_frame)), grainkg.summarise(grains)

    key = (*state.key_of(sample), recipe.model_dump_json(), repr(its_frame))
    versions: dict[str, tuple[grainkg.Microstructure, dict[str, Any], tuple[Any, ...]]] = {
        "As stored": (stored, state.records[sample].summary, state.key_of(sample))
    }
    if (stored.recipe, stored.origin and stored.origin.asked) != (recipe, its_frame):
        with st.spinner("Finding the grains"):
            versions["With these settings"] = (*cache.large(key, redo), key)
    numbers = {title: [summary.get(name) for name in CHIEF] for title, (_, summary, _) in versions.items()}
    table = pd.DataFrame({"Measure": map(column_heading, CHIEF), **numbers}, dtype=object).dropna(subset="As stored")
    for cell, (title, (grains, _, of_figure)) in zip(st.columns(2), versions.items(), strict=False):
        with cell:
            draw(grains, f"{sample}, {title.lower()}", of_figure, state.simulated)
    show.text_table(table.map(lambda value: format_number(value, 3)))


def draw(grains: grainkg.Microstructure, title: str, key: tuple[Any, ...], simulated: bool) -> None:
    if has_positions(grains):
        show.figure(key, lambda: coloured_map(grains, "ipf_ND", None, title, simulated), "map", title)
    show.figure(key, lambda: grainkg.figures.pole_figures(grains, title=title, simulated=simulated), "poles", title)


show.heading("Recipe", "Say how your maps were cut, and how they become grains. Try it on one map, then redo them all.")
with st.container():
    if job := job_panel.follow("redo"):
        outcomes.ingested(job)
state = cache.state()
axes, typed = frame_fields(state), dict[str, Any]()
for group, labels in GROUPS.items():
    with st.expander(group, group == "Grains"), st.container(horizontal=True, vertical_alignment="bottom"):
        typed |= {
            name: recipe_field(name, label, getattr(state.settings.recipe, name)) for name, label in labels.items()
        }
try:
    recipe, frame = state.settings.recipe.with_changes(**typed), grainkg.Frame(**axes)
except GrainKGError as error:
    name, _, cause = str(error).partition(": ")
    labels = GROUPS["Grains"] | GROUPS["Cleaning"]
    st.error(show.message(f"{labels[name]}: {cause}" if name in labels else error))
    st.stop()
is_changed = (recipe, frame) != (state.settings.recipe, state.settings.frame)
with st.container(horizontal=True, vertical_alignment="center"):
    label = (
        f"Use these settings, and redo {counted(len(state.records), 'map')}" if state.records else "Use these settings"
    )
    request = {"recipe": recipe.model_dump(mode="json"), "frame": frame.model_dump()}
    if st.button(label, type="primary", disabled=not is_changed) and job_panel.start(
        "redo", "Changing the recipe", request
    ):
        st.rerun()
    if is_changed:
        st.caption(
            "Not in use yet. The raw points are kept, so you can go back. Models and simulations must be redone."
        )
if not state.records:
    show.stop_and_refer("Add a map first, to see what these settings do.", "Study")
with show.user_errors():
    preview(state, recipe, frame)
