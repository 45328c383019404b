"""Naming files that differ only in their ending, so that each keeps the sample that it has become."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from grainkg_kg.formats.common.written import CLEANED
from grainkg_kg.formats.discovery.sources import Source, is_one_map, name_with_suffix, sample_key
from grainkg_kg.notices import notify
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record
from grainkg_kg.study.sheet_intake import is_same_file


def match_stored_names(
    folder: StudyFolder, sources: Sequence[Source], stored: Mapping[str, Record], replacing: bool
) -> tuple[list[Source], list[str]]:
    """Return the sources under their stored names, and the stored samples that one repeats in another format.

    `stored` is keyed by `sample_key`. With `replacing`, a file that comes alone takes the place of its namesake.
    """
    named, repeated = [], []
    takes_over = replacing and len(sources) == 1
    for source in sources:
        plain = replace(source, name=source.path.stem.strip())
        suffixed = name_with_suffix(plain)
        stored_plain, stored_suffixed = stored.get(sample_key(plain.name)), stored.get(sample_key(suffixed.name))
        if source.name not in (plain.name, suffixed.name) or not (stored_plain or stored_suffixed):
            named.append(source)
        elif stored_suffixed and is_same_file(stored_suffixed.source, source.path):
            named.append(suffixed)
        elif stored_plain and is_same_file(stored_plain.source, source.path):
            named.append(plain)
        elif not (stored_plain and _differ_in_format(Path(stored_plain.source), source.path)) or takes_over:
            named.append(source)
        elif is_one_map(partial(folder.load_as_measured, stored_plain.name), source.read):
            repeated.append(stored_plain.name)
        else:
            named.append(suffixed)
    return named, repeated


def without_own_exports(sources: Sequence[Source], stored: Mapping[str, Record], named: Sequence[Path]) -> list[Source]:
    """Pass over the cleaned copies of samples that an export left in a folder of maps. They would count twice."""
    known, kept = {*stored, *(sample_key(source.name) for source in sources)}, []
    for source in sources:
        original = source.path.stem.removesuffix(CLEANED)
        if original != source.path.stem and sample_key(original) in known and source.path not in named:
            notify(source.path, f"taken for a cleaned copy of {original}, and passed over", "To add it, name the file")
        else:
            kept.append(source)
    return kept


def _differ_in_format(stored: Path, new: Path) -> bool:
    return stored.parent == new.resolve().parent and stored.suffix.lower() != new.suffix.lower()
