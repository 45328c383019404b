"""Adding a sheet to a study, or taking one out. No row goes, or is doubled, unless the user says so."""

from contextlib import suppress
from pathlib import Path

from grainkg_kg._runtime.files import digest
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.errors import GrainKGError, counted, listed, naming
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.sheet.merge import merge_sheets
from grainkg_kg.sheet.revisions import Overlap, overlap
from grainkg_kg.sheet.roles import Role
from grainkg_kg.sheet.table import Workbook
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.sheets import StoredSheet, contents, parts_of, read_given, short_names, stored_given, understood


def same_file(source: str, path: Path) -> bool:
    return source == str(path.resolve()) or (Path(source).exists() and path.samefile(source))


def add_sheet(folder: StudyFolder, path: Path, samples: list[str], replace: bool) -> str:
    """Store a sheet, in place of its earlier self if it has one. Returns what became of it, in words."""
    given, stored = read_given(path), folder.sheets()
    with naming(path):
        workbook = understood(given, folder.settings.columns)
        here = [sheet for sheet in stored if _is_from(sheet, path)]
        fingerprint = digest(contents(workbook))
        if same := next((sheet for sheet in [*here, *stored] if sheet.fingerprint == fingerprint), None):
            if same in here and digest(stored_given(same.path)) != digest(given):
                folder.save_sheet(
                    same.source, given, workbook, same, same.order
                )  # as newest, it would undo corrections
            if not here or same in here:
                return "unchanged" if here else f"the same as {same.source}, which the study has"
        _check_joinable(workbook, samples)
        old, change = _earlier_self(workbook, path, stored, here, replace)
        others = [sheet for sheet in stored if sheet is not old]
        names = short_names([*(sheet.source for sheet in others), str(path.resolve())])
        # A sheet that cannot be used is refused before it is stored.
        merged = merge_sheets(dict(zip(names, [*(sheet.workbook for sheet in others), workbook], strict=True)), samples)
        merged.frames(samples, Frame())
        folder.save_sheet(str(path.resolve()), given, workbook, old)
        folder.remember(merged, samples)
    if old is None or change is None:
        return "added"
    earlier = "its earlier self" if old in here else old.source
    return f"replaced {earlier}, with {counted(change.changed, 'result')} changed and {change.gone:,} gone"


def refresh_sheets(folder: StudyFolder) -> None:
    """Store today's understanding of each sheet that an earlier release, or other roles, had understood."""
    for sheet in folder.sheets():
        if not sheet.is_current:
            folder.save_sheet(sheet.source, stored_given(sheet.path), sheet.workbook, sheet, sheet.order)


def sheet_named(folder: StudyFolder, name: str) -> StoredSheet | None:
    """Find a sheet by its path, or by as much of the path's end as tells it from the others."""
    stored, wanted = folder.sheets(), tuple(map(sample_key, parts_of(name)))
    found = [sheet for sheet in stored if sheet.source == name]
    found = found or [
        sheet for sheet in stored if tuple(map(sample_key, parts_of(sheet.source)))[-len(wanted) :] == wanted
    ]
    if len(found) != 1 and len(wanted) > 1:
        with suppress(OSError, ValueError):
            found = [sheet for sheet in stored if _is_from(sheet, Path(name))] or found
    found = [sheet for sheet in found if parts_of(sheet.source)[-1] == parts_of(name)[-1]] or found
    if len(found) > 1:
        choices = listed(short_names([sheet.source for sheet in found]))
        raise GrainKGError(f"{name} could be any of {len(found)} sheets. Name one of them: {choices}")
    return found[0] if found else None


def _is_from(sheet: StoredSheet, path: Path) -> bool:
    return sheet.beside == path.resolve() or same_file(sheet.source, path)


def _check_joinable(workbook: Workbook, samples: list[str]) -> None:
    describing: tuple[Role, ...] = ("sample", "condition", "alloy", "composition", "processing")
    if samples and not any(table.curves or table.having(*describing) for table in workbook.tables):
        raise GrainKGError("it has no column `sample`, `file`, `alloy` or `condition` to join its rows to the maps")


def _earlier_self(
    workbook: Workbook, path: Path, stored: list[StoredSheet], here: list[StoredSheet], replace: bool
) -> tuple[StoredSheet | None, Overlap | None]:
    """Find the stored sheet that this one is an edit of. Where that is in doubt, the user must say."""
    if here:
        change = overlap(here[-1].workbook, workbook)
        if not (replace or change.is_edit):
            raise GrainKGError(
                f"it has little in common with the sheet of this name that the study holds, whose "
                f"{counted(change.changed + change.gone, 'result')} would go. Rename this one to keep both, "
                "or give --replace"
            )
        return here[-1], change
    changes = [(sheet, overlap(sheet.workbook, workbook)) for sheet in stored]
    for sheet, change in sorted(changes, key=lambda pair: -max(pair[1].results, pair[1].numbers)):
        is_namesake = sample_key(parts_of(sheet.source)[-1]) == sample_key(path.name)
        is_copy = change.results > 0.5 and change.rows >= 0.5 and change.gone <= change.changed + 2
        if replace and (
            change.would_double
            or is_copy
            or (is_namesake and (change.rows >= 0.9 or (change.is_edit and change.results + change.numbers > 0)))
        ):
            return sheet, change
        # A sheet of another name may correct the samples that it names.
        if change.would_double and (is_namesake or not change.names_samples):
            raise GrainKGError(
                f"it looks like a corrected copy of {sheet.source}, and beside that some tests would count twice. "
                "Give --replace to put it in that sheet's place. If its tests are new, give it a column `batch`"
            )
    return None, None
