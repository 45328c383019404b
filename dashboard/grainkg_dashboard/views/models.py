"""Start and follow training, and judge the models."""

import time
from typing import Any

import streamlit as st

from grainkg.overview import Overview
from grainkg.workflows import scores
from grainkg_dashboard import background, choose, held, show
from grainkg_kg.errors import counted
from grainkg_kg.plotting import plots
from grainkg_kg.plotting.labels import labelled, number


def form(view: Overview) -> None:
    options: dict[str, Any] = {}
    if answer := st.session_state.get("selection"):
        what = "the grains that your last query returned, in" if answer.grains else "what your last query returned:"
        if st.checkbox(f"Train only on {what} {counted(len(answer.selection), 'sample')}", True):
            options = {"select": answer.cypher, "parameters": answer.parameters}
            options["samples"] = {name: grains and sorted(grains) for name, grains in answer.selection.items()}
    left, right = st.columns(2)
    targets = left.multiselect(
        "Properties to predict",
        view.measured,
        view.strengths_first[:1] if view.records else view.measured[:1],
        labelled,
    )
    about = "`auto` chooses inside the training folds. Every model is scored beside simple baselines."
    options["model"] = right.selectbox("Kind of model", view.model_names, help=about)
    with st.expander("Validation and inputs"):
        columns, (left, right) = list(view.sheet.roles), st.columns(2)
        options["group"] = left.selectbox(
            "Keep together", columns, None, placeholder="Each condition; in a table, each composition"
        )
        about = "Rows marked `train` train, and each other value is a test set."
        options["split"] = right.selectbox(
            "Test-set column", columns, None, placeholder="None: cross-validate", help=about
        )
        options["inputs"] = st.multiselect("Inputs from the sheet", columns, placeholder="The usual ones") or None
        with st.container(horizontal=True):
            options["epochs"] = st.number_input("Most epochs, for a network", 1, 10_000, 300, width=220)
            options["seed"] = st.number_input("Seed", 0, 2**32 - 1, 0, width=220)
    if st.button("Start training", type="primary", icon=":material/play_arrow:"):
        with show.mistakes():
            background.start(view.study, targets, **options)
            st.session_state["following"] = True
            st.rerun()


@st.fragment(run_every=1)
def follow(view: Overview) -> None:
    if not ((run := background.latest(view.study)) and run.running):
        st.rerun()
    minutes, seconds = divmod(int(time.time() - run.started), 60)
    st.subheader(show.inert(f"Training for {', '.join(map(labelled, run.targets))}"))
    st.caption(f"{minutes}:{seconds:02} so far. You can leave this page or close the browser: it goes on.")
    for step in run.steps[-6:-1]:
        st.markdown(f":green[:material/check:] {show.inert(step)}")
    st.progress(min(run.share, 1.0), show.inert(f"{run.steps[-1]} {run.note}"))
    if st.button("Stop training"):
        background.stop(view.study)
        st.rerun()


def judge(view: Overview) -> None:
    left, right = st.columns(2)
    with left:
        model = choose.model(view)
    tests = scores.tests(model)
    target, split = right.selectbox("Property and test", tests, format_func=lambda own: f"{labelled(own[0])}, {own[1]}")
    league, asked, simulated = scores.league(model, target, split), scores.asked(model), model.card["simulated"]
    own = league.set_index("model").to_dict("index")[asked]
    facts = {
        "R², held out": own["r2"],
        f"Mean absolute error: {labelled(target)}": own["mae"],
        "In the 90% interval (%)": own["coverage_pct"],
        "Independent conditions": model.card["conditions"],
    }
    for cell, (label, value) in zip(st.columns(len(facts)), facts.items(), strict=True):
        cell.metric(show.inert(label), number(value, 3), border=True)
    show.doubts(model)
    if notes := [note for note in model.card["notes"] if note not in model.card.get("doubts", [])]:
        st.info("\n".join(f"- {show.message(note)}" for note in notes))
    key, (left, right) = (view.stamp, model.version, target, split), st.columns(2, gap="medium")
    with left:
        show.figure(key, lambda: plots.league(league, asked, target, simulated), "league")
        st.subheader("League table")
        show.table(league, "scores")
    with right:
        show.figure(key, lambda: plots.parity(model.held_out, target, split, simulated), "parity")
        st.subheader("Where it is most wrong")
        show.table(scores.worst(model, target, split, len(league)))
    st.subheader("Versions")
    show.table(view.history, "versions")
    pinned = set(view.history["version"][view.history["status"] == "pinned"])
    about = "A pinned model is the current one, whatever is trained later."
    if st.button(f"{'Unpin' if model.version in pinned else 'Pin'} model {model.version}", help=about):
        if model.version in pinned:
            view.study.models.unpin()
        else:
            view.study.models.pin(model.version)
        st.rerun()


run, view = background.latest(held.study()), held.overview()  # in this order, so that a finished run's model is seen
show.heading("Models", "Train a model, and see how it does on conditions that it has never seen.")
if not (view.measured or view.models):
    show.first("Training needs a sheet with a measured property, such as the yield strength. Add one first.", "Study")
if run and run.running:
    st.session_state["following"] = True
    with st.container(border=True):
        follow(view)
else:
    if run and run.error:
        st.error(show.message(f"The last training gave no model: {run.error}"))
    if st.session_state.pop("following", False) and run and run.version:
        st.success(f"Training is done, and saved as model {run.version}.")
    with st.expander("Train a new model", not view.models or "selection" in st.session_state, icon=":material/add:"):
        form(view)
if view.models:
    judge(view)
