"""Controls that several pages share."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

import grainkg
from grainkg.report import scores
from grainkg_dashboard.services.assessment import input_labels
from grainkg_dashboard.services.choices import current_version
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.services.uploads import MAX_UPLOAD_MB, Upload
from grainkg_dashboard.widgets import show
from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.plotting.labels import column_heading
from grainkg_learning.data.inputs import Input

_ROLE_HEADINGS = {"named": "Other inputs", "microstructure": "Microstructure, if it has been measured"}
_SHEET_TYPES = ["csv", "tsv", "txt", "xlsx", "xlsm", "xls", "ods"]


def model(state: StudyState, of_samples: bool = False) -> grainkg.Model:
    """Ask for a version of the model, by default the current one. `of_samples` leaves out the models of each grain."""
    if not state.models:
        show.stop_and_refer("There is no model yet. Train one first.", "Models")
    current = state.cached(current_version)
    versions = sorted(state.models, key=lambda version: version != current)
    versions = [version for version in versions if not (of_samples and state.models[version].card.kind == "per-grain")]
    if not versions:
        show.stop_and_refer("A model of each grain is used by `grainkg predict` and `grainkg explain`.", "Models")

    def label(version: int) -> str:
        label = f"{version}: {scores.model_for_each_target(state.models[version])}"
        return f"{label} (current)" if version == current else label

    key = f"version {current} {len(versions)}"
    chosen = state.models[st.selectbox("Model", versions, format_func=label, key=key, persist_state="session")]
    if chosen.out_of_date:
        st.warning(f"This model is out of date: {chosen.out_of_date}. Train it again.")
    return chosen


def target(names: Sequence[str], key: str) -> str:
    """Ask for a property, unless there is only one."""
    return (
        names[0] if len(names) == 1 else st.selectbox("Property", names, format_func=column_heading, key=key, width=320)
    )


def maps(key: str) -> Sequence[Upload]:
    """Ask for maps or grain tables to upload."""
    hint = f"{', '.join(FORMATS)}. Up to {MAX_UPLOAD_MB} MB each. Give a .cpr together with its .crc."
    return st.file_uploader("EBSD maps or grain tables", accept_multiple_files=True, key=key, help=hint)


def sheet(label: str, key: str) -> Upload | None:
    """Ask for a sheet to upload."""
    return st.file_uploader(label, _SHEET_TYPES, key=key)


def phase() -> str:
    """Ask for the `phase` setting, which may be left empty."""
    hint = "A material such as Mg or Ti, or a Laue class such as m-3m."
    return st.text_input("Phase, for files that state none", placeholder="Mg", help=hint, width=260).strip()


def inputs(trained: grainkg.Model) -> dict[str, Any]:
    """Ask for each of a model's inputs, grouped by role, and return those that have a value."""
    card, labels, values = trained.card, input_labels(trained), {}
    for role in dict.fromkeys(column.role for column in card.inputs):
        st.caption(_ROLE_HEADINGS.get(role, role.capitalize()))
        with st.container(horizontal=True):
            for column in card.inputs:
                if column.role == role:
                    label, key = show.literal(labels[column.name]), f"input {trained.version} {column.name}"
                    values[column.name] = _input_field(column, label, key, is_base=column.name == card.basis.base)
    return {name: value for name, value in values.items() if value is not None}


def _input_field(column: Input, label: str, key: str, is_base: bool) -> Any:
    if is_base:
        st.text_input(label, "Balance", key=key, disabled=True, width=112)
        return "Bal."
    if isinstance(column.usual, str):
        return st.selectbox(label, column.levels, column.levels.index(column.usual), key=key, width=200)
    # A microstructure's field starts empty, so that a typical value does not pass as a measured one.
    start = None if column.role == "microstructure" else float(f"{column.usual:.4g}")
    hint = f"{column.levels[0]:.4g} to {column.levels[-1]:.4g} in training"
    width = 112 if column.role == "composition" else 200
    return st.number_input(label, value=start, format="%g", key=key, help=hint, width=width)
