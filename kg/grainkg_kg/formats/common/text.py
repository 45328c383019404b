"""Text maps: a header, then rows of numbers. Parsing is most of a map's cost, so it is compiled."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.ebsd.grid import MAX_POINTS, check_size
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.decoding import decode
from grainkg_kg.notices import notify

_HEADER_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 20
_POWERS_OF_TEN = 10.0 ** np.arange(-400, 309, dtype=float)
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_ENOUGH = 10**17  # digits beyond these would overflow, and single precision has no use for them
_TAB, _LF, _CR, _SPACE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _SEMICOLON, _E, _N = b"\t\n\r +,-.0;en"


class Header(NamedTuple):
    """The lines above the numbers of a text map, and its first row of numbers."""

    lines: list[str]
    first_row: str
    offset: int  # of the first row, in bytes

    @property
    def comma_separated(self) -> bool:
        return "," in self.first_row and (", " in self.first_row or not re.search(r"[\s;]", self.first_row))

    @property
    def width(self) -> int:
        return len(re.findall(r"[^\s;,]+" if self.comma_separated else r"[^\s;]+", self.first_row))


def read_header(path: Path, is_row: Callable[[str, list[str]], bool]) -> Header:
    """Read the lines before the first one of which `is_row(line, lines_so_far)` is true."""
    with path.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    if not head.strip():
        raise GrainKGError("the file is empty")
    lines: list[str] = []
    offset = 0
    for raw in head.splitlines(keepends=True):
        line = decode_header(raw).strip()
        if line and is_row(line, lines):
            return Header(lines, line, offset)
        lines.append(line)
        offset += len(raw)
    return Header(lines, "", offset)


def decode_header(raw: bytes) -> str:
    """Read a header, which the vendors' programs write in UTF-8 or in the code page of Western Windows."""
    # ASCII spares most maps the time to import the library.
    return raw.decode() if raw.isascii() else decode(raw, "cp1252", "latin_1") or ""


def find_numbers(text: str) -> list[float]:
    """Return every number in the text, whether it has a decimal point or a decimal comma."""
    return [float(number.replace(",", ".")) for number in re.findall(_NUMBER, text)]


def first_number(text: str) -> float:
    """Return the first number in the text, or 0 if there is none."""
    return next(iter(find_numbers(text)), 0.0)


def read_columns(path: Path, header: Header, wanted: list[int], width: int | None = None) -> list[Array]:
    """Read the columns at these positions, in single precision. Rows must be `width` wide, or as wide as the first."""
    width = width or header.width
    slot = np.full(width, -1)
    slot[wanted] = np.arange(len(wanted))
    # Room for as many rows as the file could hold. Pages that stay untouched cost no memory.
    columns = [np.empty(min(path.stat().st_size // (2 * width) + 1, MAX_POINTS), np.float32) for _ in wanted]
    block = np.empty((len(wanted), _CHUNK_BYTES // width + 1), np.float32)
    line, rows, rest = len(header.lines) + 1, 0, b""
    with path.open("rb") as file:
        file.seek(header.offset)
        while True:
            fresh = file.read(_CHUNK_BYTES)
            chunk = rest + fresh
            # Whole lines only, and never half of a CR LF.
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1 if fresh else len(chunk)
            chunk, rest = chunk[:end], chunk[end:]
            if not fresh:
                chunk += b"\n"
            if len(rest) > _CHUNK_BYTES:
                raise GrainKGError(f"line {line} does not end: the file is damaged or is not text")
            text = np.frombuffer(chunk, np.uint8)
            parsed, lines, stop = _parse(text, slot, header.comma_separated, _POWERS_OF_TEN, block)
            check_size(rows + parsed)
            if rows + parsed > len(columns[0]):
                raise GrainKGError("it is still being written")
            for column, values in zip(columns, block, strict=True):
                column[rows : rows + parsed] = values[:parsed]
            line, rows = line + lines, rows + parsed
            if stop < len(chunk):
                faulty, *following = chunk[stop:].splitlines()
                after = (*following, rest, file.read(_CHUNK_BYTES))
                if not rows or any(part.strip(b" \t\r\n\0\x1a") for part in after):
                    shown = faulty[:80].decode("utf-8", errors="replace").expandtabs(2)
                    raise GrainKGError(f"line {line} should be {width} numbers, but reads {shown!r}")
                notify(path, "the last line is cut short, and was left out")
                break
            if not fresh:
                break
    return [column[:rows] for column in columns]


@compiled
def _parse(text: Array, slot: Array, comma_separated: bool, powers: Array, out: Array) -> tuple[int, int, int]:
    """Parse lines into the columns of `out`. Returns rows, lines, and where the first bad line starts, or the end.

    The text must end with a line end. Indices are unsigned, which spares a test for negative ones at each byte.
    """
    i, one = np.uint64(0), np.uint64(1)
    row = lines = column = line_start = 0
    separator, mark = (_COMMA, _POINT) if comma_separated else (_SEMICOLON, _COMMA)
    while i < np.uint64(len(text)):
        c = text[i]
        if c == _LF or c == _CR:  # noqa: SIM109 (a tuple test is slow when compiled)
            if 0 < column < len(slot) or column > len(slot):
                return row, lines, line_start
            if column > 0:
                row += 1
            i += one
            if c == _CR and i < np.uint64(len(text)) and text[i] == _LF:
                i += one
            lines, column, line_start = lines + 1, 0, int(np.int64(i))
            continue
        if c <= _SPACE or c == separator:
            i += one
            continue
        negative = c == _MINUS
        if negative or c == _PLUS:
            i += one
            c = text[i]
        digits, exponent, start = 0, 0, i
        while np.uint8(c - _ZERO) < 10:
            if digits < _ENOUGH:
                digits = digits * 10 + (c - _ZERO)
            else:
                exponent += 1
            i += one
            c = text[i]
        if c == _POINT or c == mark:  # noqa: SIM109
            i, start = i + one, start + one
            c = text[i]
            while np.uint8(c - _ZERO) < 10:
                if digits < _ENOUGH:
                    digits, exponent = digits * 10 + (c - _ZERO), exponent - 1
                i += one
                c = text[i]
        value = float(digits)
        if i == start:
            if not (np.int64(i) + 3 < len(text) and c | 32 == _N and text[i + one + one] | 32 == _N):
                return row, lines, line_start
            value, i = np.nan, i + np.uint64(3)
        elif c | 32 == _E:
            sign, power = -1 if text[i + one] == _MINUS else 1, 0
            i += one + one if sign < 0 or text[i + one] == _PLUS else one
            while _ZERO <= text[i] <= _ZERO + 9:
                power = min(power * 10 + (text[i] - _ZERO), 999)
                i += one
            exponent += sign * power
        c = text[i]
        if c == _TAB or c == _SPACE or c == separator:  # noqa: SIM109
            i += one
        elif c > _SPACE:
            return row, lines, line_start
        if column < len(slot) and slot[np.uint64(column)] >= 0:
            value *= powers[np.uint64(min(max(exponent, -400), 308) + 400)]
            out[np.uint64(slot[np.uint64(column)]), np.uint64(row)] = -value if negative else value
        column += 1
    return row, lines, len(text)
