"""Start and follow training, and judge the models."""

from typing import Any

import pandas as pd
import streamlit as st

import grainkg
from grainkg.report import scores
from grainkg.report.tables import version_table
from grainkg_dashboard import cache
from grainkg_dashboard.services import choices
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, job_panel, kept, show
from grainkg_dashboard.widgets.query_answer import describe
from grainkg_kg.errors import counted, listed
from grainkg_kg.plotting import plots
from grainkg_kg.plotting.labels import column_heading, format_number

OF_SAMPLES, OF_GRAINS = "A test result", "A value of each grain"
GRAIN_MODELS = ["auto", "hggat-sym", "trees", "trees-no-edges", "schmid", "mean"]


def selection(state: StudyState) -> dict[str, Any]:
    """Offer the samples that a query showed. They are used as they were shown, and the query is not run again."""
    if not (answer := st.session_state.get("selection")):
        return {}
    if not answer.still_holds(state.records):
        del st.session_state["selection"]
        st.warning("The maps have changed since your query, so its selection is dropped. Run it again to train on it.")
        st.button("Go on with all the samples")
        st.stop()
    what = f"{sum(map(len, answer.grains.values())):,} grains in " if answer.grains else ""
    if not kept.checkbox(f"Train only on {what}{counted(len(answer.selection), 'sample')}", True, key=answer.key):
        return {}
    st.caption(show.literal(f"Chosen by: {describe(answer)}"))
    show.whole_list("The samples", list(answer.selection))
    samples = {name: None if grains is None else sorted(grains) for name, grains in answer.selection.items()}
    return {"select": answer.cypher, "parameters": answer.parameters, "samples": samples}


def validation_fields(state: StudyState) -> dict[str, Any]:
    columns = list(state.sheet.roles)
    with st.container(horizontal=True):
        label, usual = "Group: the column whose rows stay together", "Each condition, or a table's composition"
        group = kept.selectbox(label, columns, None, placeholder=usual, key="group")
        label, hint = (
            "Split: the column that names test sets",
            "Rows marked `train` train. Each other value is a test set.",
        )
        split = kept.selectbox(label, columns, None, placeholder="None: cross-validate", help=hint, key="split")
    inputs = kept.multiselect("Inputs from the sheet", columns, placeholder="The usual ones", key="inputs")
    return {"group": group, "split": split, "inputs": inputs or None}


def training_form(state: StudyState) -> None:
    options = selection(state)
    kinds = [OF_SAMPLES] * bool(state.measured_columns) + [OF_GRAINS] * bool(state.records)
    of_grains = kept.radio("What to learn", kinds, horizontal=True, key="to learn") == OF_GRAINS
    names = state.cached(choices.grain_targets if of_grains else choices.strengths_first)
    first = names if state.records else state.measured_columns
    left, right = st.columns(2)
    with left:
        targets = kept.multiselect(
            "Properties to predict", names, first[:1], column_heading, key=f"targets {of_grains}"
        )
    with right:
        hint = "`auto` chooses inside the training folds, and `physics` calibrates the strengths of the slip systems."
        models = GRAIN_MODELS if of_grains else state.cached(choices.model_kinds)
        options["model"] = kept.selectbox("Kind of model", models, help=hint, key=f"kind {of_grains}")
    with st.expander("Validation and inputs"):
        options |= {} if of_grains else validation_fields(state)
        with st.container(horizontal=True):
            options["epochs"] = kept.number_input("Most epochs, for a network", 1, 10_000, 300, key="epochs", width=220)
            options["seed"] = kept.number_input("Seed", 0, 2**32 - 1, 0, key="seed", width=220)
    if st.button("Start training", type="primary", icon=":material/play_arrow:", disabled=not targets):
        title = f"Training for {listed(map(column_heading, targets))}"
        if job := job_panel.start("train", title, {"targets": targets, **options}):
            st.session_state["training"] = job.id
            st.rerun()


def follow_training() -> None:
    if not ((job := job_panel.follow("train")) and job.outcome):
        return
    version, current = job.outcome["version"], cache.state().cached(choices.registry).current
    if st.session_state.pop("training", None) == job.id:  # whoever asked for the model sees it, and predicts with it
        st.session_state.pop("selection", None)
        for page in ("models", *(["predict", "explain", "report"] if version == current else [])):
            choose.choose_model(page, version)
    with st.container(horizontal=True, vertical_alignment="center"):
        (st.info if job.warnings else st.success)(f"{show.literal(job.title)} is done, and saved as model {version}.")
        job_panel.dismiss("train")
    show.warnings(job.warnings)


def judgement(state: StudyState, model: grainkg.Model) -> None:
    card, reported, of_model = model.card, model.card.quoted_model, f"model {model.version}"
    tests = {test: f"{column_heading(test[0])}, {test[1]}" for test in scores.test_sets(model)}
    target, split = kept.selectbox("Property and test", list(tests), format_func=tests.get, key="test", width=420)
    ranking = scores.ranked(model, target, split)
    score = ranking.set_index("model").to_dict("index")[reported]
    facts = {
        "R², held out": score["r2"],
        f"Mean absolute error: {column_heading(target)}": score["mae"],
        "In the 90% interval (%)": score["coverage_pct"],
    }
    is_yes_or_no = pd.notna(score.get("auc"))
    if is_yes_or_no:
        facts = {"Area under the ROC curve, held out (0.5 is chance)": score["auc"]}
    for cell, (label, value) in zip(st.columns(len(facts)), facts.items(), strict=True):
        cell.metric(show.literal(label), format_number(value, 3), border=True)
    st.caption(show.literal(scores.learned_from(model, state.status["conditions"])))
    show.doubts(model)
    key, about = (state.stamp, split), {"version": model.version, "target": target, "split": split}
    left, right = st.columns(2, gap="medium")
    with left:
        of_target = f"{of_model} {target}"
        show.figure(key, lambda: plots.baseline_errors(ranking, reported, target, card.simulated), "scores", of_target)
    if not is_yes_or_no:
        with right:
            show.figure(key, lambda: plots.parity(model.held_out, target, split, card.simulated), "parity", of_target)
    st.subheader(f"League table of {of_model}")
    show.table(ranking, f"{of_target} scores", about)
    st.subheader("Where it is most wrong")
    show.table(scores.worst(model, target, split, 6))
    show.save_table(model.held_out, f"{of_model} held-out predictions", about, "Every held-out prediction (CSV)")
    if notes := [note for note in card.notes if note not in card.doubts]:
        st.info("\n".join(f"- {show.message(note)}" for note in notes))


def learned_from(state: StudyState, model: grainkg.Model) -> None:
    card = model.card
    st.text(scores.learned_from(model, state.status["conditions"]))
    if card.job.select:
        st.caption("They were chosen by this query")
        st.code(card.job.select, "cypher", wrap_lines=True)
    show.whole_list("The samples", list(card.samples))
    show.whole_list("Left out", [f"{name} ({reason})" for name, reason in card.left_out.items()])
    st.text(f"Inputs from the sheet: {listed((column_heading(spec.name) for spec in card.inputs), 200) or 'none'}")


def strengths(state: StudyState, model: grainkg.Model) -> None:
    st.caption("The critical resolved shear stress of each family. It is fixed only if the tests pin it down.")
    show.table(
        model.strengths.dropna(axis="columns", how="all"),
        f"model {model.version} strengths",
        {"version": model.version},
    )


def versions(state: StudyState, model: grainkg.Model) -> None:
    registry, chosen = state.cached(choices.registry), model.version or 0
    with st.container(horizontal=True), show.user_errors():
        if st.button(f"{'Unpin' if chosen == registry.pinned else 'Pin'} model {chosen}"):
            state.study.models.unpin() if chosen == registry.pinned else state.study.models.pin(chosen)
            st.rerun()
        with st.popover(f"Delete model {chosen}", disabled=chosen == registry.current):
            if st.button("Delete it for good", type="primary"):
                state.study.models.delete(chosen)
                del st.session_state["model of models"]
                st.rerun()
    st.caption("A pinned model is the current one, whatever is trained later. The current one cannot be deleted.")
    history = state.cached(version_table)
    show.wide_table(history.drop(columns=["auto_r2", "auto_mae", "split", "conditions"]))
    show.save_table(history, "versions")


show.heading("Models", "Train a model, and see how it does on conditions that it has never seen.")
with st.container():  # always there, so that the form below keeps its place and stays as it was opened
    follow_training()
state = cache.state()  # only now, so that a finished training's model is in it
if not (state.measured_columns or state.records or state.models):
    show.stop_and_refer("There is nothing to learn from yet. Add maps, or a sheet of test results, first.", "Study")
if state.measured_columns or state.records:
    is_wanted = not state.models or "selection" in st.session_state or "training" in st.session_state
    with st.expander("Train a new model", is_wanted, icon=":material/add:"):
        training_form(state)
if state.models:
    model = choose.model(state, "models")
    tabs = {"Scores": judgement, "Its data": learned_from}
    tabs |= ({"Calibrated strengths": strengths} if model.card.calibration else {}) | {"Versions": versions}
    with show.tabs(*tabs, key="models tab") as tab:
        tabs[tab](state, model)
