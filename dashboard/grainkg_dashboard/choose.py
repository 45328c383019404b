"""Controls that several pages share."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

import grainkg
from grainkg.overview import Overview
from grainkg.workflows import scores
from grainkg_dashboard import show
from grainkg_dashboard.assessment import input_labels
from grainkg_dashboard.uploads import MOST_MB, Upload
from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.plotting.labels import labelled

_ROLES = {"named": "Other inputs", "microstructure": "Microstructure, if it has been measured"}
_SHEETS = ["csv", "tsv", "txt", "xlsx", "xlsm", "xls", "ods"]


def model(view: Overview) -> grainkg.Model:
    """The study's current model, or the version that the user picks."""
    if not view.models:
        show.first("There is no model yet. Train one first.", "Models")
    current, *_ = versions = sorted(view.models, key=lambda own: own != view.current)

    def described(version: int) -> str:
        return f"{version}: {scores.kinds(view.models[version])}" + " (current)" * (version == current)

    key = f"version {current} {len(versions)}"
    chosen = view.models[st.selectbox("Model", versions, format_func=described, key=key, persist_state="session")]
    if chosen.out_of_date:
        st.warning(f"This model is out of date: {chosen.out_of_date}. Train it again.")
    return chosen


def target(names: Sequence[str], key: str) -> str:
    return names[0] if len(names) == 1 else st.selectbox("Property", names, format_func=labelled, key=key, width=320)


def maps(key: str) -> Sequence[Upload]:
    about = f"{', '.join(FORMATS)}. Up to {MOST_MB} MB each. Give a .cpr together with its .crc."
    return st.file_uploader("EBSD maps or grain tables", accept_multiple_files=True, key=key, help=about)


def sheet(label: str, key: str) -> Upload | None:
    return st.file_uploader(label, _SHEETS, key=key)


def phase() -> str:
    about = "A material such as Mg or Ti, or a Laue class such as m-3m."
    return st.text_input("Phase, for files that state none", placeholder="Mg", help=about, width=260).strip()


def inputs(trained: grainkg.Model) -> dict[str, Any]:
    """A field for each input, by role. Those of the microstructure start empty, lest they pass as known."""
    labels, values = input_labels(trained), dict[str, Any]()
    base = (trained.card.get("composition") or {}).get("base")
    for role in dict.fromkeys(own["role"] for own in trained.card["inputs"]):
        st.caption(_ROLES.get(role, role.capitalize()))
        with st.container(horizontal=True):
            for own in (own for own in trained.card["inputs"] if own["role"] == role):
                name, levels, usual = own["name"], own["levels"], own["usual"]
                label, key = show.inert(labels[name]), f"input {trained.version} {name}"
                if name == base:
                    values[name] = "Bal."
                    st.text_input(label, "Balance", key=key, disabled=True, width=112)
                elif isinstance(usual, str):
                    values[name] = st.selectbox(label, levels, levels.index(usual), key=key, width=200)
                else:
                    seen, width = (
                        f"{levels[0]:.4g} to {levels[-1]:.4g} in training",
                        112 if role == "composition" else 200,
                    )
                    start = None if role == "microstructure" else float(f"{usual:.4g}")
                    values[name] = st.number_input(label, value=start, format="%g", key=key, help=seen, width=width)
    return {name: value for name, value in values.items() if value is not None}
