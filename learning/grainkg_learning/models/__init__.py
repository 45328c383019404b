"""Every model, by name in `registry`: regressions on a row's features, and graph networks."""
