"""The recipe for the demo's data: generate magnesium sheets, pull them in DAMASK, and pack the results."""
