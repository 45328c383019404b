"""Make the study's report."""

import streamlit as st

from grainkg.report import report_html
from grainkg.report.sections import MOST_IN_DETAIL, in_detail
from grainkg_dashboard import choose, held, show
from grainkg_kg.study.results import file_name

view = held.overview()
show.heading("Report", "One HTML file to send or print: figures, tables, scores, explanations and a methods section.")
if not (view.records or view.sheet.roles):
    show.first("There is nothing to report yet. Add maps or a sheet first.", "Study")
with st.container(border=True, width=700):
    version, samples = choose.model(view).version if view.models else None, in_detail(view, [])
    if view.records:
        samples = st.multiselect(
            "Samples to show in detail", list(view.records), samples, max_selections=MOST_IN_DETAIL
        )
    if st.button("Write the report", type="primary"):
        with st.spinner("Drawing the figures", show_time=True):
            content = report_html(view.study, version, samples).encode()
        st.success(f"The report is ready ({len(content) / 1e6:.1f} MB). It opens in any browser, with no network.")
        name = f"{file_name(view.study.path.name)}.html"
        st.download_button("Download the report", content, name, on_click="ignore", icon=":material/download:")
