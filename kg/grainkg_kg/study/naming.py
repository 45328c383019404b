"""Naming files that differ only in their ending, so that each keeps the sample that it has become."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from grainkg_kg.formats.discovery.sources import Source, is_one_map, sample_key, with_ending
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record
from grainkg_kg.study.sheet_intake import same_file


def named_as_stored(
    folder: StudyFolder, sources: Sequence[Source], stored: Mapping[str, Record], replacing: bool
) -> tuple[list[Source], list[str]]:
    """Give the sources under their right names, and the stored samples that some only repeat in another format.

    `stored` is by `sample_key`. With `replacing`, a file that comes alone takes the place of its namesake.
    """
    named, repeated = [], []
    for source in sources:
        stem = source.path.stem.strip()
        plain, longer = replace(source, name=stem), with_ending(replace(source, name=stem))
        first, second = stored.get(sample_key(plain.name)), stored.get(sample_key(longer.name))
        if source.name not in (plain.name, longer.name) or not (first or second):
            named.append(source)
        elif second and same_file(second.source, source.path):
            named.append(longer)
        elif first and same_file(first.source, source.path):
            named.append(plain)
        elif not (first and _are_siblings(Path(first.source), source.path)) or (replacing and len(sources) == 1):
            named.append(source)
        elif is_one_map(partial(folder.measured, first.name), source.read):
            repeated.append(first.name)
        else:
            named.append(longer)
    return named, repeated


def _are_siblings(stored: Path, new: Path) -> bool:
    return stored.parent == new.resolve().parent and stored.suffix.lower() != new.suffix.lower()
