"""From graphs and tables to validated models.

A `Dataset` (in `data`) goes to `trainer.train`, which cross-validates models of the `registry` on their `features`,
scores them (`evaluation`) and returns a `FittedModel` (`store`). `explanation` and `design` put that model to use.
"""

import warnings

# PyG's own import raises this, and a user can do nothing about it.
warnings.filterwarnings("ignore", message="`torch.jit.script` is deprecated")
