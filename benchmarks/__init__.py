"""Measurements of speed and accuracy, each beside its peer in one run."""
