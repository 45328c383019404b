"""The files of a folder, and those that belong together by name."""

import re
from pathlib import Path

from grainkg_kg.errors import GrainKGError

TEXT_TABLES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def natural_order(name: str) -> list[tuple[str, int]]:
    """A key that puts slice 2 before slice 10."""
    return [(words, int(digits or -1)) for words, digits in re.findall(r"([^0-9]*)([0-9]{0,30})", name.casefold())]


def children(folder: Path) -> list[Path]:
    # Hidden names include the ._ twins that macOS leaves on USB drives.
    visible = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    return sorted(visible, key=lambda child: natural_order(child.stem))


def table_file(folder: Path, stem: str) -> Path | None:
    found = {path.name.lower(): path for path in folder.iterdir()}
    return next((found[name] for end in (".parquet", *TEXT_TABLES, *WORKBOOKS) if (name := stem + end) in found), None)


def channel_pair(path: Path) -> tuple[Path, Path]:
    """The .cpr and the .crc, given either."""
    is_header = path.suffix.lower() == ".cpr"
    wanted = path.stem + (".crc" if is_header else ".cpr")
    found = [other for other in path.parent.iterdir() if other.name.casefold() == wanted.casefold() and other.is_file()]
    found = [other for other in found if other.stem == path.stem] or found
    if len(found) != 1:
        raise GrainKGError(f"it needs one file {wanted} beside it, and there {'are several' if found else 'is none'}")
    return (path, found[0]) if is_header else (found[0], path)
