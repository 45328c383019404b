"""A fitted model as JSON and plain arrays, so that loading one runs no code and needs no particular library version."""

from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError

# The only classes that a file can name, by module. These names and their fields are part of the model format.
_CLASSES = {
    "models.regression.frozen": "Linear Forest Kernel Neighbours Perceptron Matern Laplace Sum Bounded",
    "models.regression.model": "Regression RegressionModel",
    "models.networks.model": "NetworkModel",
    "models.physics.model": "PhysicsModel Target",
    "models.physics.specimens": "Alloys",
    "per_grain.model": "PerGrainModel GrainFunction",
    "per_grain.network": "GrainNetwork",
    "per_grain.targets": "GrainTarget",
    "models.settings": "Design",
    "models.predictor": "ByTarget",
    "features.scaling": "Scaling TargetScaling",
    "evaluation.domain": "KnownTextures KnownAlloys",
}
_MODULE_OF = {name: f"grainkg_learning.{module}" for module, names in _CLASSES.items() for name in names.split()}
_MODULE_OF["Posterior"] = "grainkg_mechanics.calibration.posterior"


def pack(value: Any, arrays: dict[str, Array]) -> Any:
    """Return the JSON part of the value, and add its arrays to `arrays`."""
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.array(value, order="C")
        return {"array": name}
    if type(value).__name__ in _MODULE_OF:
        parts = {field.name: pack(getattr(value, field.name), arrays) for field in fields(value)}
        return {"kind": type(value).__name__, **parts}
    if isinstance(value, dict):
        return {"items": {key: pack(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [pack(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unpack(value: Any, arrays: dict[str, Array]) -> Any:
    """Rebuild what `pack` was given."""
    if isinstance(value, list):
        return [unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "kind" in value:
        if value["kind"] not in _MODULE_OF:
            raise GrainKGError(f"it holds a part, {value['kind']!r}, that this grainkg does not know. Upgrade grainkg")
        part_class = getattr(import_module(_MODULE_OF[value["kind"]]), value["kind"])
        return part_class(**{name: unpack(item, arrays) for name, item in value.items() if name != "kind"})
    if "array" in value:
        return arrays[value["array"]]
    return {key: unpack(item, arrays) for key, item in value["items"].items()}


def upgrade_format_1(part: dict[str, Any], features: dict[str, str]) -> dict[str, Any]:
    """Rename what format 1 called otherwise, in one JSON object. `features` are those of each model's name."""
    if part.get("kind") == "DescriptorModel":
        model = {"none": "mean", "moments": "ridge", "paper": "paper-ridge", "terms": "stack", "columns": "svr"}
        key = features[model.get(part["descriptors"], "hall-petch")]
        return {"kind": "RegressionModel", "features": key, "regressions": part["regressions"]}
    if part.get("kind") == "NetworkModel":
        name = part.pop("name")
        part["design"] = {
            "kind": "Design",
            "encoder": "sym" if "sym" in name else name,
            "features": features[name],
            "boundaries": not name.endswith("no-edges"),
            "attribute_nodes": not name.endswith("no-attributes"),
        }
        part["error_scale"], weights = part.pop("reach"), part["weights"]["items"]
        renamed = (key.replace(".own.", ".grain.").replace(".whole.", ".sample.") for key in weights)
        part["weights"]["items"] = dict(zip(renamed, weights.values(), strict=True))
    return part
