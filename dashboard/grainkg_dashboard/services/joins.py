"""How the rows of the sheets are joined to the maps, and what would mend that."""

from difflib import get_close_matches

from grainkg.report.snapshot import Snapshot
from grainkg_kg.sheet.vocabulary.names import name_key


def naming_columns(snapshot: Snapshot) -> dict[str, int]:
    """Count the maps that each column's cells would name, the best column first."""
    maps = {name_key(name, is_sample=True) for name in snapshot.records}
    counts = {
        str(name): len(maps & {name_key(text, is_sample=True) for text in cells.unique()})
        for name, cells in snapshot.sheet.cells.items()
    }
    return dict(sorted(counts.items(), key=lambda pair: -pair[1]))


def likeliest_first(row: str, maps: list[str]) -> list[str]:
    """Order maps by how like their names are to what a row calls its map."""
    return list(dict.fromkeys([*get_close_matches(row, maps, 5, 0), *maps]))
