"""Why a model predicts what it does: by grain, or by the inputs of a table."""
