"""From the worksheets of a file to its tables, with a notice of whatever had to be interpreted.

Each block of cells becomes a draft, which `_finish_drafts` takes through the other modules' steps in turn.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from grainkg_kg.errors import GrainKGError, counted, errors_about, listed
from grainkg_kg.formats.tables.cells import MAX_CELLS, Worksheet, build_table, check_cells, read_worksheets
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import collecting_notices, notify
from grainkg_kg.sheet.tables import cleaning, curves
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.tables.curves import Curve
from grainkg_kg.sheet.tables.exclusions import find_excluded_rows, is_exclusion_column
from grainkg_kg.sheet.tables.fill_down import fill_down
from grainkg_kg.sheet.tables.inferred_roles import infer_settings, infer_specimen_roles, split_directions_from_names
from grainkg_kg.sheet.tables.layout import Block, find_blocks
from grainkg_kg.sheet.tables.repeated_tables import resolve_repeated_tables
from grainkg_kg.sheet.tables.reshaping import WideColumn, find_wide_columns, melt_results, pivot_properties
from grainkg_kg.sheet.tables.roles import Role, chosen_roles, naming_role
from grainkg_kg.sheet.tables.table import Table, Workbook
from grainkg_kg.sheet.tables.titles import KnownNames, cells_from_title
from grainkg_kg.sheet.vocabulary.loads import parse_mode
from grainkg_kg.sheet.vocabulary.treatments import holds_treatments, parse_treatment, split_treatment_column
from grainkg_kg.sheet.vocabulary.words import DIRECTION, LEVEL, MODE, TREATMENT

_CURVE = "Curve"  # the column that names each raw curve

_MATERIAL_ROLES: tuple[Role, ...] = ("sample", "condition", "alloy", "composition", "processing")


@dataclass
class _Draft:
    """A table while it is being read. `roles` holds only those that are settled."""

    worksheet: str
    titles: list[str]
    cells: pd.DataFrame
    roles: dict[str, Role]
    wide: dict[str, WideColumn] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    inferred: set[str] = field(default_factory=set)
    _columns: Columns | None = None

    @property
    def columns(self) -> Columns:
        """The parsed columns, which are made again whenever the cells or their roles have changed."""
        cached = self._columns
        if not (cached and cached.cells is self.cells and self.roles.items() <= cached.roles.items()):
            cached = self._columns = Columns(self.cells, self.roles)
        return cached


def read_workbook(path: Path, overrides: Mapping[str, Role]) -> Workbook:
    """Read the tables of a spreadsheet or a CSV file. `overrides` are the user's roles for columns."""
    with errors_about(path):
        return parse_worksheets(read_worksheets(path, MAX_CELLS), path.stem, overrides)


def parse_worksheets(worksheets: Sequence[Worksheet], file_name: str, overrides: Mapping[str, Role]) -> Workbook:
    """Find and interpret every table. `overrides` are the roles that the user has given to columns."""
    with collecting_notices() as notices:
        drafts = []
        for worksheet in worksheets:
            with errors_about(f"worksheet {worksheet.name}") if len(worksheets) > 1 else nullcontext():
                blocks = [block for block in find_blocks(worksheet) if block.body]
                new_drafts = [
                    draft for block in blocks for draft in _block_drafts(worksheet.name, block, file_name, overrides)
                ]
            drafts += new_drafts
            check_cells(sum(draft.cells.size for draft in drafts), MAX_CELLS + MAX_CELLS // 100)
            if not new_drafts and len(worksheets) > 1:
                notify(worksheet.name, "it holds no table, and was not read")
        tables = _finish_drafts(drafts, file_name, overrides)
    return Workbook(tables, notices)


def parse_cells(cells: pd.DataFrame, overrides: Mapping[str, Role], file_name: str = "") -> Workbook:
    """Interpret cells that are plain already: rows that were typed in, or a sheet as format 1 stored it."""
    cells = cells.set_axis(pd.RangeIndex(2, len(cells) + 2))
    with collecting_notices() as notices:
        drafts: list[_Draft] = []
        if pairs := curves.curve_columns(list(cells.columns)):
            strain, stress = cells.columns[list(pairs[0])]
            with suppress(GrainKGError):  # what a study already holds is never refused
                drafts += _curve_drafts("", [], cells, strain, stress, overrides)
        drafts = drafts or [_plain_draft("", [], cells, "result", overrides)]
        tables = _finish_drafts(drafts, file_name, overrides, fill=False)
    return Workbook(tables, notices)


def _block_drafts(worksheet: str, block: Block, file_name: str, overrides: Mapping[str, Role]) -> list[_Draft]:
    """Make the drafts of a block: one for a plain table, or one for each pair of columns of raw curves."""
    if block.footnotes:
        notify(worksheet, f"taken for notes under the table, and left out: lines {listed(block.footnotes)}")
    if len(block.body) >= curves.MIN_POINTS and (curve_drafts := _curve_block_drafts(worksheet, block, overrides)):
        return curve_drafts
    cells = cleaning.clean_cells(build_table(block.header, block.body, MAX_CELLS, worksheet), worksheet)
    title = next(filter(_is_given_name, [*block.titles[::-1], worksheet]), file_name)
    return [] if cells.empty else [_plain_draft(worksheet, block.titles, cells, title, overrides)]


def _is_given_name(name: str) -> bool:
    return bool(name) and not re.fullmatch(r"Sheet ?\d*", name)


def _plain_draft(
    worksheet: str, titles: list[str], cells: pd.DataFrame, title: str, overrides: Mapping[str, Role]
) -> _Draft:
    cells, wide = find_wide_columns(pivot_properties(cells), title, worksheet)
    chosen = chosen_roles(cells.columns, overrides)
    not_results = {wide[name].heading for name in wide if chosen.get(name, "measured") != "measured"}
    wide = {name: column for name, column in wide.items() if column.heading not in not_results}
    roles: dict[str, Role] = {name: "label" for name in cells.columns if is_exclusion_column(name)}
    roles |= {name: "label" if naming_role(column.heading) else "measured" for name, column in wide.items()}
    return _Draft(worksheet, titles, cells, roles | chosen, wide)


def _curve_block_drafts(worksheet: str, block: Block, overrides: Mapping[str, Role]) -> list[_Draft]:
    """Read the block as raw curves, if that is what it is. Curves side by side share its other columns."""
    pairs = curves.curve_columns(block.header)
    drafts: list[_Draft] = []
    in_pairs = {place for pair in pairs for place in pair}
    shared = [
        place
        for place, heading in enumerate(block.header)
        if heading and place not in in_pairs and LEVEL not in heading
    ]
    for pair in pairs:
        places = [*pair, *shared]
        header = [block.header[place].split(LEVEL)[-1] for place in places]
        body = [(line, [row[place] if place < len(row) else "" for place in places]) for line, row in block.body]
        with collecting_notices():  # repeated headings get no notice here
            cells = cleaning.clean_cells(build_table(header, body, MAX_CELLS, worksheet), worksheet)
        group_titles = max((block.header[place].split(LEVEL)[:-1] for place in pair), key=len)
        if len(pairs) > 1 and not group_titles:
            group_titles = [re.sub(r"(?i)stress|[(\[].*", "", header[1]).strip(" _") or str(len(drafts) + 1)]
        titles, name = [*block.titles, *group_titles], " ".join(group_titles)
        drafts += _curve_drafts(worksheet, titles, cells, cells.columns[0], cells.columns[1], overrides, name)
    return drafts


def _curve_drafts(
    worksheet: str,
    titles: list[str],
    cells: pd.DataFrame,
    strain: str,
    stress: str,
    overrides: Mapping[str, Role],
    name: str = "",
) -> Iterator[_Draft]:
    """Yield one table with a row for each curve, if the cells are curves. Their results are added last."""
    if set(chosen_roles([strain, stress], overrides).values()) - {"measured"}:
        return
    rows, raw_curves = {}, []
    for shared_cells, points in curves.split_curves(cells, strain, stress):
        curve, is_compression = curves.engineering_curve(points, titles, worksheet)
        row = rows[points.index[0]] = shared_cells.to_dict() | {_CURVE: name}
        if is_compression:
            row[MODE] = "compression"
        raw_curves.append(curve)
    if raw_curves:
        table = pd.DataFrame.from_dict(rows, orient="index").fillna("").astype("str").assign(yield_MPa="")
        roles: dict[str, Role] = {_CURVE: "label", "yield_MPa": "measured"}
        yield _Draft(worksheet, titles, table, roles | chosen_roles(table.columns, overrides), curves=raw_curves)


def _finish_drafts(
    drafts: list[_Draft], file_name: str, overrides: Mapping[str, Role], fill: bool = True
) -> list[Table]:
    """Complete each draft from its cells, then from its titles, and make a table of it."""
    if not drafts:
        raise GrainKGError("it has no rows under its header")
    several = len({draft.worksheet for draft in drafts}) > 1
    for draft in drafts:
        with errors_about(f"worksheet {draft.worksheet}") if several else nullcontext():
            _complete_cells(draft, fill)
    known = KnownNames.of([draft.columns for draft in drafts])
    tables = []
    for draft in drafts:
        with errors_about(f"worksheet {draft.worksheet}") if several else nullcontext():
            _add_title_cells(draft, known, file_name, len(drafts) > 1)
            if len(drafts) > 1 and not (draft.columns.columns("measured", *_MATERIAL_ROLES) or draft.wide):
                cause = "names no material and holds no result, so it was not read"
                notify(draft.worksheet, f"the table on line {draft.cells.index[0]} {cause}")
            else:
                tables.append((" ".join(draft.titles[-1:]), _to_table(draft, overrides)))
    if not tables:
        raise GrainKGError("none of its worksheets holds a table of alloys, tests or maps")
    return resolve_repeated_tables(tables)


def _complete_cells(draft: _Draft, fill: bool) -> None:
    """Fill in what the table's cells imply of each row: its direction, blanks that mean "as above", treatments."""
    cleaning.check_lengths(draft.columns)
    if (directed := split_directions_from_names(draft.columns)) is not None:
        draft.cells = directed
        notify(draft.worksheet, "each row's direction is taken from its specimen's name")
    draft.roles = infer_specimen_roles(draft.columns) | draft.roles
    if fill:
        cells, filled = fill_down(draft.cells, draft.columns.roles)
        if filled:
            draft.cells = cells
            notify(draft.worksheet, f"written once for each group of rows, so filled down: {listed(filled)}")
    for name in draft.columns.columns("processing", "condition", "test"):
        _split_treatments(draft, name)


def _split_treatments(draft: _Draft, name: str) -> None:
    """Give a treatment's temperature and time a column each. Words among a setting's numbers get one too."""
    table, cells, role = draft.columns, draft.cells[name], draft.columns.roles[name]
    parsed = [parse_treatment(text) for text in cells.unique().tolist() if text]
    timed = sum(treatment.has_temperature_and_time for treatment in parsed)
    if role == "condition":
        is_treatment = holds_treatments(cells) and not table.columns("processing")
        added = split_treatment_column(name, cells) if is_treatment else {}
    elif role == "processing" and timed and (4 * timed >= len(parsed) or table.values[name].dtype == float):
        added = split_treatment_column(name, cells)
        draft.roles[name] = "label"
    else:
        words = cells.where(table.values[name].isna() & (table.values[name].dtype == float), "")
        added = {f"{parse_heading(name).quantity.replace('_', ' ')} in words": words} if words.ne("").any() else {}
    added = {heading: column for heading, column in added.items() if heading not in draft.cells}
    if added:
        place = list(draft.cells.columns).index(name) + 1
        before, after = draft.cells.iloc[:, :place], draft.cells.iloc[:, place:]
        draft.cells = pd.concat([before, pd.DataFrame(added), after], axis=1)
        draft.roles |= dict.fromkeys(added, "test" if role == "test" else "processing")


def _add_title_cells(draft: _Draft, known: KnownNames, file_name: str, has_other_tables: bool) -> None:
    """Add columns for what titles and names state. The nearest title wins, and the file's name comes last."""
    sources = [*(("title", text) for text in draft.titles[::-1]), ("name", draft.worksheet), ("file's name", file_name)]
    for source, text in sources:
        stated = cells_from_title(text, draft.columns, known, source == "file's name") if text else {}
        # A test machine's files are often named ALLOY_TREATMENT_ANGLE_NUMBER.
        angle = re.search(r"(?<=[^\d.][_ -])(0|45|90)(?:[_ -]\d{1,2})?$", text) if draft.curves else None
        if angle and not draft.columns.has_input("direction"):
            stated.setdefault(DIRECTION, f"{angle[1]}°")
        if stated.get(MODE) == "tension" and not (has_other_tables and source != "file's name"):
            del stated[MODE]  # it is the usual mode, and tells this table from no other
        in_header = {kind for column in draft.wide.values() for kind in column.settings}
        if stated := {name: cell for name, cell in stated.items() if name not in (*in_header, *draft.cells)}:
            draft.cells = pd.concat([pd.DataFrame(stated, draft.cells.index, dtype="str"), draft.cells], axis=1)
            draft.inferred |= set(stated)
            if TREATMENT in stated:
                _split_treatments(draft, TREATMENT)
            if stated != {MODE: "tension"}:
                values = ", ".join(f"{heading} = {cell}" for heading, cell in stated.items())
                notify(draft.worksheet, f"from its {source} {text[:80]!r}, every row has {values}")
    if draft.curves:
        place = draft.worksheet if _is_given_name(draft.worksheet) else file_name
        names = (place + " " + draft.cells[_CURVE]).str.strip().replace("", "curve")
        draft.cells = draft.cells.assign(**{_CURVE: names})


def _to_table(draft: _Draft, overrides: Mapping[str, Role]) -> Table:
    """Settle the last roles, check the numbers, and give each test and each map a row."""
    if draft.curves:
        _add_curve_results(draft)
    else:
        settings = infer_settings(draft.columns, draft.roles)
        if guessed := [name for name in settings if draft.columns.roles[name] in ("measured", "label")]:
            cause = f"taken for settings, so rows that differ in them are not replicates: {listed(guessed)}"
            remedy = "If one is a result or a label, give it that role under [columns] in grainkg.toml"
            notify(draft.worksheet, cause, remedy)
        draft.roles |= settings
        draft.inferred |= set(guessed)
    cleaning.check_numbers(draft.columns, draft.worksheet)
    cleaning.report_composition(draft.columns, draft.worksheet)
    excluded = find_excluded_rows(draft.cells[draft.columns.columns("label")], draft.worksheet)
    table, cells = draft.columns, draft.cells
    if draft.wide:
        cells = melt_results(cells, draft.wide, table.columns("measured"))
        results = {column.heading: naming_role(column.heading) or "measured" for column in draft.wide.values()}
        kept = {name: role for name, role in table.roles.items() if name not in draft.wide}
        draft.roles = results | chosen_roles(cells.columns, overrides) | kept
    cells = _explode_map_lists(cells, table.file_columns)
    if cells is not draft.cells:
        draft.cells = cells.reset_index(drop=True)
        if TREATMENT in cells and TREATMENT not in table.roles:
            _split_treatments(draft, TREATMENT)
    lines = cells.index.tolist()
    return Table.of(draft.worksheet, draft.columns, lines, draft.inferred, excluded[lines].tolist(), draft.curves)


def _add_curve_results(draft: _Draft) -> None:
    table = draft.columns
    modes = [name for name in table.columns("test") if table.input_name(name) == "mode"]
    mode_cells = draft.cells[modes[0]] if modes else [""] * len(draft.curves)
    in_tension = [parse_mode(mode) != "compression" for mode in mode_cells]
    results = pd.DataFrame(map(curves.curve_results, draft.curves, in_tension), draft.cells.index)
    results = results.reindex(columns=list(dict.fromkeys(["yield_MPa", *results.columns])))
    if lacking := results["yield_MPa"].isna().sum():
        cause = f"no yield is given for {counted(lacking, 'curve')} that never reached 0.2% of plastic strain"
        notify(draft.worksheet, cause)
    texts = results.map(lambda value: "" if pd.isna(value) else f"{value:.5g}").astype("str")
    # What else a curve's rows share, such as the specimen's width, is no result of it.
    draft.roles |= dict.fromkeys(table.columns("measured"), "label")
    draft.roles |= dict.fromkeys(texts.columns, "measured")
    draft.cells = draft.cells.assign(**{name: texts[name] for name in texts.columns})
    if not modes:
        draft.cells = draft.cells.assign(**{MODE: "tension"})


def _explode_map_lists(cells: pd.DataFrame, file_columns: list[str]) -> pd.DataFrame:
    """Repeat a row for each map, where a cell lists several."""
    if file_columns:
        name = file_columns[0]
        maps = cells[name].str.split(r"(?<=\.[A-Za-z\d]{3})\s*[;,\n]\s*", regex=True)
        if max(map(len, maps)) > 1:
            return cells.assign(**{name: maps}).explode(name).astype("str")
    return cells
