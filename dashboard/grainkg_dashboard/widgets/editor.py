"""A text area that highlights Cypher."""

import json
from importlib.resources import files

import streamlit as st

from grainkg_dashboard.widgets import kept

KEY = "cypher"


def cypher_editor(hint: str) -> str:
    """Ask for Cypher. The text is Streamlit's own field, and a script lays a coloured copy behind it."""
    text = kept.text_area("Cypher", height=230, key=KEY, help=hint)
    script = files(__package__).joinpath("editor.js").read_text(encoding="utf-8")
    st.html(f"<script>({script})({json.dumps(f'.st-key-{KEY} textarea')})</script>", unsafe_allow_javascript=True)
    return str(text)
