"""Printing. Users' text is never read as markup or as terminal codes."""

import json
import logging
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from grainkg_kg.errors import listed

SIMULATED = "These results come from simulated data."
HOW_TO_ACCEPT = "`grainkg notices` lists the warnings again, and `grainkg notices accept ID` stops one from recurring."

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class StderrHandler(logging.Handler):
    """Prints grainkg's log on standard error, with warnings and errors marked."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        print(_CONTROL.sub("?", prefix + record.getMessage()), file=sys.stderr)


def print_line(text: str = "") -> None:
    """Print text, with ? for control codes and for what the terminal cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    print(_CONTROL.sub("?", text).encode(encoding, "replace").decode(encoding), flush=True)


def print_json(document: Any) -> None:
    """Print one JSON document, with null for NaN and infinity."""
    print(json.dumps(_without_nan(document), indent=2))


def print_json_list(documents: Iterable[Any]) -> None:
    """Print a JSON list as its members are made, so that they need not all be in memory."""
    print("[")
    for number, document in enumerate(documents):
        print(("," if number else "") + json.dumps(_without_nan(document)))
    print("]")


def print_table(rows: Sequence[Mapping[Any, Any]], headings: Mapping[str, str] | None = None) -> None:
    """Print rows in aligned columns that are never cut or wrapped. `headings` chooses and renames the columns."""
    headings = headings or {key: key for row in rows for key in row}
    columns = []
    for key, heading in headings.items():
        values = [row.get(key) for row in rows]
        cells = [heading, *map(_cell, values)]
        width = max(map(len, cells))
        numeric = all(isinstance(value, int | float | None) for value in values)
        cells.insert(1, "-" * width)
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    for line in zip(*columns, strict=True):
        print_line("  ".join(line).rstrip())


def print_notes(notes: Iterable[str], simulated: bool, out: object) -> None:
    """Print a result's notes, and where its tables and figures are."""
    for note in notes:
        print_line(note)
    if simulated:
        print_line(SIMULATED)
    print_line(f"Tables and figures are in {out}." if out else "For tables and figures, give --out DIR.")


def log_warnings(warnings: Iterable[str]) -> None:
    """Log each text as a warning."""
    for warning in warnings:
        logging.getLogger("grainkg").warning("%s", warning)


def print_fields(fields: Mapping[str, Any]) -> None:
    """Print a line for each name and its value."""
    width = max(map(len, fields))
    for name, value in fields.items():
        print_line(f"{name:<{width}}  {_cell(value)}")


def print_join(columns: Mapping[str, str], rows: Iterable[str], samples: Iterable[str]) -> None:
    """Print the role of each column of the sheet, and the rows and maps that found no partner."""
    if columns:
        print_line("Columns of the sheet (correct a role under [columns] in grainkg.toml):")
        roles = dict.fromkeys(columns.values())
        print_fields({f"  {role}": listed((name for name in columns if columns[name] == role), 40) for role in roles})
    for label, names in (("Rows with no map", list(rows)), ("Maps with no row", list(samples))):
        if names:
            print_line(f"{label} ({len(names)}): {listed(names, 40)}")


def print_extrapolations(samples: Iterable[tuple[str, object]]) -> None:
    """Print why each sample lies outside the training data, for those that have a reason."""
    for sample, reasons in dict.fromkeys(samples):
        if isinstance(reasons, str):
            print_line(f"{sample} lies outside the training data, so do not trust its value or interval: {reasons}.")


def _cell(value: Any) -> str:
    value = _without_nan(value)
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "-" if value is None else " ".join(str(value).split())


def _without_nan(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nan(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
