"""Start and follow training, and judge the models."""

import time
from typing import Any

import streamlit as st

from grainkg.report import scores
from grainkg.report.tables import version_table
from grainkg_dashboard import cache
from grainkg_dashboard.services import background, choices
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, show
from grainkg_kg.errors import counted
from grainkg_kg.plotting import plots
from grainkg_kg.plotting.labels import column_heading, format_number


def training_form(state: StudyState) -> None:
    options: dict[str, Any] = {}
    if answer := st.session_state.get("selection"):
        what = "the grains that your last query returned, in" if answer.grains else "what your last query returned:"
        if st.checkbox(f"Train only on {what} {counted(len(answer.selection), 'sample')}", True):
            options = {"select": answer.cypher, "parameters": answer.parameters}
            options["samples"] = {
                name: None if grains is None else sorted(grains) for name, grains in answer.selection.items()
            }
    left, right = st.columns(2)
    preferred = state.cached(choices.strengths_first) if state.records else state.measured_columns
    targets = left.multiselect("Properties to predict", state.measured_columns, preferred[:1], column_heading)
    hint = "`auto` chooses inside the training folds. Every model is scored beside simple baselines."
    options["model"] = right.selectbox("Kind of model", state.cached(choices.model_kinds), help=hint)
    with st.expander("Validation and inputs"):
        columns = list(state.sheet.roles)
        left, right = st.columns(2)
        options["group"] = left.selectbox(
            "Group: the column whose rows stay together",
            columns,
            None,
            placeholder="Each condition; in a table, each composition",
        )
        hint = "Rows marked `train` train, and each other value is a test set."
        options["split"] = right.selectbox(
            "Split: the column that names test sets", columns, None, placeholder="None: cross-validate", help=hint
        )
        options["inputs"] = st.multiselect("Inputs from the sheet", columns, placeholder="The usual ones") or None
        with st.container(horizontal=True):
            options["epochs"] = st.number_input("Most epochs, for a network", 1, 10_000, 300, width=220)
            options["seed"] = st.number_input("Seed", 0, 2**32 - 1, 0, width=220)
    if st.button("Start training", type="primary", icon=":material/play_arrow:"):
        with show.user_errors():
            background.start(state.study, targets, **options)
            st.session_state["following"] = True
            st.rerun()


@st.fragment(run_every=1)
def training_progress(state: StudyState) -> None:
    run = background.latest(state.study)
    if not (run and run.running):
        st.rerun()
    minutes, seconds = divmod(int(time.time() - run.started), 60)
    st.subheader(show.literal(f"Training for {', '.join(map(column_heading, run.targets))}"))
    st.caption(f"{minutes}:{seconds:02} so far. You can leave this page or close the browser: it goes on.")
    for step in run.steps[-6:-1]:
        st.markdown(f":green[:material/check:] {show.literal(step)}")
    st.progress(min(run.share, 1.0), show.literal(f"{run.steps[-1]} {run.note}"))
    if st.button("Stop training"):
        background.stop(state.study)
        st.rerun()


def validation(state: StudyState) -> None:
    left, right = st.columns(2)
    with left:
        model = choose.model(state)
    card, reported = model.card, model.card.quoted_model
    target, split = right.selectbox(
        "Property and test", scores.test_sets(model), format_func=lambda test: f"{column_heading(test[0])}, {test[1]}"
    )
    ranking = scores.ranked(model, target, split)
    score = ranking.set_index("model").to_dict("index")[reported]
    facts = {
        "R², held out": score["r2"],
        f"Mean absolute error: {column_heading(target)}": score["mae"],
        "In the 90% interval (%)": score["coverage_pct"],
        "Independent conditions": card.conditions,
    }
    for cell, (label, value) in zip(st.columns(len(facts)), facts.items(), strict=True):
        cell.metric(show.literal(label), format_number(value, 3), border=True)
    show.doubts(model)
    if notes := [note for note in card.notes if note not in card.doubts]:
        st.info("\n".join(f"- {show.message(note)}" for note in notes))
    key = (state.stamp, model.version, target, split)
    left, right = st.columns(2, gap="medium")
    with left:
        show.figure(key, lambda: plots.baseline_errors(ranking, reported, target, card.simulated), "scores")
        st.subheader("League table")
        show.table(ranking, "scores")
    with right:
        show.figure(key, lambda: plots.parity(model.held_out, target, split, card.simulated), "parity")
        st.subheader("Where it is most wrong")
        show.table(scores.worst(model, target, split, len(ranking)))
    if card.calibration:
        st.subheader("Calibrated strengths")
        show.table(model.strengths, "strengths")
    versions(state, model.version)


def versions(state: StudyState, chosen: int | None) -> None:
    history = state.cached(version_table)
    st.subheader("Versions")
    show.table(history, "versions")
    pinned = set(history["version"][history["status"] == "pinned"])
    hint = "A pinned model is the current one, whatever is trained later."
    if st.button(f"{'Unpin' if chosen in pinned else 'Pin'} model {chosen}", help=hint):
        if chosen in pinned:
            state.study.models.unpin()
        else:
            state.study.models.pin(chosen)
        st.rerun()


run, state = background.latest(cache.study()), cache.state()  # in this order, so that a finished run's model is seen
show.heading("Models", "Train a model, and see how it does on conditions that it has never seen.")
if not (state.measured_columns or state.models):
    show.stop_and_refer(
        "Training needs a sheet with a measured property, such as the yield strength. Add one first.", "Study"
    )
if run and run.running:
    st.session_state["following"] = True
    with st.container(border=True):
        training_progress(state)
else:
    if run and run.error:
        st.error(show.message(f"The last training gave no model: {run.error}"))
    if st.session_state.pop("following", False) and run and run.version:
        st.success(f"Training is done, and saved as model {run.version}.")
    with st.expander("Train a new model", not state.models or "selection" in st.session_state, icon=":material/add:"):
        training_form(state)
if state.models:
    validation(state)
