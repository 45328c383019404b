"""ATEX's and OIM's grain files: finding each one's file of boundaries, and reading the two as one sample."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import EDAX
from grainkg_kg.errors import GrainKGError, naming
from grainkg_kg.formats import atex, oim
from grainkg_kg.formats.common import angles
from grainkg_kg.formats.discovery import kinds
from grainkg_kg.formats.grain_tables import SampleRows, from_a_star
from grainkg_kg.grains.microstructure import Columns
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.notices import notify

_PARTNERS = {kinds.ATEX_GRAINS: kinds.ATEX_NEIGHBOURS, kinds.OIM_GRAINS: kinds.OIM_BOUNDARIES}
_ROLE_WORDS = re.compile(r"infos|grains?|file|type[\W_]?2|gf2|neighbou?rs?|reconstructed|boundar(?:y|ies)|r[cg]?b\b")


def match_files(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    """Each grain file and boundary file among `paths`, with the files that could be its partner."""
    kind = {path: kinds.kind_of(path) for path in paths}
    matches: dict[Path, list[Path]] = {}
    for grain_kind, boundary_kind in _PARTNERS.items():
        grains, boundaries = ([path for path in kind if kind[path] == own] for own in (grain_kind, boundary_kind))
        matches |= {path: [] for path in grains + boundaries}
        for a, b in _pairs(grains, boundaries, grain_kind):
            matches[a].append(b)
            matches[b].append(a)
    return matches


def is_grain_file(path: Path) -> bool:
    return kinds.kind_of(path) in _PARTNERS


def sample_name(path: Path) -> str:
    """ATEX gives every export the same name, so there the folder tells samples apart."""
    return path.resolve().parent.name if path.stem.lower() in ("atex_out_infosgrains", "grains") else path.stem.strip()


def read_grain_file(path: Path, partner: Path | None, fallback: Phase | None) -> GrainTable:
    is_atex = kinds.kind_of(path) == kinds.ATEX_GRAINS
    reader = atex if is_atex else oim
    with np.errstate(all="ignore"):
        with naming(path):
            grains, pairs = reader.read_grains(path)
            if not len(grains["grain"]):
                raise GrainKGError("it has a header but no grains")
        if partner:
            with naming(partner):
                boundaries = reader.read_boundaries(partner)
                if not reader.belong_together(grains, pairs, boundaries):
                    raise GrainKGError(f"its grains are not those of {path.name}. Export both from the same grains")
                pairs = atex.in_micrometres(path, grains, boundaries) if is_atex else oim.as_pairs(boundaries)
        else:
            lacking = "boundary lengths" if len(pairs["grain_a"]) else "neighbours"
            notify(path, f"no file of boundaries was found beside it, so its grains have no {lacking}")
        with naming(path):
            table = SampleRows(path.stem, grains, _among(path, grains, pairs), fallback).table()
    if not is_atex:
        return replace(table, frame=EDAX)
    return from_a_star(table) if angles.x_is_a_star(path, table.phases, fallback, "a*") else table


def _pairs(grains: list[Path], boundaries: list[Path], kind: str) -> list[tuple[Path, Path]]:
    """By name where that settles it, and the rest by content."""
    if len(grains) == len(boundaries) == 1:
        return [(grains[0], boundaries[0])]
    reader = atex if kind == kinds.ATEX_GRAINS else oim
    read_grains, read_boundaries = cache(reader.read_grains), cache(reader.read_boundaries)

    def fit(a: Path, b: Path) -> bool:
        try:
            return bool(reader.belong_together(*read_grains(a), read_boundaries(b)))
        except (GrainKGError, OSError):  # reading it as a sample reports the fault
            return False

    key = {
        path: (path.parent, re.sub(r"[\W_]", "", _ROLE_WORDS.sub("", path.stem.lower())))
        for path in grains + boundaries
    }
    named = [(a, b) for a in grains for b in boundaries if key[a] == key[b]]
    taken = {path for pair in named for path in pair}
    return named + [(a, b) for a in grains for b in boundaries if not {a, b} & taken and fit(a, b)]


def _among(path: Path, grains: Columns, pairs: Columns) -> Columns:
    """A grain file may leave out small grains, which its neighbours still touch."""
    known = np.isin(pairs["grain_a"], grains["grain"]) & np.isin(pairs["grain_b"], grains["grain"])
    if not known.all():
        notify(path, f"{np.sum(~known)} boundaries touch grains that it does not list, and are left out")
    return {name: values[known] for name, values in pairs.items()}
