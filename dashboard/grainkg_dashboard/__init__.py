"""The Streamlit pages. They lay out and call; they compute nothing."""
