"""From the worksheets of a file to its tables, with a notice of whatever had to be interpreted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from grainkg_kg.errors import GrainKGError, counted, listed, naming
from grainkg_kg.formats.tables.cells import MAX_CELLS, Worksheet, check_cells, read_worksheets, table_of
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import collecting, notify
from grainkg_kg.sheet import cleaning, context, curves, structure
from grainkg_kg.sheet.columns import Columns
from grainkg_kg.sheet.curves import Curve
from grainkg_kg.sheet.exclusions import is_mark, marked_rows
from grainkg_kg.sheet.fill_down import filled_down
from grainkg_kg.sheet.layout import Block, blocks_of
from grainkg_kg.sheet.loads import mode_named
from grainkg_kg.sheet.roles import Role, chosen_roles, named_role
from grainkg_kg.sheet.siblings import told_apart
from grainkg_kg.sheet.spread import DIRECTION, LEVEL, MODE, TREATMENT, Spread, gathered, pivoted, spread_columns
from grainkg_kg.sheet.table import Table, Workbook
from grainkg_kg.sheet.treatments import holds_treatments, parse_treatment, treatment_columns

CURVE = "Curve"  # the column that names each raw curve

_DESCRIBING: tuple[Role, ...] = ("sample", "condition", "alloy", "composition", "processing")


@dataclass
class _Draft:
    """A table on its way to being understood. `roles` are those that are settled."""

    worksheet: str
    titles: list[str]
    cells: pd.DataFrame
    roles: dict[str, Role]
    spread: dict[str, Spread] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    inferred: set[str] = field(default_factory=set)
    _columns: Columns | None = None

    @property
    def columns(self) -> Columns:
        """Understand the cells anew, if they or their roles have changed."""
        known = self._columns
        if not (known and known.cells is self.cells and self.roles.items() <= known.roles.items()):
            known = self._columns = Columns(self.cells, self.roles)
        return known


def read_workbook(path: Path, overrides: Mapping[str, Role]) -> Workbook:
    with naming(path):
        return understand(read_worksheets(path, MAX_CELLS), path.stem, overrides)


def understand(worksheets: Sequence[Worksheet], file_name: str, overrides: Mapping[str, Role]) -> Workbook:
    """Find and interpret every table. `overrides` are the roles that the user has given to columns."""
    with collecting() as notices:
        drafts = []
        for worksheet in worksheets:
            with naming(f"worksheet {worksheet.name}") if len(worksheets) > 1 else nullcontext():
                blocks = [block for block in blocks_of(worksheet) if block.body]
                found = [draft for block in blocks for draft in _drafts(worksheet.name, block, file_name, overrides)]
            drafts += found
            check_cells(sum(draft.cells.size for draft in drafts), MAX_CELLS + MAX_CELLS // 100)
            if not found and len(worksheets) > 1:
                notify(worksheet.name, "it holds no table, and was not read")
        tables = _finished(drafts, file_name, overrides)
    return Workbook(tables, notices)


def understand_cells(cells: pd.DataFrame, overrides: Mapping[str, Role], file_name: str = "") -> Workbook:
    """Interpret cells that are plain already: rows that were typed in, or a sheet as format 1 stored it."""
    cells = cells.set_axis(pd.RangeIndex(2, len(cells) + 2))
    with collecting() as notices:
        pairs = curves.curve_columns(list(cells.columns))[:1]
        drafts: list[_Draft] = []
        for pair in pairs:
            with suppress(GrainKGError):  # what a study already holds is never refused
                drafts += _curves("", [], cells, cells.columns[pair.strain], cells.columns[pair.stress], overrides)
        tables = _finished(drafts or [_draft("", [], cells, "result", overrides)], file_name, overrides, fill=False)
    return Workbook(tables, notices)


def _drafts(worksheet: str, block: Block, file_name: str, overrides: Mapping[str, Role]) -> list[_Draft]:
    if block.asides:
        notify(worksheet, f"taken for notes under the table, and left out: lines {listed(block.asides)}")
    if len(block.body) >= curves.FEWEST_POINTS and (found := _curves_in(worksheet, block, overrides)):
        return found
    cells = cleaning.cleaned(table_of(block.header, block.body, MAX_CELLS, worksheet), worksheet)
    title = next(
        (text for text in [*block.titles[::-1], worksheet] if text and not re.fullmatch(r"Sheet ?\d*", text)), file_name
    )
    return [] if cells.empty else [_draft(worksheet, block.titles, cells, title, overrides)]


def _draft(worksheet: str, titles: list[str], cells: pd.DataFrame, title: str, overrides: Mapping[str, Role]) -> _Draft:
    cells, spread = spread_columns(pivoted(cells), title, worksheet)
    chosen = chosen_roles(cells.columns, overrides)
    if any(chosen.get(name, "measured") != "measured" for name in spread):
        kept = {spread[name].heading for name in spread if chosen.get(name, "measured") != "measured"}
        spread = {name: column for name, column in spread.items() if column.heading not in kept}
    roles: dict[str, Role] = {name: "label" for name in cells.columns if is_mark(name)}
    roles |= {name: "label" if named_role(column.heading) else "measured" for name, column in spread.items()}
    return _Draft(worksheet, titles, cells, roles | chosen, spread)


def _curves_in(worksheet: str, block: Block, overrides: Mapping[str, Role]) -> list[_Draft]:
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
        with collecting():  # repeated headings are no news here
            cells = cleaning.cleaned(table_of(header, body, MAX_CELLS, worksheet), worksheet)
        named = max((block.header[place].split(LEVEL)[:-1] for place in pair), key=len)
        if len(pairs) > 1 and not named:
            named = [re.sub(r"(?i)stress|[(\[].*", "", header[1]).strip(" _") or str(len(drafts) + 1)]
        drafts += _curves(
            worksheet, [*block.titles, *named], cells, cells.columns[0], cells.columns[1], overrides, " ".join(named)
        )
    return drafts


def _curves(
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
    rows, found = {}, []
    for about, points in curves.split_curves(cells, strain, stress):
        curve, is_compression = curves.engineering_curve(points, titles, worksheet)
        rows[points.index[0]] = about.to_dict() | {CURVE: name} | ({MODE: "compression"} if is_compression else {})
        found.append(curve)
    if found:
        table = pd.DataFrame.from_dict(rows, orient="index").fillna("").astype("str").assign(yield_MPa="")
        roles: dict[str, Role] = {CURVE: "label", "yield_MPa": "measured"}
        yield _Draft(worksheet, titles, table, roles | chosen_roles(table.columns, overrides), curves=found)


def _finished(drafts: list[_Draft], file_name: str, overrides: Mapping[str, Role], fill: bool = True) -> list[Table]:
    if not drafts:
        raise GrainKGError("it has no rows under its header")
    several = len({draft.worksheet for draft in drafts}) > 1
    for draft in drafts:
        with naming(f"worksheet {draft.worksheet}") if several else nullcontext():
            _describe(draft, fill)
    known = context.Known.of([draft.columns for draft in drafts])
    tables = []
    for draft in drafts:
        with naming(f"worksheet {draft.worksheet}") if several else nullcontext():
            _add_context(draft, known, file_name, len(drafts) > 1)
            if len(drafts) > 1 and not (draft.columns.columns("measured", *_DESCRIBING) or draft.spread):
                notify(
                    draft.worksheet,
                    f"the table on line {draft.cells.index[0]} names no material and holds no result, so it "
                    "was not read",
                )
            else:
                tables.append((" ".join(draft.titles[-1:]), _table(draft, overrides)))
    if not tables:
        raise GrainKGError("none of its worksheets holds a table of alloys, tests or maps")
    return told_apart(tables)


def _describe(draft: _Draft, fill: bool) -> None:
    """Complete what the table's own cells say of each row's material."""
    cleaning.check_lengths(draft.columns)
    if (directed := structure.directions_in_names(draft.columns)) is not None:
        draft.cells = directed
        notify(draft.worksheet, "each row's direction is taken from its specimen's name")
    draft.roles = structure.roles_of_specimens(draft.columns) | draft.roles
    if fill:
        cells, filled = filled_down(draft.cells, draft.columns.roles)
        if filled:
            draft.cells = cells
            notify(draft.worksheet, f"written once for each group of rows, so filled down: {listed(filled)}")
    for name in draft.columns.columns("processing", "condition", "test"):
        _part_treatments(draft, name)


def _part_treatments(draft: _Draft, name: str) -> None:
    """Give a treatment's temperature and time a column each. Words among a setting's numbers get one too."""
    table, cells, role = draft.columns, draft.cells[name], draft.columns.roles[name]
    parsed = [parse_treatment(text) for text in cells.unique().tolist() if text]
    timed = sum(None not in treatment[:2] for treatment in parsed)
    if role == "condition":
        added = treatment_columns(name, cells) if holds_treatments(cells) and not table.columns("processing") else {}
    elif role == "processing" and timed and (4 * timed >= len(parsed) or table.values[name].dtype == float):
        added = treatment_columns(name, cells)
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


def _add_context(draft: _Draft, known: context.Known, file_name: str, has_siblings: bool) -> None:
    """The nearest title has the first word, and the file's name the last."""
    sources = [*(("title", text) for text in draft.titles[::-1]), ("name", draft.worksheet), ("file's name", file_name)]
    for source, text in sources:
        stated = context.stated_in(text, draft.columns, known, source == "file's name") if text else {}
        # A test machine's files are often named ALLOY_TREATMENT_ANGLE_NUMBER.
        angle = re.search(r"(?<=[^\d.][_ -])(0|45|90)(?:[_ -]\d{1,2})?$", text) if draft.curves else None
        if angle and "direction" not in map(draft.columns.input_name, draft.columns.roles):
            stated.setdefault(DIRECTION, f"{angle[1]}°")
        if stated.get(MODE) == "tension" and not (has_siblings and source != "file's name"):
            del stated[MODE]  # it is the usual mode, and tells this table from no other
        in_header = {kind for column in draft.spread.values() for kind in column.settings}
        if stated := {name: cell for name, cell in stated.items() if name not in (*in_header, *draft.cells)}:
            draft.cells = pd.concat([pd.DataFrame(stated, draft.cells.index, dtype="str"), draft.cells], axis=1)
            draft.inferred |= set(stated)
            if TREATMENT in stated:
                _part_treatments(draft, TREATMENT)
            if stated != {MODE: "tension"}:
                notify(draft.worksheet, f"from its {source} {text[:80]!r}, every row has {context.described(stated)}")
    if draft.curves:
        place = draft.worksheet if draft.worksheet and not re.fullmatch(r"Sheet ?\d*", draft.worksheet) else file_name
        draft.cells = draft.cells.assign(**{CURVE: (place + " " + draft.cells[CURVE]).str.strip().replace("", "curve")})


def _table(draft: _Draft, overrides: Mapping[str, Role]) -> Table:
    if not draft.curves:
        settings = structure.settings_among(draft.columns, draft.roles)
        if guessed := [name for name in settings if draft.columns.roles[name] in ("measured", "label")]:
            cause = f"taken for settings, so rows that differ in them are not replicates: {listed(guessed)}"
            notify(
                draft.worksheet,
                cause,
                "If one is a result or a label, give it that role under [columns] in grainkg.toml",
            )
        draft.roles |= settings
        draft.inferred |= set(guessed)
    if draft.curves:
        _add_curve_results(draft)
    cleaning.check_numbers(draft.columns, draft.worksheet)
    cleaning.tell_of_composition(draft.columns, draft.worksheet)
    excluded = marked_rows(draft.cells[draft.columns.columns("label")], draft.worksheet)
    table, cells = draft.columns, draft.cells
    if draft.spread:
        cells = gathered(cells, draft.spread, table.columns("measured"))
        results = {column.heading: named_role(column.heading) or "measured" for column in draft.spread.values()}
        kept = {name: role for name, role in table.roles.items() if name not in draft.spread}
        draft.roles = results | chosen_roles(cells.columns, overrides) | kept
    cells = _one_map_a_row(cells, table.file_columns)
    if cells is not draft.cells:
        draft.cells = cells.reset_index(drop=True)
        if TREATMENT in cells and TREATMENT not in table.roles:
            _part_treatments(draft, TREATMENT)
    lines = cells.index.tolist()
    return Table.of(draft.worksheet, draft.columns, lines, draft.inferred, excluded[lines].tolist(), draft.curves)


def _add_curve_results(draft: _Draft) -> None:
    table = draft.columns
    modes = [name for name in table.columns("test") if table.input_name(name) == "mode"]
    in_tension = [
        mode_named(mode) != "compression" for mode in (draft.cells[modes[0]] if modes else [""] * len(draft.curves))
    ]
    results = pd.DataFrame(map(curves.curve_results, draft.curves, in_tension), draft.cells.index)
    results = results.reindex(columns=list(dict.fromkeys(["yield_MPa", *results.columns])))
    if lacking := results["yield_MPa"].isna().sum():
        notify(
            draft.worksheet,
            f"no yield is given for {counted(lacking, 'curve')} that never reached 0.2% of plastic strain",
        )
    texts = results.map(lambda value: "" if pd.isna(value) else f"{value:.5g}").astype("str")
    # What else a curve's rows share, such as the specimen's width, is no result of it.
    draft.roles |= dict.fromkeys(table.columns("measured"), "label")
    draft.roles |= dict.fromkeys(texts.columns, "measured")
    draft.cells = draft.cells.assign(**{name: texts[name] for name in texts.columns})
    draft.cells = draft.cells if modes else draft.cells.assign(**{MODE: "tension"})


def _one_map_a_row(cells: pd.DataFrame, file_columns: list[str]) -> pd.DataFrame:
    """A cell may list the maps of its condition."""
    for name in file_columns[:1]:
        maps = cells[name].str.split(r"(?<=\.[A-Za-z\d]{3})\s*[;,\n]\s*", regex=True)
        if max(map(len, maps)) > 1:
            return cells.assign(**{name: maps}).explode(name).astype("str")
    return cells
