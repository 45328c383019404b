"""Why a model predicts what it does."""

from collections.abc import Callable, Hashable
from typing import Any

import streamlit as st

import grainkg
from grainkg_dashboard import cache
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, kept, show
from grainkg_kg.plotting import plots, shap_values
from grainkg_kg.plotting.labels import column_heading, direction_name, format_number
from grainkg_kg.plotting.section import has_positions
from grainkg_learning.explanation.grains import REFERENCE, GrainExplanation

Key = tuple[Hashable, ...]

OWN, OF_STUDY = "Your prediction", "The study's samples"
SUMMARIES = {"Ranking": shap_values.ranking, "Beeswarm": shap_values.beeswarm, "Dependence": shap_values.dependence}


def explained(key: Key, explain: Callable[[], list[Any]]) -> list[Any]:
    with st.spinner("Working out the contributions", show_time=True):
        return cache.large(("explanations", *key), explain)


def of_grains(model: grainkg.Model, explanations: list[Any], key: Key) -> None:
    tests = [] if model.card.kind == "per-grain" else model.card.tests
    labels = [
        ", ".join([column_heading(why.target), *(direction_name(format_number(why.given[test])) for test in tests)])
        for why in explanations
    ]
    label = choose.target(labels, "explained prediction")
    explanation = explanations[labels.index(label)]
    title = f"Model {model.version}, {explanation.sample}, {label}"
    st.subheader(show.literal(title))
    show.out_of_range(explanation.outside)
    about = {"version": model.version, "target": explanation.target, **explanation.given}
    (shap_of_each_grain if model.card.kind == "per-grain" else contributions)(explanation, key, title, about)


def contributions(explanation: GrainExplanation, key: Key, title: str, about: dict[str, Any]) -> None:
    with st.container(horizontal=True):
        st.metric("Reference", format_number(explanation.reference), help=f"It is {REFERENCE}.")
        sign = "+" if explanation.value > explanation.reference else ""
        st.metric("The grains add", sign + format_number(explanation.value - explanation.reference, 3))
        st.metric("Prediction", format_number(explanation.value))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if has_positions(explanation.microstructure):
            show.figure(key, lambda: explanation.figures()["map"], "grain attribution", title)
    with right:
        st.subheader("The grains that count most")
        grains = explanation.grains.sort_values("contribution", key=abs, ascending=False)
        show.table(grains[["grain", "diameter_um", "contribution"]][:6])
        show.save_table(grains, f"{title} contributions", about, "Every grain (CSV)")
        if shares := explanation.attention:
            show.figure(key, lambda: plots.attention(shares, explanation.simulated), "attention", title)
    show.figure(key, lambda: explanation.figures()["classes"], "attribution by class", title)


def shap_of_each_grain(explanation: Any, key: Key, title: str, about: dict[str, Any]) -> None:
    tables = explanation.tables()
    left, right = st.columns([3, 2], gap="medium")
    with right:
        show.table(tables["ranking"])
        show.save_table(tables["shap"], f"{title} SHAP values", about, "Every grain (CSV)")
    if has_positions(explanation.microstructure):
        with left:
            group = kept.selectbox("Effect of", list(tables["ranking"]["group"]), key="group of features")
            name = f"shap_{group.lower().replace(' ', '_')}"
            show.figure(key, lambda: explanation.figures()[name], f"effect of {group}", title)


def of_inputs(model: grainkg.Model, explanations: list[Any], key: Key, is_overview: bool) -> None:
    target = choose.target(model.card.targets, "explained")
    explanation, title = (
        explanations[model.card.targets.index(target)],
        f"Model {model.version}, {column_heading(target)}",
    )
    about = {"version": model.version, "target": target}
    with show.tabs(*(SUMMARIES if is_overview else ()), "Waterfall", key="SHAP tab") as tab:
        if tab == "Waterfall":
            names, row = list(explanation.values.index), 0
            if len(names) > 1:
                row = kept.selectbox(
                    "Row", range(len(names)), format_func=names.__getitem__, key="row of SHAP", width=420
                )
            show.out_of_range(explanation.outside[row])
            show.figure((*key, row), lambda: explanation.waterfall(row), "SHAP waterfall", f"{title}, {names[row]}")
            return
        show.figure(key, lambda: SUMMARIES[tab](explanation), f"SHAP {tab.lower()}", title)
        if tab == "Ranking":
            show.table(explanation.ranking, f"{title} ranking", about)
        else:
            show.save_table(explanation.values.reset_index(names="sample"), f"{title} SHAP values", about)


def own_prediction() -> None:
    assessment, row = st.session_state["to explain"]
    model, key = assessment.model, (assessment.key, row)
    st.caption(show.literal(f"Model {model.version} for {assessment.names[row]}. {assessment.describe_inputs(row)}"))
    show.warnings([*assessment.warnings, *model.card.doubts])
    explanations = explained(key, lambda: assessment.explanations(row))
    of_inputs(model, explanations, key, False) if model.is_table else of_grains(model, explanations, key)


def study_samples(state: StudyState) -> None:
    model = choose.model(state, "explain")
    show.doubts(model)
    key: Key = (state.stamp, model.version)
    if model.is_table:
        of_inputs(model, explained(key, model.explain), key, True)
        return
    if not state.records:
        show.stop_and_refer("There is no map to explain. Predict for one first.", "Predict")
    key = (*key, sample := choose.sample(state, "sample to explain"))
    of_grains(model, explained(key, lambda: model.explain(samples=[sample])), key)


show.heading("Explain", "See what a prediction rests on. This describes the model, and does not show causes.")
has_own = "to explain" in st.session_state
if has_own and kept.radio("What to explain", [OWN, OF_STUDY], horizontal=True, key="what to explain") == OWN:
    own_prediction()
else:
    study_samples(cache.state())
