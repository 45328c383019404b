"""The files of a folder, and those that belong together by name."""

import re
from pathlib import Path

from grainkg_kg.errors import GrainKGError

TEXT_TABLES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def natural_order(name: str) -> list[tuple[str, int]]:
    """Return a sort key that puts slice 2 before slice 10."""
    return [(words, int(digits or -1)) for words, digits in re.findall(r"([^0-9]*)([0-9]{0,30})", name.casefold())]


def children(folder: Path) -> list[Path]:
    """List the files and folders in a folder that are not hidden, in natural order."""
    # Hidden names include the ._ twins that macOS leaves on USB drives.
    visible = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    return sorted(visible, key=lambda child: natural_order(child.stem))


def table_file(folder: Path, stem: str) -> Path | None:
    """Find the folder's table of this name, in whichever format it is."""
    by_name = {path.name.lower(): path for path in folder.iterdir()}
    names = (stem + ending for ending in (".parquet", *TEXT_TABLES, *WORKBOOKS))
    return next((by_name[name] for name in names if name in by_name), None)


def channel_pair(path: Path) -> tuple[Path, Path]:
    """Return the .cpr and the .crc, given either."""
    is_header = path.suffix.lower() == ".cpr"
    wanted = path.stem + (".crc" if is_header else ".cpr")
    partners = [other for other in path.parent.iterdir() if other.name.casefold() == wanted.casefold()]
    partners = [other for other in partners if other.is_file()]
    partners = [other for other in partners if other.stem == path.stem] or partners
    if len(partners) != 1:
        raise GrainKGError(
            f"it needs one file {wanted} beside it, and there {'are several' if partners else 'is none'}"
        )
    return (path, partners[0]) if is_header else (partners[0], path)
