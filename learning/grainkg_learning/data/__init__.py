"""From a sheet and its microstructures to the rows that a model learns from or is asked about."""
