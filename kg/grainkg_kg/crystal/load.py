"""A uniaxial load, in specimen axes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError

_NAMED_AXES = {
    **dict.fromkeys(["rd", "ed", "x", "l", "rolling", "extrusion", "longitudinal"], (1.0, 0.0, 0.0)),
    **dict.fromkeys(["td", "y", "t", "lt", "transverse"], (0.0, 1.0, 0.0)),
    **dict.fromkeys(["nd", "z", "st", "normal"], (0.0, 0.0, 1.0)),
    **dict.fromkeys(["dd", "diagonal"], (1.0, 1.0, 0.0)),
}
_NUMBER = r"[-+]?(?:\d++\.?\d*|\.\d+)(?:e-\d+)?"

AnyLoad = str | float | Sequence[float]


class Load(NamedTuple):
    """A unit vector along the load, and its sense: 1 in tension and -1 in compression."""

    axis: Array
    sense: float


def parse_load(load: AnyLoad) -> Load:
    """Parse RD, TD or ND, an angle in degrees from RD towards TD, or a vector. Text may add "compression"."""
    text = " ".join(map(str, np.ravel(load))).lower()
    sense = -1.0 if "compress" in text else 1.0
    words = re.sub(r"compress\w*|tensi\w*|along|direction|deg\w*|(from|to) [re]d|[°º,;()\[\]]", " ", text).split()
    numbers = [float(word) for word in words if re.fullmatch(_NUMBER, word)]
    largest = max(map(abs, numbers), default=0)
    if len(words) == 1 and words[0] in _NAMED_AXES:
        axis = np.array(_NAMED_AXES[words[0]])
    elif len(words) == len(numbers) == 1 and largest < 1e100:
        axis = np.array([np.cos(np.radians(numbers[0])), np.sin(np.radians(numbers[0])), 0.0])
    elif len(words) == len(numbers) == 3 and 1e-100 < largest < 1e100:
        axis = np.array(numbers)
    else:
        raise GrainKGError(
            f"{load!r} is not a load direction. Give RD, TD or ND, an angle from RD such as 45, or a vector such as "
            "'1 0 1', and add 'compression' if it is not tension"
        )
    return Load(axis / np.linalg.norm(axis), sense)
