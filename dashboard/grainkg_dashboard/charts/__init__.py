"""Interactive Plotly charts, which only the dashboard shows."""
