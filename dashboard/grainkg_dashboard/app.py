"""The frame around the pages. Streamlit runs this file at every click."""

import logging

import streamlit as st

from grainkg_dashboard import cache
from grainkg_dashboard.widgets import show

PAGES = {
    "Study": "folder_open",
    "Microstructure": "grain",
    "Cypher": "hub",
    "Models": "model_training",
    "Predict": "target",
    "Explain": "lightbulb",
    "Report": "description",
}
STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 2.4rem 2.6rem 4rem; max-width: 1400px }
[data-testid=stSidebar] { min-width: 215px; max-width: 215px }
[data-testid=stLogoSpacer]::before { content: "grainkg"; font-size: 1.5rem; font-weight: 700; color: #0b6aa2 }
[data-testid=stHeader] { background: transparent }
[data-testid=stHeaderActionElements] { display: none }
[data-testid=stMetricValue] { font-size: 1.7rem }
[data-testid=stCaptionContainer] { opacity: .75 }
h1 { font-size: 2rem !important; padding: 0 !important }
h3 { font-size: 1.2rem !important }
.st-key-cypher textarea { font-family: "Source Code Pro", monospace; font-size: .87rem }
</style>"""

st.set_page_config(page_title="grainkg", page_icon="🔬", layout="wide")
st.html(STYLE)
page = st.navigation(
    [st.Page(f"views/{name.lower()}.py", title=name, icon=f":material/{icon}:") for name, icon in PAGES.items()]
)
try:
    with show.user_errors():
        with st.sidebar:
            st.caption("Study")
            st.text(cache.study().path.name)
            if cache.state().simulated:
                st.badge("Simulated data", color="red", icon=":material/science:")
        page.run()
except Exception:
    logging.getLogger(__name__).exception("The page %s failed", page.title)
    st.error("Something went wrong inside grainkg. The details are in the window where the dashboard was started.")
