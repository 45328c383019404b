"""Models on a table of descriptors: the baselines of the graph networks."""
