"""Rank alloys that have not been made."""

from typing import Any

import streamlit as st

from grainkg.workflows.suggesting import written_unit
from grainkg_dashboard import cache
from grainkg_dashboard.services import choices
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import job_panel, kept, show
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.sheet.vocabulary.units import display_unit


def heading_of(state: StudyState, name: str) -> str:
    is_element = name in state.sheet.composition.columns
    return f"{name} ({display_unit(written_unit(state.sheet))})" if is_element else column_heading(name)


def ranges(state: StudyState, label: str, levels: dict[str, list[str] | None]) -> tuple[dict[str, Any], list[str]]:
    """Ask for a range of each chosen number, and the allowed values of each chosen text. Also put them in words."""
    headings, chosen, words = {name: heading_of(state, name) for name in levels}, dict[str, Any](), []
    for name in kept.multiselect(label, list(levels), format_func=headings.get, placeholder="None", key=label):
        heading = show.literal(headings[name])
        if texts := levels[name]:
            if allowed := kept.multiselect(f"{heading}, one of", texts, placeholder="Any", key=f"one of {name}"):
                chosen[name] = allowed
                words.append(f"{headings[name]} {' or '.join(allowed)}")
            continue
        with st.container(horizontal=True):
            ends = {
                end: kept.number_input(f"{heading}, {end}", value=None, format="%g", key=f"{end} {name}")
                for end in ("at least", "at most")
            }
        if given := [f"{end} {format_number(value)}" for end, value in ends.items() if value is not None]:
            chosen[name] = list(ends.values())
            words.append(f"{headings[name]} {' and '.join(given)}")
    return chosen, words


state = cache.state()
show.heading("Suggest", "Find alloys that have not been made yet, by a model of composition and processing alone.")
if not state.measured_columns:
    show.stop_and_refer("There is nothing to learn from yet. Add a sheet of alloys and test results first.", "Study")
with st.container(horizontal=True, vertical_alignment="bottom"):
    target = kept.selectbox("Property", state.measured_columns, format_func=column_heading, key="goal", width=300)
    aim = kept.selectbox("Aim", ["Raise", "Lower"], key="aim", width=150)
    count = kept.number_input("How many", 1, 30, 10, key="how many", width=130)
left, right = st.columns(2, gap="medium")
with left:
    others = dict.fromkeys(name for name in state.measured_columns if name != target)
    limits, of_limits = ranges(state, "Limits on other properties", others)
with right:
    bounds, of_bounds = ranges(state, "Bounds on elements and treatment", state.cached(choices.adjustable_inputs))
st.caption("With only a few alloys, nothing may predict better than their mean, and then none is suggested.")
title = ", ".join([f"Alloys to {aim.lower()} {column_heading(target)}", *of_limits, *of_bounds])
request = {"target": target, "lower": aim == "Lower", "limits": limits, "bounds": bounds, "count": count}
if job := job_panel.ask(state, "suggest", "Suggest", title, request):
    job_panel.figure(job, "suggestions")
    if (alloys := job_panel.table(job, "suggestions")) is not None:
        needless = [*state.sheet.composition.columns, "unit", *([] if limits else ["chance_within_limits"])]
        show.wide_table(alloys.drop(columns=needless, errors="ignore"))  # an alloy's name gives its amounts
        show.save_table(alloys, title, {"question": title})
    job_panel.notes(job)
