"""Writing tables for other programs."""

import json
from pathlib import Path

import pandas as pd

from grainkg_kg._runtime.files import write_bytes
from grainkg_kg.errors import GrainKGError, naming

TABLE_FORMATS = ("csv", "parquet")


def write_table(path: Path, table: pd.DataFrame) -> None:
    if path.suffix.lower().lstrip(".") not in TABLE_FORMATS:
        raise GrainKGError(f"{path}: a table must be .csv or .parquet")
    with naming(path):
        write_bytes(path, table.to_parquet(index=False) if path.suffix.lower() == ".parquet" else csv_bytes(table))


def csv_bytes(table: pd.DataFrame) -> bytes:
    """CSV that Excel opens as UTF-8, and in which text is never taken for a formula."""

    def inert(value: object) -> object:
        value = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    safe = pd.DataFrame(
        {inert(name): own if pd.api.types.is_numeric_dtype(own) else own.map(inert) for name, own in table.items()}
    )
    return safe.to_csv(index=False).encode("utf-8-sig")
