"""A fitted model as JSON and plain arrays, so that loading one runs no code and needs no particular library version."""

from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError

# The only classes that a file can name. These names and their fields are part of the model format.
_HOMES = {
    **dict.fromkeys(["Linear", "Forest", "Kernel", "Neighbours", "Perceptron"], "grainkg_learning.regression.frozen"),
    **dict.fromkeys(["Matern", "Laplace", "Sum", "Bounded"], "grainkg_learning.regression.frozen"),
    **dict.fromkeys(["Scaling", "TargetScaling"], "grainkg_learning.scaling"),
    **dict.fromkeys(["Regression", "DescriptorModel"], "grainkg_learning.regression.model"),
    "ByTarget": "grainkg_learning.selection",
    "NetworkModel": "grainkg_learning.networks.model",
    **dict.fromkeys(["KnownTextures", "KnownAlloys"], "grainkg_learning.domain"),
}


def pack(value: Any, arrays: dict[str, Array]) -> Any:
    """The JSON part. The arrays are added to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.array(value, order="C")
        return {"array": name}
    if type(value).__name__ in _HOMES:
        return {"kind": type(value).__name__} | {f.name: pack(getattr(value, f.name), arrays) for f in fields(value)}
    if isinstance(value, dict):
        return {"items": {key: pack(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [pack(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unpack(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return [unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "kind" in value:
        if value["kind"] not in _HOMES:
            raise GrainKGError(f"it holds a part, {value['kind']!r}, that this grainkg does not know. Upgrade grainkg")
        kind = getattr(import_module(_HOMES[value["kind"]]), value["kind"])
        return kind(**{name: unpack(item, arrays) for name, item in value.items() if name != "kind"})
    if "array" in value:
        return arrays[value["array"]]
    return {key: unpack(item, arrays) for key, item in value["items"].items()}
