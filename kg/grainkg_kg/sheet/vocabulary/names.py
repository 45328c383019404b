"""Comparing names, and finding the material that a file's name describes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.sheet.vocabulary.treatments import parse_treatment

Tokens = tuple[str, ...]

# A specimen's name that only counts, such as 2, #2, S2, b or ii.
ORDINAL = r"(?i)(?:#|no\.? ?|s|t|r|p|test ?|rep ?|spec(?:imen)? ?|sample ?|[rtned]d ?)?[-_]?\d{1,3}|[a-f]|i{1,3}|iv|v"

_PATH = re.compile(rf"(?:.*[/\\])?(.*)(?:{'|'.join(map(re.escape, FORMATS))})")


def name_key(name: str, is_sample: bool) -> str:
    """Reduce a name to what its spellings share. A sample's loses its folder and extension too."""
    key = sample_key(name)
    if is_sample:
        return re.sub(r"[\s_-]+", "_", path[1] if (path := _PATH.fullmatch(key)) else key)
    return re.sub(r"(?<!\d)[\s_–-]++|(?<=\d)[\s_–-]++(?!\d)", "", key) or key


def tokenise(name: str) -> Tokens:
    """Cut a name into its runs of letters and its numbers."""
    return tuple(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", name.casefold()))


def contains(tokens: Tokens, part: Tokens) -> bool:
    """Tell whether `part` is an unbroken run of `tokens`."""
    return bool(part) and any(tokens[start : start + len(part)] == part for start in range(len(tokens)))


class Material(NamedTuple):
    """What a file's name could say of a condition: one of its `names`, or its alloy and treatment."""

    names: tuple[str, ...]
    alloy: str
    temperatures: tuple[str, ...]  # as the sheet writes them
    time_h: float | None
    routes: tuple[str, ...]


class MaterialIndex:
    """An index of materials by the words of their names."""

    def __init__(self, materials: Sequence[Material]) -> None:
        self._materials = materials
        self._by_token: dict[str, set[int]] = defaultdict(set)
        for number, material in enumerate(materials):
            for tokens in map(tokenise, (*material.names, material.alloy)):
                if any(map(str.isalpha, tokens)):  # a bare number could be anything
                    self._by_token[max(tokens, key=len)].add(number)

    def find(self, name: str) -> int | None:
        """Return the place of the one material that a name such as `AZ31_350C_1h Site 2` describes, or None."""
        tokens = tokenise(name)
        candidates = {number for token in tokens for number in self._by_token.get(token, ())}
        scores = {number: _count_matching_tokens(self._materials[number], name, tokens) for number in candidates}
        best = [number for number, score in scores.items() if score == max(scores.values()) > 0]
        return best[0] if len(best) == 1 else None


def _count_matching_tokens(material: Material, name: str, tokens: Tokens) -> int:
    """Count the tokens of the name that the material explains. Its alloy counts only with its whole treatment."""
    named = max((len(part) for part in map(tokenise, material.names) if contains(tokens, part)), default=0)
    parts = list(map(tokenise, (material.alloy, *material.temperatures, *material.routes)))
    temperature, time, _ = parse_treatment(name)
    if temperature is not None and not material.temperatures:
        return named
    if not all(contains(tokens, part) for part in parts):
        return named
    described = sum(map(len, parts))
    if time is None or material.time_h is None:
        return max(named, described)
    return named if abs(time - material.time_h) > 1e-6 else max(named, described + 1)
