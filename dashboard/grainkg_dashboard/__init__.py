"""The Streamlit dashboard, and all that only it uses."""
