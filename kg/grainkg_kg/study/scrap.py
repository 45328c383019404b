"""Deleting only what this computer has itself left over.

In a cloud drive files arrive in any order, so points with no record may just be early. A writer therefore marks the
contents that it is about to store or replace, and only marked ones are ever deleted.
"""

import platform
from collections.abc import Collection
from pathlib import Path

from grainkg_kg._runtime.files import delete, digest, reporting_full_disk
from grainkg_kg.study.records import Record

_FOLDER = ".scrap"


def mark(study: Path, record: Record) -> None:
    """Note that this record's points and overlays are scrap unless a stored record turns out to use them."""
    with reporting_full_disk(study):
        (study / _FOLDER).mkdir(exist_ok=True)
        (study / _FOLDER / f"{_computer()}_{record.fingerprint}_{record.overlay_key}").touch()


def marked_points(study: Path) -> set[str]:
    """Return the fingerprints that this computer has marked."""
    return {path.name.split("_")[1] for path in _marks(study)}


def delete_marked(study: Path, stored: Collection[Record]) -> None:
    """Delete the marked files that none of these records uses."""
    if not (marks := _marks(study)):
        return
    unused_points = marked_points(study) - {record.fingerprint for record in stored}
    unused_keys = {path.name.split("_")[2] for path in marks} - {record.overlay_key for record in stored}
    for fingerprint in unused_points:
        delete(study / "points" / f"{fingerprint}.parquet")
    for path in (study / "overlays").glob(f"{'?' * 12}_{'?' * 24}.parquet") if unused_keys else ():
        if path.stem.partition("_")[2] in unused_keys:
            delete(path)
    for path in marks:
        delete(path)


def _marks(study: Path) -> list[Path]:
    return list((study / _FOLDER).glob(f"{_computer()}_{'?' * 24}_{'?' * 24}"))


def _computer() -> str:
    return digest(platform.node())[:8]
