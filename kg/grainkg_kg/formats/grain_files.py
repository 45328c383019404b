"""ATEX's and OIM's grain files: finding each one's file of boundaries, and reading the two as one sample."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import EDAX
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats import atex, oim
from grainkg_kg.formats.common import angles, kinds
from grainkg_kg.formats.grain_tables import SampleRows, from_a_star
from grainkg_kg.grains.microstructure import Columns
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.notices import collecting_notices, notify

_PARTNERS = {kinds.ATEX_GRAINS: kinds.ATEX_NEIGHBOURS, kinds.OIM_GRAINS: kinds.OIM_BOUNDARIES}
_ROLE_WORDS = re.compile(r"infos|grains?|file|type[\W_]?2|gf2|neighbou?rs?|reconstructed|boundar(?:y|ies)|r[cg]?b\b")


def match_files(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    """Find each grain file and boundary file among `paths`, with the files that could be its partner."""
    kind = {path: kinds.kind_of(path) for path in paths}
    matches: dict[Path, list[Path]] = {}
    for grain_kind, boundary_kind in _PARTNERS.items():
        grains = [path for path in kind if kind[path] == grain_kind]
        boundaries = [path for path in kind if kind[path] == boundary_kind]
        matches |= {path: [] for path in grains + boundaries}
        for a, b in _match_partners(grains, boundaries, grain_kind):
            matches[a].append(b)
            matches[b].append(a)
    return matches


def is_grain_file(path: Path) -> bool:
    """Tell whether ATEX or OIM wrote this file as a table of grains."""
    return kinds.kind_of(path) in _PARTNERS


def sample_name(path: Path) -> str:
    """Name the sample after its file, or after its folder if the file has the name that every export has."""
    return path.resolve().parent.name if path.stem.lower() in ("atex_out_infosgrains", "grains") else path.stem.strip()


def read_grain_file(path: Path, partner: Path | None, fallback: Phase | None) -> GrainTable:
    """Read a grain file, and its file of boundaries if it has one, as one sample."""
    is_atex = kinds.kind_of(path) == kinds.ATEX_GRAINS
    reader = atex if is_atex else oim
    with np.errstate(all="ignore"):
        with errors_about(path):
            grains, pairs = reader.read_grains(path)
            if not len(grains["grain"]):
                raise GrainKGError("it has a header but no grains")
        if partner:
            with errors_about(partner):
                boundaries = reader.read_boundaries(partner)
                if not reader.belong_together(grains, pairs, boundaries):
                    raise GrainKGError(f"its grains are not those of {path.name}. Export both from the same grains")
                pairs = atex.in_micrometres(path, grains, boundaries) if is_atex else oim.as_pairs(boundaries)
        else:
            lacking = "boundary lengths" if len(pairs["grain_a"]) else "neighbours"
            notify(path, f"no file of boundaries was found beside it, so its grains have no {lacking}")
        with errors_about(path):
            table = SampleRows(path.stem, grains, _drop_unlisted(path, grains, pairs), fallback).table()
    if not is_atex:
        return replace(table, frame=EDAX)
    return from_a_star(table) if angles.x_is_a_star(path, table.phases, fallback, "a*") else table


def _match_partners(grains: list[Path], boundaries: list[Path], kind: str) -> list[tuple[Path, Path]]:
    """Pair the files by name where that settles it, and the rest by content."""
    if len(grains) == len(boundaries) == 1:
        return [(grains[0], boundaries[0])]
    reader = atex if kind == kinds.ATEX_GRAINS else oim
    read_grains, read_boundaries = cache(reader.read_grains), cache(reader.read_boundaries)

    def fit(a: Path, b: Path) -> bool:
        try:
            with collecting_notices():  # notices are given when the files are read as a sample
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


def _drop_unlisted(path: Path, grains: Columns, pairs: Columns) -> Columns:
    """Drop the boundaries of small grains that the grain file leaves out."""
    known = np.isin(pairs["grain_a"], grains["grain"]) & np.isin(pairs["grain_b"], grains["grain"])
    if not known.all():
        notify(path, f"{np.sum(~known)} boundaries touch grains that it does not list, and are left out")
    return {name: values[known] for name, values in pairs.items()}
