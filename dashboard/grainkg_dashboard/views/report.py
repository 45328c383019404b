"""Make the study's report."""

import streamlit as st

from grainkg.report import report_html
from grainkg.report.sections import MAX_DETAILED_SAMPLES, detailed_samples
from grainkg_dashboard import cache
from grainkg_dashboard.widgets import choose, show
from grainkg_kg.results import safe_file_name

state = cache.state()
show.heading("Report", "One HTML file to send or print: figures, tables, scores, explanations and a methods section.")
if state.is_empty:
    show.stop_and_refer("There is nothing to report yet. Add maps or a sheet first.", "Study")
with st.container(border=True, width=700):
    version = choose.model(state).version if state.models else None
    samples = detailed_samples(state)
    if state.records:
        samples = st.multiselect(
            "Samples to show in detail", list(state.records), samples, max_selections=MAX_DETAILED_SAMPLES
        )
    if st.button("Write the report", type="primary"):
        with st.spinner("Drawing the figures", show_time=True):
            content = report_html(state, version, samples).encode()
        st.success(f"The report is ready ({len(content) / 1e6:.1f} MB). It opens in any browser, with no network.")
        name = f"{safe_file_name(state.study.path.name)}.html"
        st.download_button("Download the report", content, name, on_click="ignore", icon=":material/download:")
