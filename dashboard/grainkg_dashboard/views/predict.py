"""Predict for new maps, a stored sample or a typed-in alloy."""

import math
from collections.abc import Callable, Hashable
from functools import partial

import streamlit as st
from matplotlib.figure import Figure

import grainkg
from grainkg.workflows.per_grain import prediction_maps
from grainkg_dashboard import cache
from grainkg_dashboard.services import uploads
from grainkg_dashboard.services.assessment import TYPED, Assessment, assess
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import alloy_form, choose, kept, show
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.plotting.section import has_positions
from grainkg_learning.data.rows import GrainRows

Question = tuple[tuple[Hashable, ...], Callable[[], Assessment] | None]  # all that was entered, and what answers it


def new_maps(state: StudyState, model: grainkg.Model) -> Question:
    left, right = st.columns(2)
    with left:
        files = choose.maps("new maps")
    with right:
        phase = choose.phase("phase of new maps")
    typed, sheets = {}, []
    if model.card.inputs:
        with st.expander("Alloy, processing and test", True):
            sheets = choose.sheets("A sheet with each map's inputs and axes, or else fill in the form", "inputs", False)
            typed = {} if sheets else alloy_form.inputs(state, model)

    def answer() -> Assessment:
        with uploads.saved_uploads(files, sheets) as (paths, sheet_paths):
            return assess(model, paths, typed, next(iter(sheet_paths), None), phase or None)

    return (*(file.file_id for file in (*files, *sheets)), phase, repr(typed)), answer if files else None


def stored_sample(state: StudyState, model: grainkg.Model) -> Question:
    sample = choose.sample(state, "sample to predict")
    if sample in model.card.samples:
        st.info(
            "The model has learned from this sample, so this is no test of it. Models shows how it does on new ones."
        )
    return (sample, state.stamp), lambda: assess(model, samples=[sample])


def typed_alloy(state: StudyState, model: grainkg.Model) -> Question:
    if not model.is_table:
        advice = "This model reads a map's grains. For a typed-in alloy, choose or train one of the kind `table`."
        show.stop_and_refer(advice, "Models")
    typed = alloy_form.inputs(state, model)
    return (repr(typed),), lambda: assess(model, typed=typed)


def show_assessment(assessment: Assessment) -> None:
    model, names, row = assessment.model, assessment.names, 0
    samples = list(assessment.rows.names)
    title = f"Model {model.version} for {samples[0] if len(samples) == 1 else f'{len(samples)} maps'}"
    st.subheader(show.literal(title))
    show.warnings(assessment.warnings)
    if model.card.simulated:
        st.caption("The model was trained on simulated data.")
    if len(names) > 1 and model.card.kind != "per-grain":
        table = assessment.predictions
        flagged = table["sample"][table["outside"].notna()].unique().tolist()
        shown = ["sample", *(spec.name for spec in model.card.inputs if spec.is_test), "target", "value", "low", "high"]
        show.table(table.filter(shown).assign(in_range=table["outside"].isna().map({True: "yes", False: "no"})))
        show.whole_list("Out of range", flagged)
    show.save_table(assessment.predictions, title, {"version": model.version, "model": model.card.name})
    if len(names) > 1:
        row = kept.selectbox(
            "In detail", range(len(names)), format_func=names.__getitem__, key=assessment.key, width=480
        )
    if given := assessment.describe_inputs(row):
        st.caption(show.literal(f"Predicted for {given}"))
    (of_each_grain if model.card.kind == "per-grain" else of_sample)(assessment, row)


def verdict(assessment: Assessment, row: int, outside: object) -> None:
    show.out_of_range(outside)
    sample = assessment.sample(row)
    if sample != TYPED and any(sample in warning for warning in assessment.warnings):
        st.warning("**Read the notice about this map, above, before you trust this prediction.**")
    elif not isinstance(outside, str):
        (st.info if assessment.warnings else st.success)("It lies within the range of the training data.")
    if st.button("Explain this prediction", icon=":material/lightbulb:"):
        st.session_state.update({"to explain": (assessment, row), "what to explain": "Your prediction"})
        st.switch_page("views/explain.py")


def of_sample(assessment: Assessment, row: int) -> None:
    no_interval = "No interval" + (
        ": that takes nine independent conditions" if assessment.model.card.conditions < 9 else ""
    )
    with st.container(horizontal=True):
        for prediction in assessment.predictions_of(row):
            interval = f"90% interval: {format_number(prediction['low'])} to {format_number(prediction['high'])}"
            with st.container(border=True, gap=None, width=330):
                st.metric(show.literal(column_heading(prediction["target"])), format_number(prediction["value"]))
                st.text(no_interval if math.isnan(prediction["low"]) else interval)
    reasons = [reason for each in assessment.predictions_of(row) if isinstance(reason := each["outside"], str)]
    verdict(assessment, row, "; ".join(dict.fromkeys(reasons)) or None)
    st.subheader("Most similar known samples")
    by = "inputs" if assessment.model.is_table else "texture, seen from the load"
    st.caption(f"By {by}. At a distance of 1, a sample is as isolated as the most isolated in training.")
    show.table(assessment.similar(row))


def of_each_grain(assessment: Assessment, row: int) -> None:
    model, table, given = assessment.model, assessment.predictions, assessment.rows.records()[row]
    table = table[(table["sample"] == given["sample"]) & (table["direction"] == given["direction"])]
    verdict(assessment, row, table["outside"].iloc[0])

    def draw(target: str) -> Figure:
        return next(iter(prediction_maps(model._fitted, assessment.rows, table[table["target"] == target]).values()))

    assert isinstance(assessment.rows, GrainRows)
    for target in model.card.targets if has_positions(assessment.rows.microstructures[given["sample"]]) else ():
        of_sample = f"model {model.version} {given['sample']}"
        show.figure((assessment.key, row), partial(draw, target), f"predicted {target}", of_sample)
    show.table(table[["grain", "target", "value", "low", "high"]])


state = cache.state()
show.heading("Predict", "Get a value and its interval for something that has not been tested.")
model = choose.model(state, "predict")
show.doubts(model)
forms = {"New maps": new_maps} | ({"A sample of the study": stored_sample} if state.records else {})
forms = {"Type an alloy": typed_alloy} | forms if model.is_table else forms | {"Type an alloy": typed_alloy}
with show.tabs(*forms, key="predict tab") as tab:
    entered, answer = forms[tab](state, model)
    question = (tab, model.version, model.card.trained_at, repr(entered))
    if st.button("Predict", type="primary", disabled=not answer) and answer:
        kept.keep_answer("predict", question, None)
        with show.user_errors(), show.working("Predicting"):
            kept.keep_answer("predict", question, answer())
    if assessment := kept.answer_to("predict", question):
        show_assessment(assessment)
