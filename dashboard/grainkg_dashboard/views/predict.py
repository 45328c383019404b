"""Predict for a new map or a typed-in alloy."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

import grainkg
from grainkg.overview import Overview
from grainkg_dashboard import choose, held, show, uploads
from grainkg_dashboard.assessment import Assessment, assess
from grainkg_kg.errors import listed
from grainkg_kg.plotting.labels import labelled, number


def from_maps(view: Overview, model: grainkg.Model) -> None:
    left, right = st.columns(2)
    with left:
        files = choose.maps("new maps")
    with right:
        phase = choose.phase()
    with st.expander("Inputs", any(len(own["levels"]) > 1 for own in model.card["inputs"])):
        typed = choose.inputs(model)
        sheet = choose.sheet("Or a sheet with each map's inputs and axes", "sheet of new maps")
    if st.button("Predict", type="primary", disabled=not files):
        st.session_state.pop("assessment", None)
        with (
            show.mistakes(),
            st.spinner("Finding the grains"),
            uploads.received(view.study, files, sheet) as (paths, path),
        ):
            st.session_state["assessment"] = assess(model, paths, typed, path, phase or None)


def from_alloy(view: Overview, model: grainkg.Model) -> None:
    if not model.is_table:
        show.first("This model reads a map's grains. For a typed-in alloy, train one of the kind `table`.", "Models")
    with st.form("alloy", border=False):
        typed = choose.inputs(model)
        pressed = st.form_submit_button("Predict", type="primary")
    if pressed:
        st.session_state.pop("assessment", None)
        with show.mistakes():
            st.session_state["assessment"] = assess(model, [], typed)


def result(found: Assessment) -> None:
    for fault in found.failed:
        st.error(show.message(fault))
    names = found.names
    if len(names) > 1:
        if flagged := [name for row, name in enumerate(names) if isinstance(found.of(row)[0]["outside"], str)]:
            st.warning(show.inert(f"Out of range ({len(flagged)} of {len(names)}): {listed(flagged, 8)}."))
        show.table(found.predictions, "predictions")
    row = st.selectbox("In detail", range(len(names)), format_func=names.__getitem__, width=400) if names[1:] else 0
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader(show.inert(names[row]))
        if given := found.given(row):
            st.caption(show.inert(f"Predicted for {given}"))
        lacking = "No interval" + ": that takes nine independent conditions" * (found.model.card["conditions"] < 9)
        for own in found.of(row):
            interval = f"90% interval: {number(own['low'])} to {number(own['high'])}"
            with st.container(border=True, gap=None):
                st.metric(show.inert(labelled(own["target"])), number(own["value"]))
                st.text(lacking if math.isnan(own["low"]) else interval)
        show.outside(own["outside"])
        if not isinstance(own["outside"], str):
            st.success("It lies within the range of the training data.")
        if own["simulated"]:
            st.caption("The model was trained on simulated data.")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.page_link("views/explain.py", label="Explain this prediction", icon=":material/lightbulb:")
            if len(names) == 1:
                show.save_table(found.predictions, "prediction")
    with right:
        st.subheader("Most similar known samples")
        show.table(found.similar(row))
        by = "inputs" if found.model.is_table else "texture, seen from the load"
        st.caption(f"By {by}. At a distance of 1, a sample is as isolated as the most isolated in training.")


def suggestions(view: Overview) -> None:
    st.caption("Alloys that have not been made yet, from a model of composition and processing alone.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target = st.selectbox("Property", view.measured, format_func=labelled, key="goal", width=260)
        lower = st.selectbox("Aim", ["Raise it", "Lower it"], width=150) == "Lower it"
        count = st.number_input("How many", 1, 30, 10, width=130)
    left, right = st.columns(2)
    with left:
        limits = ranges("Limits on other properties", [name for name in view.measured if name != target])
    with right:
        bounds = ranges("Bounds on elements and treatment", view.adjustable)
    wish: dict[str, Any] = {"lower": lower, "limits": limits, "bounds": bounds, "count": count}
    key = ("suggestions", view.stamp, target, repr(wish))
    if st.button("Suggest", type="primary"):
        st.session_state["wish"] = key
    if st.session_state.get("wish") == key:
        with show.mistakes():
            found = held.small(key, lambda: view.study.suggest(target, **wish))
            show.figure(key, lambda: found.figures()["suggestions"], "suggested alloys")
            show.table(found.alloys.drop(columns=view.sheet.composition.columns, errors="ignore"))  # the name has them
            show.save_table(found.alloys, "suggestions")
            for note in found.notes:
                st.info(show.message(note))


def ranges(label: str, names: list[str]) -> dict[str, tuple[float | None, float | None]]:
    found: dict[str, tuple[float | None, float | None]] = {}
    for name in st.multiselect(label, names, format_func=labelled, placeholder="None"):
        low, high = (
            cell.number_input(f"{show.inert(labelled(name))}, {end}", value=None, format="%g", key=f"{end} {name}")
            for cell, end in zip(st.columns(2), ("at least", "at most"), strict=True)
        )
        found |= {} if low is None and high is None else {name: (low, high)}
    return found


def predictions(view: Overview, ask: Callable[[Overview, grainkg.Model], None]) -> None:
    with st.container(width=560):
        model = choose.model(view)
    show.doubts(model)
    ask(view, model)
    if (found := st.session_state.get("assessment")) and found.model.version == model.version:
        result(found)


view = held.overview()
show.heading("Predict", "Get a value and its interval for something that has not been tested.")
if not (view.models or view.measured):
    show.first("There is nothing to learn from yet. Add a sheet of test results, and train a model.", "Study")
ways = {"New maps": from_maps, "Type an alloy": from_alloy}
order = list(ways)[:: 1 if view.records else -1]
with show.tabs(*order, *["Suggested alloys"] * bool(view.measured), key="predict tab") as tab:
    if tab in ways:
        predictions(view, ways[tab])
    else:
        suggestions(view)
