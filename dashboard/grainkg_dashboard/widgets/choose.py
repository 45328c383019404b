"""Controls that several pages share."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

import grainkg
from grainkg.report import scores
from grainkg.report.paper.data import MOST_CONDITIONS
from grainkg_dashboard.services import choices
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.services.uploads import MAX_UPLOAD_MB, WORKBOOKS, Upload
from grainkg_dashboard.widgets import kept, show
from grainkg_kg.errors import counted
from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.plotting.labels import column_heading


def model(state: StudyState, page: str) -> grainkg.Model:
    """Ask for a model. Each page has its own choice, which starts at the current model and then never moves unasked."""
    if not state.models:
        show.stop_and_refer("There is no model yet. Train one first.", "Models")
    registry, key = state.cached(choices.registry), f"model of {page}"
    versions = list(state.models)
    current = registry.current if registry.current in versions else versions[0]
    if (held := st.session_state.get(key)) not in versions:
        if held is not None:
            st.warning(f"Model {held} is no longer in the study, so model {current} is shown.")
        st.session_state[key] = current

    def label(version: int) -> str:
        return f"{version}: {scores.model_for_each_target(state.models[version])}"

    chosen = state.models[kept.selectbox("Model", versions, format_func=label, key=key)]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Model {chosen.version} is {registry.status(chosen.version or 0)}.", width="content")
        if chosen.version != current:
            st.button(f"Change to the current model, {current}", on_click=choose_model, args=(page, current))
    if chosen.stale and not (chosen.out_of_date and page == "explain"):  # explaining gives that warning itself
        st.warning(f"Model {chosen.version} is stale: {chosen.stale}. Train it again to bring it up to date.")
    return chosen


def choose_model(page: str, version: int | None) -> None:
    """Set a page's choice of model, before its control is drawn."""
    st.session_state[f"model of {page}"] = version


def sample(state: StudyState, key: str = "sample", **options: Any) -> str:
    """Ask for one of the study's samples."""
    return str(kept.selectbox("Sample", list(state.records), key=key, width=360, **options))


def target(names: Sequence[str], key: str) -> str:
    """Ask for a property, unless there is only one."""
    if len(names) == 1:
        return names[0]
    return str(kept.selectbox("Property", names, format_func=column_heading, key=key, width=320))


def conditions(state: StudyState) -> tuple[list[str], str | None]:
    """Ask which conditions and which of their grains to compare. The Conditions and Report pages share the choice."""
    names = state.conditions.names or list(state.records)
    left, right = st.columns([2, 1])
    with left:
        every = (
            f"All {len(names)}"
            if len(names) <= MOST_CONDITIONS
            else f"Figures of {MOST_CONDITIONS} of the {len(names)}"
        )
        chosen = kept.multiselect(
            "Conditions", names, max_selections=MOST_CONDITIONS, placeholder=every, key="conditions"
        )
    with right:
        hint = "Choose a kind, or type your own, such as diameter_um > 10."
        options = {"placeholder": "All grains", "accept_new_options": True, "help": hint, "disabled": not state.records}
        subset = kept.selectbox("Grains", state.cached(choices.subsets), None, key="subset", **options)
    return chosen, subset


def maps(key: str, whole_folder: bool = False) -> list[Upload]:
    """Ask for maps or grain tables to upload."""
    hint = f"{', '.join(FORMATS)}. Up to {MAX_UPLOAD_MB} MB each. Give a .cpr together with its .crc."
    return _files(
        "EBSD maps or grain tables", key, help=hint, accept_multiple_files="directory" if whole_folder else True
    )


def sheets(label: str, key: str, several: bool = True) -> list[Upload]:
    """Ask for workbooks or text tables to upload."""
    return _files(label, key, type=["csv", "tsv", "txt", *WORKBOOKS], accept_multiple_files=several)


def forget_files(key: str) -> None:
    """Empty an uploader."""
    st.session_state[f"{key} files"] = {}


def phase(key: str) -> str:
    """Ask for the `phase` setting, which may be left empty."""
    hint = "A material such as Mg or Ti, or a Laue class such as m-3m."
    return str(kept.text_input("Phase, for files that state none", help=hint, width=260, key=key)).strip()


def _files(label: str, key: str, **options: Any) -> list[Upload]:
    """Move each file out of the uploader as it comes, since an uploader is emptied when its page is left."""
    files: dict[str, Upload] = st.session_state.setdefault(f"{key} files", {})
    uploader = f"{key} {st.session_state.setdefault(f'{key} turn', 0)}"
    if arrived := st.file_uploader(label, key=uploader, **options):
        if not isinstance(arrived, list):
            files.clear()
        for file in arrived if isinstance(arrived, list) else [arrived]:
            if not any(part.startswith(".") for part in file.name.split("/")):  # the system's own, such as .DS_Store
                files[file.name] = file
        st.session_state[f"{key} turn"] += 1
        st.rerun()
    if files:
        show.whole_list(f"{counted(len(files), 'file')} chosen", list(files), with_count=False)
        st.button("Clear", key=f"clear {key}", type="tertiary", on_click=forget_files, args=[key])
    return list(files.values())
