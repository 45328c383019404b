"""How good a model is, and where it can be trusted."""
