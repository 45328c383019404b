"""The form of a model's inputs: an alloy in wt% or at%, its processing and its test."""

from typing import Any

import pandas as pd
import streamlit as st

import grainkg
from grainkg_dashboard import cache
from grainkg_dashboard.services import choices
from grainkg_dashboard.services.assessment import input_labels
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import kept, show
from grainkg_kg.plotting.labels import format_number
from grainkg_kg.sheet.vocabulary.units import display_unit
from grainkg_learning.data.inputs import Input
from grainkg_learning.design.amounts import Amounts

_ROLE_HEADINGS = {"named": "Other inputs", "microstructure": "Microstructure, if it has been measured", "load": "Load"}


def inputs(state: StudyState, model: grainkg.Model) -> dict[str, Any]:
    """Ask for each of a model's inputs, and return those that have a value, under the headings of a sheet."""
    card, labels = model.card, input_labels(model)
    known = cache.small(("known inputs", state.stamp, model.version), lambda: choices.known_inputs(state, model))
    start = kept.selectbox("Start from", list(known), key="start from", width=360) if known else None
    usual = {spec.name: spec.usual for spec in card.inputs} | known.get(start or "", {})
    values = _composition(model, usual, start)
    for role in dict.fromkeys(spec.role for spec in card.inputs if spec.role != "composition"):
        st.caption(_ROLE_HEADINGS.get(role, role.capitalize()))
        with st.container(horizontal=True):
            for spec in (spec for spec in card.inputs if spec.role == role):
                values[spec.name] = _field(spec, show.literal(labels[spec.name]), usual[spec.name], start)
    return {name: value for name, value in values.items() if value is not None}


def _composition(model: grainkg.Model, usual: dict[str, Any], start: str | None) -> dict[str, Any]:
    basis = model.card.basis
    specs = {spec.name: spec for spec in model.card.inputs if spec.role == "composition"}
    if not specs:
        return {}
    unit = basis.unit
    if basis.whole and unit == "wt_pct":  # only a whole alloy can be converted
        unit = kept.radio("Composition in", ["wt_pct", "at_pct"], format_func=display_unit, horizontal=True, key="unit")
    symbols = [symbol for symbol in specs if symbol != basis.base]
    amounts = Amounts(basis, symbols, unit)
    # What was last typed is kept in the model's unit, so that it is converted when the unit changes.
    memory, keys = f"alloy {start} {symbols}", {symbol: f"input {start} {symbols} {symbol}" for symbol in symbols}
    last_unit, last = st.session_state.get(memory, (None, pd.DataFrame([usual])[symbols]))
    if unit != last_unit:
        for symbol, amount in amounts.as_written(last).iloc[0].items():
            st.session_state[keys[str(symbol)]] = float(f"{amount:.4g}")
    with st.container(horizontal=True):
        fields = {
            symbol: kept.number_input(f"{symbol} ({amounts.unit})", 0.0, 100.0, format="%g", key=key, width=112)
            for symbol, key in keys.items()
        }
    st.session_state[memory] = unit, amounts.for_model(pd.DataFrame([fields]))
    typed: dict[str, Any] = {f"{symbol} ({amounts.unit})": amount for symbol, amount in fields.items()}
    total = sum(typed.values())
    words = f"Total: {format_number(total)} {amounts.unit}."
    if total > 100.5:
        st.error(f"{words} That is more than the whole alloy.")
    elif basis.base:
        st.text(f"{words} Balance: {format_number(100 - total)} {amounts.unit} {basis.base}.")
    else:
        st.text(words + (f" That leaves {format_number(100 - total)} {amounts.unit}." if total < 99.995 else ""))
    return typed | ({f"{basis.base} ({amounts.unit})": "Bal."} if basis.base else {})


def _field(spec: Input, label: str, usual: Any, start: str | None) -> Any:
    key = f"input {spec.name}" if spec.is_test else f"input {start} {spec.name}"
    if not spec.numeric:
        # A test that is left open is predicted at each of its levels.
        first = None if spec.enumerable and len(spec.levels) > 1 else spec.levels.index(spec.usual)
        first = spec.levels.index(usual) if not spec.is_test and usual in spec.levels else first
        return kept.selectbox(label, spec.levels, first, placeholder="Each of them", key=key, width=220)
    # A microstructure's field starts empty, so that a typical value does not pass as a measured one.
    value = None if spec.role == "microstructure" else float(f"{usual:.4g}")
    hint = f"{format_number(spec.levels[0])} to {format_number(spec.levels[-1])} in training"
    return kept.number_input(label, value=value, format="%g", key=key, help=hint, width=220)
