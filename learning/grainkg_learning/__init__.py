"""From microstructures to predictions: graphs for PyG, networks, validation and saved models."""

import warnings

# PyG's own import raises this, and a user can do nothing about it.
warnings.filterwarnings("ignore", message="`torch.jit.script` is deprecated")
