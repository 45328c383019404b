"""Writing tables for other programs."""

import json
from pathlib import Path

import pandas as pd

from grainkg_kg._runtime.files import write_bytes
from grainkg_kg.errors import GrainKGError, errors_about

TABLE_FORMATS = ("csv", "parquet")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a table as CSV or Parquet, as the ending of the path says."""
    if path.suffix.lower().lstrip(".") not in TABLE_FORMATS:
        raise GrainKGError(f"{path}: a table must be .csv or .parquet")
    with errors_about(path):
        write_bytes(path, table.to_parquet(index=False) if path.suffix.lower() == ".parquet" else csv_bytes(table))


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Return CSV that Excel opens as UTF-8, and in which text is never taken for a formula."""

    def escape_formula(value: object) -> object:
        value = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    columns = {}
    for name, column in table.items():
        columns[escape_formula(name)] = column if pd.api.types.is_numeric_dtype(column) else column.map(escape_formula)
    return pd.DataFrame(columns).to_csv(index=False).encode("utf-8-sig")
