"""Comparing names, and finding the material that a file's name speaks of."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.sheet.treatments import parse_treatment

Tokens = tuple[str, ...]

_PATH = re.compile(rf"(?:.*[/\\])?(.*)(?:{'|'.join(map(re.escape, FORMATS))})")


def name_key(name: str, is_sample: bool) -> str:
    """Reduce a name to what its spellings share. A sample's loses its folder and extension too."""
    key = sample_key(name)
    if is_sample:
        return re.sub(r"[\s_-]+", "_", path[1] if (path := _PATH.fullmatch(key)) else key)
    return re.sub(r"(?<!\d)[\s_–-]++|(?<=\d)[\s_–-]++(?!\d)", "", key) or key


def tokens_of(name: str) -> Tokens:
    """Cut a name into its runs of letters and its numbers."""
    return tuple(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", name.casefold()))


def contains(tokens: Tokens, part: Tokens) -> bool:
    return bool(part) and any(tokens[start : start + len(part)] == part for start in range(len(tokens)))


class Material(NamedTuple):
    """What a file's name could say of a condition: one of its own `names`, or its alloy and treatment."""

    names: tuple[str, ...]
    alloy: str
    temperatures: tuple[str, ...]  # as the sheet writes them
    time_h: float | None
    routes: tuple[str, ...]


class Materials:
    """Finds the one material that a name such as `AZ31_350C_1h Site 2` describes."""

    def __init__(self, materials: Sequence[Material]) -> None:
        self._materials = materials
        self._by_token: dict[str, set[int]] = defaultdict(set)
        for number, material in enumerate(materials):
            for tokens in map(tokens_of, (*material.names, material.alloy)):
                if any(map(str.isalpha, tokens)):  # a bare number could be anything
                    self._by_token[max(tokens, key=len)].add(number)

    def named_by(self, name: str) -> int | None:
        tokens = tokens_of(name)
        candidates = {number for token in tokens for number in self._by_token.get(token, ())}
        scores = {number: _agreement(self._materials[number], name, tokens) for number in candidates}
        best = [number for number, score in scores.items() if score == max(scores.values()) > 0]
        return best[0] if len(best) == 1 else None


def _agreement(material: Material, name: str, tokens: Tokens) -> int:
    """Count the tokens of the name that the material explains. It is none if the name leaves out its treatment."""
    named = max((len(part) for part in map(tokens_of, material.names) if contains(tokens, part)), default=0)
    parts = list(map(tokens_of, (material.alloy, *material.temperatures, *material.routes)))
    temperature, time, _ = parse_treatment(name)
    other_time = time is not None and material.time_h is not None and abs(time - material.time_h) > 1e-6
    other_heat = temperature is not None and not material.temperatures
    if other_time or other_heat or not all(contains(tokens, part) for part in parts):
        return named
    return max(named, sum(map(len, parts)) + (time is not None and material.time_h is not None))
