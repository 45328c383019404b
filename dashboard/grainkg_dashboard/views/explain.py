"""Why a model predicts what it does."""

from collections.abc import Hashable

import streamlit as st

import grainkg
from grainkg_dashboard import cache
from grainkg_dashboard.services.assessment import Assessment
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, show
from grainkg_kg.plotting import plots, shap_values
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.plotting.section import has_positions
from grainkg_learning.explanation.grains import REFERENCE, GrainExplanation


def sample_label(choice: tuple[str, bool]) -> str:
    name, is_new = choice
    return f"{name} (new map)" if is_new else name


def by_grain(state: StudyState, model: grainkg.Model, assessment: Assessment | None) -> None:
    new_maps = list(assessment.rows.names) if assessment else []
    samples = [(name, True) for name in new_maps] + [(name, False) for name in state.records]
    if not samples:
        show.stop_and_refer("There is no map to explain. Predict for one first.", "Predict")
    sample, is_new = toolbar.selectbox("Sample", samples, format_func=sample_label, width=280)
    key: tuple[Hashable, ...] = (state.stamp, model.version, sample)
    if assessment and is_new:
        key = (*key, assessment.key)
        explanations = cache.large(key, lambda: [why for why in assessment.explanations() if why.sample == sample])
    else:
        explanations = cache.large(key, lambda: model.explain(samples=[sample]))

    def label(index: int) -> str:
        explanation = explanations[index]
        return ", ".join(
            [column_heading(explanation.target), *(str(explanation.given[test]) for test in model.card.tests)]
        )

    index = toolbar.selectbox("Prediction", range(len(explanations)), format_func=label, width=280)
    show_contributions(explanations[index], (*key, index))


def show_contributions(explanation: GrainExplanation, key: tuple[Hashable, ...]) -> None:
    show.out_of_range(explanation.outside)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if has_positions(explanation.microstructure):
            show.figure(key, lambda: explanation.figures()["map"], "grain attribution")
        show.figure(key, lambda: explanation.figures()["classes"], "attribution by class")
    with right:
        with st.container(horizontal=True):
            st.metric("Reference", format_number(explanation.reference), help=f"It is {REFERENCE}.")
            sign = "+" if explanation.value > explanation.reference else ""
            st.metric("The grains add", sign + format_number(explanation.value - explanation.reference, 3))
            st.metric("Prediction", format_number(explanation.value))
        st.subheader("The grains that count most")
        grains = explanation.grains.sort_values("contribution", key=abs, ascending=False)
        show.table(grains[["grain", "diameter_um", "contribution"]][:6])
        show.save_table(grains, "contributions")
        if shares := explanation.attention:
            show.figure(key, lambda: plots.attention(shares, explanation.simulated), "attention")
        else:
            st.caption("Only a graph network with several relations, such as hggat-sym, has attention by relation.")


def by_input(state: StudyState, model: grainkg.Model, assessment: Assessment | None) -> None:
    targets = model.card.targets
    with toolbar:
        index = targets.index(choose.target(targets, "explained"))
    summaries = {
        "Ranking": shap_values.ranking,
        "Beeswarm": shap_values.beeswarm,
        "Dependence": shap_values.dependence,
    }
    tabs = ["Waterfall", *summaries] if assessment else [*summaries, "Waterfall"]
    with show.tabs(*tabs, key="SHAP tab") as tab:
        key: tuple[Hashable, ...]
        if tab == "Waterfall" and assessment and st.toggle("Your last prediction", True):
            key = ("SHAP", assessment.key)
            explanation = cache.small(key, assessment.explanations)[index]
        else:
            key = ("SHAP", state.stamp, model.version)
            explanation = cache.small(key, model.explain)[index]
        if tab == "Waterfall":
            names = list(explanation.values.index)
            row = st.selectbox("Row", range(len(names)), format_func=names.__getitem__, width=320)
            show.out_of_range(explanation.outside[row])
            show.figure((*key, index, row), lambda: explanation.waterfall(row), "SHAP waterfall")
            return
        show.figure((*key, index), lambda: summaries[tab](explanation), f"SHAP {tab.lower()}")
        if tab == "Ranking":
            show.table(explanation.ranking, "ranking")
        else:
            show.save_table(explanation.values.reset_index(names="sample"), "SHAP values")


state = cache.state()
show.heading("Explain", "See what a prediction rests on. This describes the model, and does not show causes.")
toolbar = st.container(horizontal=True)
with toolbar.container(width=420) if state.models else st.container():
    model = choose.model(state, of_samples=True)
show.doubts(model)
last = st.session_state.get("assessment")
explain = by_input if model.is_table else by_grain
explain(state, model, last if last and last.model.version == model.version else None)
