"""The work behind the pages. Nothing here imports Streamlit."""
