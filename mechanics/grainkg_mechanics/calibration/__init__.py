"""Fitting slip and twin strengths to a lab's tests, about the library's values. `fitting.Calibrator` is its way in."""
