"""Why a model predicts what it does."""

from typing import Any

import streamlit as st

import grainkg
from grainkg.overview import Overview
from grainkg_dashboard import choose, held, show
from grainkg_dashboard.assessment import Assessment
from grainkg_kg.plotting import plots
from grainkg_kg.plotting import shap_values as shap_figures
from grainkg_kg.plotting.contributions import explanation_figures
from grainkg_kg.plotting.labels import labelled, number
from grainkg_kg.plotting.section import has_positions
from grainkg_learning.explanation.grains import REFERENCE


def by_grain(view: Overview, model: grainkg.Model, new: Assessment | None) -> None:
    samples = [(name, True) for name in (new.rows.names if new else [])] + [(name, False) for name in view.records]
    if not samples:
        show.first("There is no map to explain. Predict for one first.", "Predict")
    sample, is_new = bar.selectbox("Sample", samples, format_func=lambda own: own[0] + " (new map)" * own[1], width=280)
    key: tuple[Any, ...] = (view.stamp, model.version, sample, new and is_new and new.key)
    found = held.large(key, lambda: new.by_grain(sample) if new and is_new else model.explain(samples=[sample]))
    tests = [own["name"] for own in model.card["inputs"] if own["role"] in ("test", "load")]
    names = [", ".join([labelled(own.target), *(str(own.given[test]) for test in tests)]) for own in found]
    place = bar.selectbox("Prediction", range(len(found)), format_func=names.__getitem__, width=280)
    own, key = found[place], (*key, place)
    show.outside(own.outside)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if has_positions(own.microstructure):
            show.figure(key, lambda: explanation_figures(own)["map"], "grain attribution")
        show.figure(key, lambda: explanation_figures(own)["classes"], "attribution by class")
    with right:
        with st.container(horizontal=True):
            st.metric("Reference", number(own.reference), help=f"It is {REFERENCE}.")
            st.metric("The grains add", "+" * (own.value > own.reference) + number(own.value - own.reference, 3))
            st.metric("Prediction", number(own.value))
        st.subheader("The grains that count most")
        grains = own.grains.sort_values("contribution", key=abs, ascending=False)
        show.table(grains[["grain", "diameter_um", "contribution"]][:6])
        show.save_table(grains, "contributions")
        if shares := own.attention:
            show.figure(key, lambda: plots.attention(shares, own.simulated), "attention")
        else:
            st.caption("Only a graph network with several relations, such as hggat-sym, has attention by relation.")


def by_input(view: Overview, model: grainkg.Model, new: Assessment | None) -> None:
    with bar:
        place = model.card["targets"].index(choose.target(model.card["targets"], "explained"))
    key = (view.stamp, model.version, place)

    def known() -> Any:
        return held.small(("SHAP", *key[:2]), model.explain)[place]

    overviews = {
        "Ranking": shap_figures.ranking,
        "Beeswarm": shap_figures.beeswarm,
        "Dependence": shap_figures.dependence,
    }
    with show.tabs(*(["Waterfall", *overviews] if new else [*overviews, "Waterfall"]), key="SHAP tab") as tab:
        if tab in overviews:
            own = known()
            show.figure(key, lambda: overviews[tab](own), f"SHAP {tab.lower()}")
            if tab == "Ranking":
                show.table(own.ranking, "ranking")
            else:
                show.save_table(own.values.reset_index(names="sample"), "SHAP values")
            return
        is_new = new and st.toggle("Your last prediction", True)
        own = held.small(("SHAP", new.key), new.by_input)[place] if new and is_new else known()
        names = list(own.values.index)
        row = st.selectbox("Row", range(len(names)), format_func=names.__getitem__, width=320)
        show.outside(own.outside[row])
        show.figure((*key, new and is_new and new.key, row), lambda: own.waterfall(row), "SHAP waterfall")


view = held.overview()
show.heading("Explain", "See what a prediction rests on. This describes the model, and does not show causes.")
bar = st.container(horizontal=True)
with bar.container(width=420) if view.models else st.container():
    model = choose.model(view)
show.doubts(model)
last = st.session_state.get("assessment")
explain = by_input if model.is_table else by_grain
explain(view, model, last if last and last.model.version == model.version else None)
