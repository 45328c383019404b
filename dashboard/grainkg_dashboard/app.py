"""The frame around the pages. Streamlit runs this file at every click."""

import logging

import streamlit as st

from grainkg_dashboard import cache
from grainkg_dashboard.server import has_password
from grainkg_dashboard.widgets import job_panel, outcomes, show

PAGES = {
    "Bring data in": {"Study": "folder_open", "Sheet": "table", "Recipe": "tune"},
    "Look and compare": {"Microstructure": "grain", "Conditions": "compare", "Cypher": "hub", "Report": "description"},
    "Learn and predict": {
        "Models": "model_training",
        "Predict": "target",
        "Explain": "lightbulb",
        "Suggest": "science",
        "Simulate": "compress",
    },
}
STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 2.4rem 2.2rem 4rem; max-width: 1400px }
[data-testid=stSidebar] { min-width: 205px; max-width: 205px }
[data-testid=stLogoSpacer]::before { content: "grainkg"; font-size: 1.5rem; font-weight: 700; color: #0b6aa2 }
[data-testid=stHeader] { background: transparent }
[data-testid=stHeaderActionElements] { display: none }
[data-testid=stMetricValue] { font-size: 1.7rem }
[data-testid=stMetricLabel] *, [data-testid=stSidebar] [data-testid=stText] * { white-space: normal }
[data-testid=stMultiSelect] [data-tag], [data-testid=stMultiSelect] [data-tag] * { max-width: 100% }
[data-testid=stCaptionContainer] { opacity: .8 }
[data-testid=stCode] code { font-size: .8rem }
[data-testid=stCode] pre { line-height: 1.2 }
[data-testid=stSidebar] form button { background: none; border: 1px solid #b8c2cc; border-radius: 6px }
h1 { font-size: 2rem !important; padding: 0 !important }
h3 { font-size: 1.2rem !important }
</style>"""

st.set_page_config(page_title="grainkg", page_icon="🔬", layout="wide")
st.html(STYLE)
page = st.navigation(
    {
        task: [st.Page(f"views/{name.lower()}.py", title=name, icon=f":material/{icon}:") for name, icon in of.items()]
        for task, of in PAGES.items()
    },
    expanded=True,
)
try:
    with st.sidebar:
        about = st.container(gap="xsmall")
        about.text(cache.study_path().name)
        if has_password():
            st.html('<form method="post" action="/sign-out"><button>Sign out</button></form>')
    with show.user_errors(), show.warnings_on_top():
        if cache.state().simulated:
            about.badge("Simulated data", color="red", icon=":material/science:")
        with about:
            job_panel.running_now()
        outcomes.maps_to_redo(cache.state())
        page.run()
except Exception:
    logging.getLogger(__name__).exception("The page %s failed", page.title)
    st.error("Something went wrong inside grainkg. The details are in the window where the dashboard was started.")
