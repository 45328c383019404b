"""Finding the tables on a worksheet, with their titles and their headers of one or more rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from grainkg_kg.formats.tables.cells import BLANKS, Lines, Worksheet, check_widths, find_header_row
from grainkg_kg.formats.tables.headings import is_unit, parse_heading, with_unit
from grainkg_kg.sheet.tables.curves import MIN_POINTS, curve_columns
from grainkg_kg.sheet.tables.reshaping import is_setting_heading
from grainkg_kg.sheet.tables.roles import is_comment, is_replicate, naming_role
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_kg.sheet.vocabulary.values import NUMBER_PATTERN
from grainkg_kg.sheet.vocabulary.words import ALLOY, CONDITION, LEVEL

_MATERIAL_HEADINGS = re.compile(
    r"formula|id|code|grade|anneal(ing)?|(heat_)?treatment|direction|alloy_code|elements?|(\w+_)?(strain|stress|extension|displacement)"
)
_STEP_PARTS = re.compile(r"t|temp|temperature|time|duration")
_MAX_BLOCKS = 500


class Block(NamedTuple):
    """One table. A heading from several rows has `LEVEL` between its parts. `footnotes` are line numbers."""

    titles: list[str]
    header: list[str]
    body: Lines
    footnotes: list[int]


def find_blocks(worksheet: Worksheet) -> list[Block]:
    """Find the tables that lie one under another, or side by side."""
    blocks = []
    for lines in _split_stacked(worksheet.lines):
        for part in _split_side_by_side(lines) if worksheet.name else [lines]:
            blocks += _split_at_subtitles(_transpose_if_sideways(_parse_block(part, is_csv=not worksheet.name)))
    return blocks


def _names_material(heading: str) -> bool:
    """Tell whether a cell is a heading that says which material a row is about."""
    if len(heading) > 60 or NUMBER_PATTERN.fullmatch(heading):
        return False
    quantity = parse_heading(heading).quantity
    return bool(
        naming_role(heading)
        or parse_element_heading(heading)
        or is_replicate(heading)
        or _MATERIAL_HEADINGS.fullmatch(quantity)
    )


def _is_known_heading(heading: str) -> bool:
    return _names_material(heading) or is_comment(heading) or bool(known_property(heading))


def _count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _first_filled(row: list[str]) -> int:
    return next((n for n, cell in enumerate(row) if cell), 0)


def _is_header(row: list[str]) -> bool:
    """Tell whether a row is a header: it has a heading that names a material, and no numbers.

    An element's symbol is not enough, since a row of data may hold "C" or "Al" too.
    """
    cells = set(row) - {""}
    numbers = [cell for cell in cells if NUMBER_PATTERN.fullmatch(cell) and not is_setting_heading(cell)]
    return (
        len(cells) > 1
        and not numbers
        and any(len(cell) > 1 and _names_material(cell) and not parse_element_heading(cell) for cell in cells)
    )


def _split_stacked(lines: Lines) -> Iterator[Lines]:
    """Cut the lines wherever data are followed by a gap or a title, and then by another header."""
    starts, has_header, has_data = [0], _is_header(lines[0][1]), False
    for place, ((before, above), (line, row)) in enumerate(pairwise(lines), 1):
        apart = line > before + 1 or _count_filled(above) == 1
        if has_data and apart and _is_header(row) and len(starts) < _MAX_BLOCKS:
            start = place
            if (
                line == before + 1
                and not above[0]
                and not _is_header(above)
                and _count_filled(above) < _count_filled(row)
            ):
                start -= 1  # the upper row of its header
            while start - 1 > starts[-1] and _count_filled(lines[start - 1][1]) == 1:
                start -= 1
            starts.append(start)
            has_data = False
        elif not has_data and _count_filled(row) > 1 and (has_header or place < 50):
            is_header = _is_header(row)
            has_header, has_data = has_header or is_header, has_header and not is_header
    for start, end in pairwise([*starts, len(lines)]):
        yield lines[start:end]


def _split_side_by_side(lines: Lines) -> list[Lines]:
    """Cut at empty columns, if each side has a header of its own."""
    used = {place for _, row in lines for place, cell in enumerate(row) if cell}
    runs = [list(run) for is_used, run in groupby(range(max(used) + 1), used.__contains__) if is_used]
    if not 1 < len(runs) <= _MAX_BLOCKS:
        return [lines]
    starts = [run[0] for run in runs if any(_is_header(row[run[0] : run[-1] + 1]) for _, row in lines[:10])]
    if len(starts) < 2:
        return [lines]
    spans = pairwise([0, *starts[1:], max(used) + 1])
    return [[(line, row[left:right]) for line, row in lines if any(row[left:right])] for left, right in spans]


def _parse_block(lines: Lines, is_csv: bool) -> Block:
    """Split the lines of one table into its titles, header, body and footnotes."""
    top, bottom = _header_rows(lines)
    rows = [row for _, row in lines[top : bottom + 1]]
    body = [(line, row) for line, row in lines[bottom + 1 :] if row not in rows]
    width = max(len(row) for row in rows) if is_csv else max(len(row) for _, row in lines[top:])
    header = _merge_header_rows([row + [""] * (width - len(row)) for row in rows])
    notes = []
    while body and sum(map(bool, header)) > 1 and _ends_in_footnote(body):
        notes.append(body.pop()[0])
    if is_csv:
        check_widths(header, body)
    return Block(_titles([row for _, row in lines[:top]]), header, body, notes[::-1])


def _titles(rows: list[list[str]]) -> list[str]:
    """Make a title of each row. A row of numbers under a row of their names gives a title for each."""
    titles: list[str] = []
    for above, row in pairwise([[], *rows]):
        if (
            len(row) == len(above) > 1
            and all(map(NUMBER_PATTERN.fullmatch, row))
            and not any(map(NUMBER_PATTERN.fullmatch, above))
        ):
            titles[-1:] = [f"{name} {value}" for name, value in zip(above, row, strict=True)]
        else:
            titles.append(" ".join(filter(None, row)))
    return titles


def _ends_in_footnote(body: Lines) -> bool:
    """Tell whether the last line is a sentence alone, or starts as a note does."""
    text = "".join(row := body[-1][1])
    return _count_filled(row) == 1 and (bool(re.match(r"(?i)[*†]|notes?\b.", text)) or len(text.split()) >= 5)


def _header_rows(lines: Lines) -> tuple[int, int]:
    """Find the places of the header's first and last row."""
    # The lines that describe a raw curve may be as wide as its header.
    for place, (_, row) in enumerate(lines[:50] if len(lines) > MIN_POINTS else []):
        if place and len(row) < 200 and curve_columns(row) and not any(map(NUMBER_PATTERN.fullmatch, row)):
            above = [row for _, row in lines[:place]]
            if any(NUMBER_PATTERN.fullmatch(cell) for row in above for cell in row) and not any(map(_is_header, above)):
                return place, place
            break
    top = find_header_row(lines, lambda heading: naming_role(heading) == "sample")
    if not any(map(_names_material, lines[top][1])):
        keyed = find_header_row(lines, _names_material)
        top = keyed if _is_header(lines[keyed][1]) or not any(map(NUMBER_PATTERN.fullmatch, lines[keyed][1])) else top
    # The upper row of two may be too sparse to have been taken for the header.
    sparse = (
        n for n, (_, row) in enumerate(lines[: top + 1][:-1]) if _is_header(row) and _continues_header(lines, n, n + 1)
    )
    top = bottom = next(sparse, top)
    while bottom + 2 < len(lines) and bottom < top + 2 and _continues_header(lines, top, bottom + 1):
        bottom += 1
    while top and bottom < top + 2 and _groups_columns(lines[top - 1], lines[top]):
        top -= 1
    return top, bottom


def _continues_header(lines: Lines, top: int, place: int) -> bool:
    """Tell whether a row under the header's first is part of it: it names the columns that a wider heading spans."""
    upper, lower = lines[top][1], lines[place][1]
    upper = upper + [""] * (len(lower) - len(upper))
    first = _first_filled(upper)
    new = [n for n, cell in enumerate(lower) if cell and cell != upper[n]]
    if (
        not new
        or new[0] <= first
        or any(NUMBER_PATTERN.fullmatch(lower[n]) and not is_setting_heading(lower[n]) for n in new)
    ):
        return False
    repeated = {cell for cell, count in Counter(upper).items() if count > 1}
    merged_down = lower[first] == upper[first]
    return merged_down or any(not upper[n] or upper[n] in repeated for n in new)


def _groups_columns(upper: tuple[int, list[str]], lower: tuple[int, list[str]]) -> bool:
    """Tell whether the row over a header names groups of its columns. A title starts where the table does."""
    (line_above, above), (line, header) = upper, lower
    first = _first_filled(header)
    is_indented = above[: first + 1] in ([""] * (first + 1), header[: first + 1])
    group_starts = [n for n, cell in enumerate(header) if cell == header[first]]
    starts_groups = group_starts == [n for n, cell in enumerate(above) if cell]
    return line_above + 1 == line and (is_indented or (starts_groups and _count_filled(above) > 1))


def _merge_header_rows(rows: list[list[str]]) -> list[str]:
    """Make one heading for each column. A wide heading spans the blanks to its right."""
    lower = rows[-1]
    for row in reversed(rows[:-1]):
        upper, spanning = [], ""
        for cell, below in zip(row, lower, strict=True):
            spanning = cell if cell or not below else spanning
            upper.append(spanning if below else cell)
            spanning = spanning if below and below != cell else ""
        repeated = {cell for cell, count in Counter(lower).items() if count > 1}
        lower = [_join_headings(above, below, below in repeated) for above, below in zip(upper, lower, strict=True)]
    return lower


def _join_headings(upper: str, lower: str, is_repeated: bool) -> str:
    """Make one heading of a cell and the one under it. `is_repeated` says that the lower one heads others too."""
    if not (upper and lower) or upper == lower:
        return upper or lower
    if is_unit(lower) and lower not in ("C", "S", "K", "F", "H") and lower.lower() not in BLANKS:
        return with_unit(upper, lower)
    unit = upper if is_unit(upper) else "".join(re.findall(r"[(\[][^()\[\]]+[)\]]$|(?i:(?:wt|at)\.? ?%)", upper)[:1])
    if _STEP_PARTS.fullmatch(parse_heading(lower).quantity):
        return f"{upper} {lower}"
    if (
        is_repeated
        or is_setting_heading(lower.split(LEVEL)[0])
        or (is_setting_heading(upper) and not _names_material(lower))
    ):
        return lower if parse_element_heading(lower) and not is_repeated and lower != "ND" else f"{upper}{LEVEL}{lower}"
    takes_unit = (
        unit and not parse_heading(lower).unit and (parse_element_heading(lower) or not _is_known_heading(lower))
    )
    return with_unit(lower, unit) if takes_unit else lower


def _transpose_if_sideways(block: Block) -> Block:
    """Turn a table that has a column for each alloy or condition, and its headings down the side."""
    first = _first_filled(block.header)
    if first and all(row[first - 1 : first] not in ([], [""]) for _, row in block.body):
        first -= 1  # its corner is blank
    side = [row[first] if first < len(row) else "" for _, row in block.body[:200]]
    headings = [
        cell for cell in side if _names_material(cell) or known_property(cell) or re.search(r"\((.{1,6})\)$", cell)
    ]
    across = block.header[first + 1 :]
    has_only_names = not any(
        _is_known_heading(cell) or parse_heading(cell).unit or is_setting_heading(cell, alloys=False)
        for cell in across
        if cell
    )
    if not (
        has_only_names
        and any(across)
        and len(set(headings)) > max(1, len(block.body) / 2)
        and len(set(side)) == len(side)
    ):
        return block
    corner = block.header[first]
    unit = "".join(re.findall(r"(?i)(?:wt|at)\.? ?%", corner)[:1])
    names = [
        with_unit(cell, unit) if parse_element_heading(cell) and not parse_heading(cell).unit else cell for cell in side
    ]
    if naming_role(corner):
        name = corner
    elif any(naming_role(cell) == "alloy" for cell in side):
        name = CONDITION
    else:
        name = ALLOY
    rows = [
        [cell, *(row[n] if n < len(row) else "" for _, row in block.body)] for n, cell in enumerate(across, first + 1)
    ]
    return block._replace(header=[name, *names], body=[(n, row) for n, row in enumerate(rows, first + 2) if any(row)])


def _split_at_subtitles(block: Block) -> list[Block]:
    """Cut a table at its subtitles, if it starts with one: a line that has only a name, over each group of rows."""
    first = _first_filled(block.header)
    rows = [row for _, row in block.body]
    places = [n for n, row in enumerate(rows) if _count_filled(row) == 1 and row[first : first + 1] not in ([], [""])]
    spans = list(pairwise([*places, len(rows)]))
    is_sectioned = places[:1] == [0] and all(end > start + 1 for start, end in spans) and len(spans) <= _MAX_BLOCKS
    # Under a subtitle the first column goes on. If it is blank, the name is that column's, and is filled down.
    if not (is_sectioned and _count_filled(block.header) > 1 and all(rows[start + 1][first] for start, _ in spans)):
        return [block]
    if naming_role(block.header[first]) == "sample" and not NUMBER_PATTERN.fullmatch(rows[1][first]):
        return [block]
    sections: list[Block] = []
    for start, end in spans:
        footnotes = [] if sections else block.footnotes  # so that they are reported once
        sections.append(
            Block([*block.titles, rows[start][first]], block.header, block.body[start + 1 : end], footnotes)
        )
    return sections
