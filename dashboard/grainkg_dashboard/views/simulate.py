"""Simulate a mechanical test of the study's maps and conditions."""

import streamlit as st

from grainkg_dashboard import cache
from grainkg_dashboard.services import choices
from grainkg_dashboard.widgets import job_panel, kept, show
from grainkg_kg.errors import counted, listed
from grainkg_mechanics.materials.toml_files import LIBRARY

LOADS = ["RD", "45", "TD", "RD compression", "TD compression", "ND compression", "biaxial"]

state = cache.state()
show.heading("Simulate", "Pull each condition and each map by crystal plasticity, and see where the strain goes.")
if not state.records:
    show.stop_and_refer("There are no maps yet. Add some first.", "Study")
calibrated = state.cached(choices.registry).calibrated
usual = f"Calibrated, by model {calibrated}" if calibrated else "The library's, for each phase"
with st.container(horizontal=True, vertical_alignment="bottom"):
    material = kept.selectbox("Material", list(LIBRARY), None, placeholder=usual, key="material", width=280)
    loads = list(dict.fromkeys([state.settings.recipe.load, *LOADS]))
    load = kept.selectbox("Load", loads, accept_new_options=True, key="simulated load", width=200)
    strain_pct = kept.number_input("Strain (%)", 0.3, 5.0, 2.0, 0.5, "%g", key="strain", width=140)
    hint = "Take only every Nth point, which is quicker and rougher."
    coarsen = kept.number_input("Coarsen by", 1, 20, 1, help=hint, key="coarsen", width=140)
samples = kept.multiselect("Maps", list(state.records), placeholder=f"All {len(state.records)}", key="simulated maps")
with st.container(horizontal=True):
    angles = kept.checkbox("Properties against the angle from RD", key="angles")
    locus = kept.checkbox("Yield locus", key="locus")
if not calibrated:
    st.caption("To fit the strengths to your own tests, train a model of the kind `physics` first.")
maps = listed(samples, 3) if samples else f"all {counted(len(state.records), 'map')}"
strengths = material or (f"model {calibrated}" if calibrated else "the library")
title = f"Simulated {load} to {strain_pct:g}% of {maps}, with {strengths}"
title += f", coarsened by {coarsen}" * (coarsen > 1) + ", by angle" * angles + ", with the locus" * locus
request = {"material": material, "load": load, "samples": samples, "strain": strain_pct / 100, "coarsen": coarsen}
if job := job_panel.ask(state, "simulate", "Simulate", title, request | {"angles": angles, "locus": locus}):
    for figure in ("curve", "by_angle", "locus"):
        job_panel.figure(job, figure)
    for name, heading in {"conditions": "Each condition, as bulk", "samples": "Each map, as a section"}.items():
        if (table := job_panel.table(job, name)) is not None:
            st.subheader(heading)
            asked = ["specimen", "load", "last_strain", "rate", "periodic", "coarsen", "notes"]  # as in the title
            show.wide_table(table.drop(columns=asked, errors="ignore"))
            show.save_table(table, f"{title} {name}", {"question": title, "simulated": True})
    job_panel.notes(job)
    st.page_link("views/microstructure.py", label="Colour a map by its simulated strain", icon=":material/grain:")
