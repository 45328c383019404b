"""Models with a value for each grain. `training.train` is their way in."""
