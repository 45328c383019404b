"""Predict for a new map or a typed-in alloy."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

import grainkg
from grainkg_dashboard import cache
from grainkg_dashboard.services import choices, uploads
from grainkg_dashboard.services.assessment import Assessment, assess
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, show
from grainkg_kg.errors import listed
from grainkg_kg.plotting.labels import column_heading, format_number


def from_maps(state: StudyState, model: grainkg.Model) -> None:
    left, right = st.columns(2)
    with left:
        files = choose.maps("new maps")
    with right:
        phase = choose.phase()
    with st.expander("Inputs", any(len(column.levels) > 1 for column in model.card.inputs)):
        typed = choose.inputs(model)
        sheet = choose.sheet("Or a sheet with each map's inputs and axes", "sheet of new maps")
    if st.button("Predict", type="primary", disabled=not files):
        st.session_state.pop("assessment", None)
        with (
            show.user_errors(),
            st.spinner("Finding the grains"),
            uploads.saved_uploads(state.study, files, sheet) as (paths, sheet_path),
        ):
            st.session_state["assessment"] = assess(model, paths, typed, sheet_path, phase or None)


def from_alloy(state: StudyState, model: grainkg.Model) -> None:
    if not model.is_table:
        show.stop_and_refer(
            "This model reads a map's grains. For a typed-in alloy, train one of the kind `table`.", "Models"
        )
    with st.form("alloy", border=False):
        typed = choose.inputs(model)
        pressed = st.form_submit_button("Predict", type="primary")
    if pressed:
        st.session_state.pop("assessment", None)
        with show.user_errors():
            st.session_state["assessment"] = assess(model, [], typed)


def show_assessment(assessment: Assessment) -> None:
    for fault in assessment.failed:
        st.error(show.message(fault))
    names, row = assessment.names, 0
    if len(names) > 1:
        reasons = [assessment.predictions_of(row)[0]["outside"] for row in range(len(names))]
        if flagged := [name for name, reason in zip(names, reasons, strict=True) if isinstance(reason, str)]:
            st.warning(show.literal(f"Out of range ({len(flagged)} of {len(names)}): {listed(flagged, 8)}."))
        show.table(assessment.predictions, "predictions")
        row = st.selectbox("In detail", range(len(names)), format_func=names.__getitem__, width=400)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader(show.literal(names[row]))
        if given := assessment.describe_inputs(row):
            st.caption(show.literal(f"Predicted for {given}"))
        no_interval = "No interval"
        if assessment.model.card.conditions < 9:
            no_interval += ": that takes nine independent conditions"
        for prediction in assessment.predictions_of(row):
            interval = f"90% interval: {format_number(prediction['low'])} to {format_number(prediction['high'])}"
            with st.container(border=True, gap=None):
                st.metric(show.literal(column_heading(prediction["target"])), format_number(prediction["value"]))
                st.text(no_interval if math.isnan(prediction["low"]) else interval)
        show.out_of_range(prediction["outside"])
        if not isinstance(prediction["outside"], str):
            st.success("It lies within the range of the training data.")
        if prediction["simulated"]:
            st.caption("The model was trained on simulated data.")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.page_link("views/explain.py", label="Explain this prediction", icon=":material/lightbulb:")
            if len(names) == 1:
                show.save_table(assessment.predictions, "prediction")
    with right:
        st.subheader("Most similar known samples")
        show.table(assessment.similar(row))
        by = "inputs" if assessment.model.is_table else "texture, seen from the load"
        st.caption(f"By {by}. At a distance of 1, a sample is as isolated as the most isolated in training.")


def suggestions(state: StudyState) -> None:
    st.caption("Alloys that have not been made yet, from a model of composition and processing alone.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target = st.selectbox("Property", state.measured_columns, format_func=column_heading, key="goal", width=260)
        lower = st.selectbox("Aim", ["Raise it", "Lower it"], width=150) == "Lower it"
        count = st.number_input("How many", 1, 30, 10, width=130)
    left, right = st.columns(2)
    with left:
        limits = range_fields("Limits on other properties", [name for name in state.measured_columns if name != target])
    with right:
        bounds = range_fields("Bounds on elements and treatment", state.cached(choices.adjustable_inputs))
    request: dict[str, Any] = {"lower": lower, "limits": limits, "bounds": bounds, "count": count}
    key = ("suggestions", state.stamp, target, repr(request))
    if st.button("Suggest", type="primary"):
        st.session_state["request"] = key
    if st.session_state.get("request") == key:
        with show.user_errors():
            suggested = cache.small(key, lambda: state.study.suggest(target, **request))
            show.figure(key, lambda: suggested.figures()["suggestions"], "suggested alloys")
            # An alloy's name already gives its composition.
            show.table(suggested.alloys.drop(columns=state.sheet.composition.columns, errors="ignore"))
            show.save_table(suggested.alloys, "suggestions")
            for note in suggested.notes:
                st.info(show.message(note))


def range_fields(label: str, names: list[str]) -> dict[str, tuple[float | None, float | None]]:
    chosen: dict[str, tuple[float | None, float | None]] = {}
    for name in st.multiselect(label, names, format_func=column_heading, placeholder="None"):
        low, high = (
            cell.number_input(
                f"{show.literal(column_heading(name))}, {end}", value=None, format="%g", key=f"{end} {name}"
            )
            for cell, end in zip(st.columns(2), ("at least", "at most"), strict=True)
        )
        if low is not None or high is not None:
            chosen[name] = (low, high)
    return chosen


def predictions(state: StudyState, form: Callable[[StudyState, grainkg.Model], None]) -> None:
    with st.container(width=560):
        model = choose.model(state, of_samples=True)
    show.doubts(model)
    form(state, model)
    if (assessment := st.session_state.get("assessment")) and assessment.model.version == model.version:
        show_assessment(assessment)


state = cache.state()
show.heading("Predict", "Get a value and its interval for something that has not been tested.")
if not (state.models or state.measured_columns):
    show.stop_and_refer("There is nothing to learn from yet. Add a sheet of test results, and train a model.", "Study")
forms = {"New maps": from_maps, "Type an alloy": from_alloy}
tabs = list(forms) if state.records else list(reversed(forms))
if state.measured_columns:
    tabs.append("Suggested alloys")
with show.tabs(*tabs, key="predict tab") as tab:
    if tab in forms:
        predictions(state, forms[tab])
    else:
        suggestions(state)
