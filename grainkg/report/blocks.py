"""The blocks that a report is made of, in the form that its template lays out."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from grainkg_kg.plotting.files import data_url, figure_bytes
from grainkg_kg.plotting.labels import column_format, column_heading, format_number

_MAX_ROWS, _DPI, _PIXELS_PER_INCH = 300, 170, 112
# Only plain words count as code, so that markup in a user's text gains nothing from standing between backticks.
_CODE = re.compile(r"(?<![`\w])`([\w-][\w .,=/-]*)`(?![`\w])")


class Image(NamedTuple):
    """A figure as a `data:` address, with its width in pixels."""

    name: str
    address: str
    width: int


class Table(NamedTuple):
    """A table as text. `numeric` says of each column whether it holds numbers."""

    headings: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]


class Block(NamedTuple):
    """One heading, paragraph, highlighted note, table or row of figures."""

    kind: Literal["heading", "text", "note", "table", "figures"]
    content: str | Table | list[Image]


def split_code(message: str) -> list[tuple[str, bool]]:
    """Split a message into pieces, and say of each whether it was a `name` in backticks."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(_CODE.split(message))]


def figure_block(figures: dict[str, Figure]) -> Block:
    """Render these figures, each under the name that describes it."""
    images = [
        Image(name, data_url(figure_bytes(figure, dpi=_DPI)), round(_PIXELS_PER_INCH * figure.get_figwidth()))
        for name, figure in figures.items()
    ]
    return Block("figures", images)


def table_blocks(heading: str, table: pd.DataFrame) -> Iterator[Block]:
    """Yield a heading and a table, and a remark if the table is too long to show whole."""
    table = table.dropna(axis="columns", how="all")
    numeric = [pd.api.types.is_numeric_dtype(column) for _, column in table.items()]
    texts = [_as_text(column) for _, column in table[:_MAX_ROWS].items()]
    yield Block("heading", heading)
    yield Block(
        "table", Table([column_heading(name) for name in table.columns], numeric, list(zip(*texts, strict=True)))
    )
    if len(table) > _MAX_ROWS:
        yield Block("text", f"These are the first {_MAX_ROWS} of {len(table):,} rows.")


def _as_text(column: pd.Series) -> list[str]:
    if column.dtype != float:
        return [format_number(value) for value in column.tolist()]
    pattern = column_format(column)
    return ["–" if pd.isna(value) else pattern % value for value in column.tolist()]
