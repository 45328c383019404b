"""Writing tables for other programs."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from grainkg_kg._runtime.files import write_bytes
from grainkg_kg.errors import GrainKGError, errors_about

TABLE_FORMATS = ("csv", "parquet")

_EXCEL_ROWS = 1 << 20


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


def write_workbook(path: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write an Excel workbook with a worksheet for each table."""
    with errors_about(path):
        if large := [name for name, table in tables.items() if len(table) >= _EXCEL_ROWS]:
            raise GrainKGError(f"the table {large[0]} has more rows than a worksheet can. Write it as csv or parquet")
        write_bytes(path, workbook_bytes(tables))


def workbook_bytes(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return an Excel workbook with a worksheet for each table, in which text is never taken for a formula."""
    from openpyxl import Workbook  # which is slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    def as_cell(value: Any) -> Any:
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False)
        return ILLEGAL_CHARACTERS_RE.sub(" ", value) if isinstance(value, str) else None if pd.isna(value) else value

    book = Workbook()
    del book[book.sheetnames[0]]
    for name, table in tables.items():
        worksheet = book.create_sheet(name[:31])
        for values in [list(table.columns), *table.astype(object).to_numpy().tolist()]:
            worksheet.append(list(map(as_cell, values)))
        for cell in (cell for row in worksheet.iter_rows() for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
        for cell in worksheet[1]:
            cell.font = Font(bold=True)
            worksheet.column_dimensions[cell.column_letter].width = max(
                len(str(cell.value)) + 2, 20 if cell.column == 1 else 10
            )
        worksheet.freeze_panes = "B2"
    book.save(content := io.BytesIO())
    return content.getvalue()
