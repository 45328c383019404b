"""Adding a sheet to a study, or taking one out. No row goes, or is doubled, unless the user says so."""

from contextlib import suppress
from pathlib import Path

from grainkg_kg._runtime.files import digest
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.errors import GrainKGError, counted, errors_about, listed
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.merging.revisions import Overlap, measure_overlap
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.sheet.tables.table import Workbook
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.places import parts_of
from grainkg_kg.study.sheets import (
    StoredSheet,
    parse_workbook,
    read_sheet_file,
    read_stored_file,
    short_names,
    table_contents,
)


def is_same_file(source: str, path: Path) -> bool:
    """Return whether a stored source is the file at `path`, by its name or through a link."""
    return source == str(path.resolve()) or (
        Path(source).is_absolute() and Path(source).exists() and path.samefile(source)
    )


def add_sheet(folder: StudyFolder, path: Path, samples: list[str], replace: bool) -> str:
    """Store a sheet, in place of its earlier version if it has one. Return what became of it, in words."""
    file, stored = read_sheet_file(path), folder.sheets()
    with errors_about(path):
        workbook = parse_workbook(file, folder.settings.columns)
        from_path = [sheet for sheet in stored if _is_from(sheet, path)]
        fingerprint = digest(table_contents(workbook))
        if same := next((sheet for sheet in [*from_path, *stored] if sheet.fingerprint == fingerprint), None):
            if same in from_path and digest(read_stored_file(same.path)) != digest(file):
                # It keeps its order: as the newest sheet it would undo later corrections.
                folder.save_sheet(same.source, file, workbook, same, same.order)
            if same in from_path:
                return "unchanged"
            if not from_path:
                return f"the same as {same.source}, which the study has"
        _check_joinable(workbook, samples)
        old, change = _find_earlier_version(workbook, path, stored, from_path, replace)
        others = [sheet for sheet in stored if sheet is not old]
        names = short_names([*(sheet.source for sheet in others), str(path.resolve())])
        # A sheet that cannot be used is refused before it is stored.
        merged = merge_sheets(dict(zip(names, [*(sheet.workbook for sheet in others), workbook], strict=True)), samples)
        merged.frames(samples, Frame())
        folder.save_sheet(str(path.resolve()), file, workbook, old)
        folder.cache_sheet(merged, samples)
    if old is None or change is None:
        return "added"
    earlier = "its earlier self" if old in from_path else old.source
    return f"replaced {earlier}, with {counted(change.changed, 'result')} changed and {change.gone:,} gone"


def refresh_sheets(folder: StudyFolder) -> None:
    """Store afresh each sheet whose tables were parsed by other code, or with other roles."""
    for sheet in folder.sheets():
        if not sheet.is_current:
            folder.save_sheet(sheet.source, read_stored_file(sheet.path), sheet.workbook, sheet, sheet.order)


def find_sheet(folder: StudyFolder, name: str) -> StoredSheet | None:
    """Find a sheet by its path, or by as much of the path's end as tells it from the others."""
    stored, ending = folder.sheets(), _path_keys(name)
    matches = [sheet for sheet in stored if sheet.source == name]
    matches = matches or [sheet for sheet in stored if _path_keys(sheet.source)[-len(ending) :] == ending]
    if len(matches) != 1 and len(ending) > 1:
        with suppress(OSError, ValueError):
            matches = [sheet for sheet in stored if _is_from(sheet, Path(name))] or matches
    # Of names that differ only in letter case, the exact one is meant.
    matches = [sheet for sheet in matches if parts_of(sheet.source)[-1] == parts_of(name)[-1]] or matches
    if len(matches) > 1:
        choices = listed(short_names([sheet.source for sheet in matches]))
        raise GrainKGError(f"{name} could be any of {len(matches)} sheets. Name one of them: {choices}")
    return matches[0] if matches else None


def _path_keys(path: str) -> list[str]:
    return [sample_key(part) for part in parts_of(path)]


def _is_from(sheet: StoredSheet, path: Path) -> bool:
    return sheet.beside == path.resolve() or is_same_file(sheet.source, path)


def _check_joinable(workbook: Workbook, samples: list[str]) -> None:
    describing: tuple[Role, ...] = ("sample", "condition", "alloy", "composition", "processing")
    if samples and not any(table.curves or table.with_role(*describing) for table in workbook.tables):
        raise GrainKGError("it has no column `sample`, `file`, `alloy` or `condition` to join its rows to the maps")


def _find_earlier_version(
    workbook: Workbook, path: Path, stored: list[StoredSheet], from_path: list[StoredSheet], replace: bool
) -> tuple[StoredSheet | None, Overlap | None]:
    """Find the stored sheet that this one is an edit of. Where that is in doubt, the user must say."""
    if from_path:
        change = measure_overlap(from_path[-1].workbook, workbook)
        if not (replace or change.is_edit):
            raise GrainKGError(
                f"it has little in common with the sheet of this name that the study holds, whose "
                f"{counted(change.changed + change.gone, 'result')} would go. Rename this one to keep both, "
                "or set `replace`"
            )
        return from_path[-1], change
    changes = [(sheet, measure_overlap(sheet.workbook, workbook)) for sheet in stored]
    for sheet, change in sorted(changes, key=lambda pair: -max(pair[1].results, pair[1].numbers)):
        is_namesake = sample_key(parts_of(sheet.source)[-1]) == sample_key(path.name)
        is_copy = change.results > 0.5 and change.rows >= 0.5 and change.gone <= change.changed + 2
        is_edited = change.rows >= 0.9 or (change.is_edit and change.results + change.numbers > 0)
        if replace and (change.would_count_twice or is_copy or (is_namesake and is_edited)):
            return sheet, change
        # A sheet of another name may correct the samples that it names.
        if change.would_count_twice and (is_namesake or not change.names_samples):
            raise GrainKGError(
                f"it looks like a corrected copy of {sheet.source}, and beside that some tests would count twice. "
                "Set `replace` to put it in that sheet's place. If its tests are new, give it a column `batch`"
            )
    return None, None
