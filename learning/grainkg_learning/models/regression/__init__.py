"""Regressions on a table of features: the table models, and the baselines of the graph networks."""
