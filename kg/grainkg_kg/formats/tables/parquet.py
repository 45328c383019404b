"""Parquet tables from anywhere, sized before they are unpacked."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.cells import check_cells, most_cells_in

_LONGEST_TEXT = 255


def read_parquet(path: Path, is_wanted: Callable[[str], bool]) -> pd.DataFrame:
    """The table, indexed from 1. Columns that are not wanted are blank, and are never unpacked."""
    try:
        metadata = pq.read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
        wanted = [field.name for field in schema if is_wanted(field.name)]
        for field in schema:
            if field.name in wanted and (pa.types.is_nested(field.type) or wanted.count(field.name) > 1):
                raise GrainKGError(f"its column {field.name!r} has several values in each row")
        rows = sum(abs(metadata.row_group(number).num_rows) for number in range(metadata.num_row_groups))
        check_cells(rows * len(wanted), most_cells_in(path))
        # A text that is stored once may stand in every row, so it is measured before it is repeated.
        with pq.ParquetFile(path, read_dictionary=wanted) as file:
            table = file.read(wanted, use_threads=False)
        table.validate(full=True)
        columns = {name: _values(name, table[name]) for name in wanted}
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise GrainKGError(f"it cannot be read as Parquet ({error})") from error
    blank = pd.arrays.SparseArray(np.full(len(table) if wanted else 0, np.nan))
    columns = _counted_index(schema, len(blank)) | dict.fromkeys(schema.names, blank) | columns
    return pd.DataFrame(columns, pd.RangeIndex(1, len(blank) + 1))


def _values(name: str, column: Any) -> Any:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        return column.to_numpy()
    if pa.types.is_dictionary(column.type):
        for chunk in column.chunks:
            if (pc.max(pc.binary_length(chunk.dictionary.cast(pa.string()))).as_py() or 0) > _LONGEST_TEXT:
                raise GrainKGError(f"its column {name!r} holds a text of more than {_LONGEST_TEXT} bytes")
    return pd.array(column.cast(pa.large_string()), "str")


def _counted_index(schema: Any, rows: int) -> dict[str, Any]:
    """pandas stores an index that counts, such as the grains' numbers, as a note and not as a column."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        counted = np.int64(index["start"]) + np.int64(index["step"]) * np.arange(rows)
        return {str(index["name"]): counted} if index["name"] else {}
    except (KeyError, OverflowError, TypeError, ValueError):  # there is no such note, or it is damaged
        return {}
