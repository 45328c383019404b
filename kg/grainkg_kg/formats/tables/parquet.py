"""Parquet tables from anywhere, sized before they are unpacked."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.cells import check_cells, most_cells_in
from grainkg_kg.notices import notify

_LONGEST_TEXT = 255
_MOST_COLUMNS = 200  # beside those that are needed
_DAMAGE = (pa.ArrowException, OSError, UnicodeDecodeError, KeyError)


def read_parquet(path: Path, is_needed: Callable[[str], bool]) -> pd.DataFrame:
    """Read the table, indexed from 1. A column that cannot be read is refused if it is needed, and else left out."""
    try:
        metadata = pq.read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
        rows = sum(abs(metadata.row_group(number).num_rows) for number in range(metadata.num_row_groups))
        needed = [name for name in schema.names if is_needed(name)]
        check_cells(rows * len(needed), most_cells_in(path))
        columns = {name: _read_column(path, metadata, schema, name, rows) for name in needed}
    except _DAMAGE as error:
        raise GrainKGError(f"it cannot be read as Parquet ({error})") from error
    others = [name for name in schema.names if name not in columns]
    room = min(most_cells_in(path) // max(rows, 1) - len(needed), _MOST_COLUMNS)
    if beyond := others[room:]:
        notify(path, f"it is too large for these columns to be read: {listed(beyond)}")
    for name in others[:room]:
        try:
            columns[name] = _read_column(path, metadata, schema, name, rows)
        except (GrainKGError, *_DAMAGE) as error:
            notify(path, f"the column {name!r} is left out ({error})")
    if not columns:  # in which case nothing bears out the number of rows
        return pd.DataFrame(columns=schema.names)
    in_order = {name: columns[name] for name in schema.names if name in columns}
    return pd.DataFrame(_range_index(schema, rows) | in_order, pd.RangeIndex(1, rows + 1))


def _read_column(path: Path, metadata: Any, schema: Any, name: str, rows: int) -> Any:
    place = schema.get_field_index(name)  # -1 if several columns have the name
    if place < 0 or pa.types.is_nested(schema[place].type) or pa.types.is_fixed_size_binary(schema[place].type):
        raise GrainKGError(f"its column {name!r} has several values in each row")
    # A text that is stored once may stand in every row, so it is measured before it is repeated.
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=[name]) as file:
        column = file.read([name], use_threads=False)[name]
    column.validate(full=True)
    if len(column) != rows:
        raise GrainKGError(f"its column {name!r} has {len(column):,} of the {rows:,} rows")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        return column.to_numpy()
    if pa.types.is_dictionary(column.type):
        for chunk in column.chunks:
            if (pc.max(pc.binary_length(chunk.dictionary.cast(pa.string()))).as_py() or 0) > _LONGEST_TEXT:
                raise GrainKGError(f"its column {name!r} holds a text of more than {_LONGEST_TEXT} bytes")
    return pd.array(column.cast(pa.large_string()), "str")


def _range_index(schema: Any, rows: int) -> dict[str, Any]:
    """Make the column of an index that counts, such as the grains' numbers, which pandas stores only as a note."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        numbers = np.int64(index["start"]) + np.int64(index["step"]) * np.arange(rows)
        return {str(index["name"]): numbers} if index["name"] else {}
    except (KeyError, OverflowError, TypeError, ValueError):  # there is no such note, or it is damaged
        return {}
