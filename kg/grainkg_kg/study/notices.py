"""All the notices of a study, and which of them the user has accepted."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from grainkg_kg._runtime.files import digest, write_text
from grainkg_kg.ebsd.frame import AUTO, specimen_matrix
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.notices import Notice, sentences
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.roles import chosen_roles
from grainkg_kg.study.comparability import find_doubts
from grainkg_kg.study.fields import ConditionMaps
from grainkg_kg.study.folder import ACCEPTED_FILE, SETTINGS_FILE, StudyFolder
from grainkg_kg.study.grain_values import lapsed_values
from grainkg_kg.study.records import Record

FIELDS = ["id", "text", "subjects", "cause", "remedy", "accepted"]


class NoticeGroup(NamedTuple):
    """The notices that share one cause, which are shown and accepted together."""

    notices: list[Notice]
    accepted: bool

    @property
    def id(self) -> str:
        return "n" + digest(sorted(map(_key, self.notices)))[:5]

    def __str__(self) -> str:
        _, cause, remedy, figure = self.notices[0]
        if figure:
            subjects = [f"{notice.subject} ({notice.figure})" for notice in self.notices]
            return sentences(f"{cause}: {listed(subjects, 8)}", remedy)
        return sentences(f"{listed((notice.subject for notice in self.notices), 8)}: {cause}", remedy)

    def as_json(self) -> dict[str, Any]:
        """Return the group as a row with the keys in `FIELDS`."""
        subjects, first = [notice.subject for notice in self.notices], self.notices[0]
        return dict(zip(FIELDS, (self.id, str(self), subjects, first.cause, first.remedy, self.accepted), strict=True))


def study_notices(folder: StudyFolder, records: Mapping[str, Record], sheet: Sheet) -> list[NoticeGroup]:
    """Gather the stored notices and those that follow from comparing samples. The accepted ones come last."""
    accepted, groups = _read_accepted(folder), defaultdict(list)
    for notice in dict.fromkeys(
        [*_all_notices(records, sheet), *lapsed_values(folder, records), *_unused_settings(folder, records, sheet)]
    ):
        groups[_key(notice) in accepted, notice.cause, notice.remedy].append(notice)
    unsorted = [NoticeGroup(notices, is_accepted) for (is_accepted, *_), notices in groups.items()]
    return sorted(unsorted, key=lambda group: group.accepted)


def accept(folder: StudyFolder, ids: Sequence[str], accepted: bool = True) -> None:
    """Stop these notices from recurring, or show them again. The word `all` stands for every one."""
    with folder.locked():
        records = folder.records()
        groups = {group.id: group for group in study_notices(folder, records, folder.sheet(list(records)))}
        wanted = list(groups) if "all" in ids else [name.strip().lower() for name in ids]
        if unknown := [name for name in wanted if name not in groups]:
            raise GrainKGError(f"the study has no notice {listed(unknown)}. It has: {listed(groups, 40) or 'none'}")
        keys = {_key(notice) for name in wanted for notice in groups[name].notices}
        kept = _read_accepted(folder) | keys if accepted else _read_accepted(folder) - keys
        write_text(folder.path / ACCEPTED_FILE, json.dumps(sorted(kept)))


def _all_notices(records: Mapping[str, Record], sheet: Sheet) -> Iterator[Notice]:
    for name, record in records.items():
        yield from (Notice(name, *notice) for notice in record.notices)
        if record.origin and (frame_notice := record.origin.notice(name)):
            yield frame_notice
    yield from _differently_mounted(records)
    yield from ConditionMaps(records, sheet).notices()
    for doubt in find_doubts({name: record.summary for name, record in records.items()}):
        yield from (Notice(name, doubt.reason, figure=figure) for name, figure in doubt.samples.items())
    yield from sheet.notices
    yield from sheet.measurements.notices
    yield from _untested(sheet)


def _unused_settings(folder: StudyFolder, records: Mapping[str, Record], sheet: Sheet) -> Iterator[Notice]:
    """Name the entries of the settings file that match nothing, as a misspelt one does."""
    settings, samples = folder.settings, set(map(sample_key, records))
    for name in settings.regions:
        if records and sample_key(name) not in samples:
            yield Notice(SETTINGS_FILE, f"[regions] names {name!r}, which is no sample", "Correct it, or take it out")
    for name in settings.maps.values():
        if records and sample_key(name) not in samples:
            yield Notice(SETTINGS_FILE, f"[maps] points at {name!r}, which is no sample", "Correct it, or take it out")
    for name, meant in unmatched_columns(folder).items():
        remedy = f"Write {meant!r} if that is meant" if meant else "Correct it, or take it out"
        yield Notice(SETTINGS_FILE, f"[columns] names {name!r}, which is no column of the sheets", remedy)


def unmatched_columns(folder: StudyFolder) -> dict[str, str | None]:
    """Return the names under `[columns]` that match no heading, each with the heading that is most like it."""
    roles = folder.settings.columns
    tables = [table for sheet in folder.sheets() for table in sheet.workbook.tables] if roles else []
    headings = {column.heading.casefold(): column.heading for table in tables for column in table.columns}
    unmatched = [name for name in roles if tables and not chosen_roles(headings.values(), {name: roles[name]})]
    return {
        name: headings.get(next(iter(get_close_matches(name.casefold(), headings, 1, 0.8)), "")) for name in unmatched
    }


def _differently_mounted(records: Mapping[str, Record]) -> Iterator[Notice]:
    """Name the maps whose RD was taken along another axis than that of most maps.

    Oxford's software shows RD across the map and EDAX's up it, so specimens that lay alike get different RDs.
    """
    rd_axis = cache(lambda map_axes: "xyz"[int(np.abs(specimen_matrix(map_axes)[0]).argmax())])
    rd_axes = {
        name: rd_axis(record.header["frame"]["map_axes"])
        for name, record in records.items()
        if record.has_map and record.origin and record.origin.asked.map_axes == AUTO
    }
    for usual, _ in Counter(rd_axes.values()).most_common(1):
        for name, axis in rd_axes.items():
            if axis != usual:
                yield Notice(
                    name,
                    f"RD is taken along the map's {axis}, as its own software shows it, but in most maps along {usual}",
                    "If the specimens were mounted alike, set `map_axes`",
                )


def _untested(sheet: Sheet) -> Iterator[Notice]:
    """Name maps with no tests when there are also tests with no maps, which suggests a name spelled in two ways."""
    tested, mapped = set(sheet.condition[sheet.has_result]), set(sheet.condition_of.values())
    if (mapped - tested) and (tested - mapped) and sheet.origins["table"].nunique() > 1:
        cause = f"it has maps and no tests, while these have tests and no maps: {listed(sorted(tested - mapped), 6)}"
        for name in sorted(mapped - tested):
            yield Notice(name, cause, "If two of them are one condition, describe it alike in both tables")


def _key(notice: Notice) -> str:
    return digest(notice.subject, notice.cause)


def _read_accepted(folder: StudyFolder) -> set[str]:
    try:
        return set(json.loads((folder.path / ACCEPTED_FILE).read_text(encoding="utf-8")))
    except (FileNotFoundError, ValueError, TypeError):  # then every notice is shown, which loses nothing
        return set()
