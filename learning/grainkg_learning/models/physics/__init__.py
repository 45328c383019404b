"""Calibrated crystal plasticity as a model: `validation` fits and cross-validates it, and `model` is what is saved."""
