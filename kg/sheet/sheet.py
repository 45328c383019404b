"""A sheet with its columns understood, its rows joined to samples and grouped into conditions."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from kg.errors import GrainKGError, listed, naming
from kg.grains.frame import Frame
from kg.progress import log
from kg.readers.cells import read_cells
from kg.readers.headings import parse_heading
from kg.readers.maps import FORMATS
from kg.readers.numbers import with_decimal_points
from kg.readers.sources import sample_key
from kg.sheet.composition import alloy_name, composition
from kg.sheet.roles import BALANCE, Role, guess_role, named_role
from kg.sheet.values import numbers_of

MAX_CELLS = 5_000_000
_NAMES = ("sample", "condition", "alloy", "frame")


def read_sheet(path: Path) -> pd.DataFrame:
    """A sheet's cells as text, with decimal points. This is what a study stores."""
    with naming(path):
        cells = read_cells(path, lambda heading: named_role(heading) == "sample")
        if cells.empty:
            raise GrainKGError("it has no rows under its header")
        if cells.size > MAX_CELLS:
            raise GrainKGError(f"it has {cells.size:,} cells, and the limit is {MAX_CELLS:,}")
        cells = with_decimal_points(cells, [name for name in cells.columns if not named_role(name)])
    for name in cells.columns:
        if not named_role(name) and (numbers := numbers_of(name, cells[name])) is not None:
            unread = cells[name][numbers.isna() & ~cells[name].str.fullmatch(f"{BALANCE}|")]
            if len(unread):
                shown = listed((f"{text!r} (line {line})" for line, text in unread.items()), 5)
                log.warning("%s: column %r: not a number, so taken as blank: %s", path, name, shown)
    return cells


def row_keys(cells: pd.Series) -> pd.Series:
    """What is left of a sample's name without its folder, extension, letter case and choice of separator."""
    extension = "|".join(re.escape(end) for end in FORMATS)
    names = cells.map(sample_key).astype("str").str.replace(rf"^(?:.*[/\\])?(.*)(?:{extension})$", r"\1", regex=True)
    return names.str.replace(r"[\s_-]+", "_", regex=True)


class Sheet:
    """`values` has the sheet's columns as numbers or text. The other series run over its rows.

    `sample` is the name of the row's sample in the study, or "" if there is none. `condition` is never blank.
    """

    def __init__(self, cells: pd.DataFrame, samples: Iterable[str], overrides: Mapping[str, Role]) -> None:
        self.cells = cells.reset_index(drop=True)
        self.roles: dict[str, Role] = {}
        chosen = {parse_heading(name): role for name, role in overrides.items()}
        values = {}
        for name in self.cells.columns:
            text = self.cells[name]
            numbers = numbers_of(name, text)
            role = self.roles[name] = chosen.get(parse_heading(name)) or guess_role(name, text, numbers)
            if role in ("composition", "measured"):
                values[name] = pd.Series(float("nan"), text.index) if numbers is None else numbers
            elif role in _NAMES or numbers is None or (role != "processing" and numbers.count() < text.ne("").sum()):
                values[name] = _one_spelling(text).replace("", None)
            else:
                values[name] = numbers
        self.values = pd.DataFrame(values, self.cells.index)

        elements = self.columns("composition")
        self.composition, self.composition_unit = composition(self.cells[elements], self.values[elements])
        self.values[elements] = self.values[elements].fillna(0.0)
        self.named, self.sample = self._first("sample"), self._joined(list(samples))
        self.alloy = self._first("alloy")
        if elements:
            self.alloy = self.alloy.mask(self.alloy == "", self.composition.apply(alloy_name, axis=1))
        self.states_condition = self._first("condition") != ""
        self.condition = self._conditions()

    def columns(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def find(self, wanted: str) -> str:
        """The column meant by `wanted`, whatever its letter case or the way its unit is written."""
        if wanted in self.roles:
            return wanted
        heading = parse_heading(wanted)
        for alike in (
            [name for name in self.roles if parse_heading(name).key.casefold() == heading.key.casefold()],
            [name for name in self.roles if not heading.unit and parse_heading(name).quantity == heading.quantity],
        ):
            if len(alike) == 1:
                return alike[0]
        raise GrainKGError(f"the sheet has no column {wanted!r}. It has: {listed(self.roles, 40)}")

    def unmatched(self, samples: Iterable[str]) -> tuple[list[str], list[str]]:
        """The names of rows that have no sample, and of samples that have no row."""
        rows = self.named[(self.sample == "") & (self.named != "")].unique().tolist()
        return rows, sorted(set(samples) - set(self.sample)) if self.roles else []

    def frames(self, samples: Iterable[str], usual: Frame) -> dict[str, Frame]:
        """Each sample's frame: the usual one, but for what its rows say in the columns `map_axes` and `euler_axes`."""
        stated: dict[str, dict[str, str]] = {name: {} for name in samples}
        for column in self.columns("frame"):
            setting = parse_heading(column).quantity
            for name, row, text in zip(self.sample, self.named, self.cells[column], strict=True):
                if text:
                    with naming(f"the row of {row!r}, column {column!r}"):
                        axes = getattr(Frame(**{setting: text}), setting)
                    if stated.get(name, {}).setdefault(setting, axes) != axes:
                        raise GrainKGError(f"the sheet gives the sample {name!r} two different {setting}")
        return {name: usual.model_copy(update=own) for name, own in stated.items()}

    def _first(self, role: Role) -> pd.Series:
        result = pd.Series("", self.cells.index, dtype="str")
        for name in self.columns(role):
            result = result.mask(result == "", self.values[name].fillna(""))
        return result

    def _joined(self, samples: list[str]) -> pd.Series:
        exact = {sample_key(name): name for name in samples}
        exact |= {sample_key(name + end): name for name in samples for end in FORMATS}
        keys = row_keys(pd.Series(samples, dtype="str"))
        loose = {key: name for key, name, twice in zip(keys, samples, keys.duplicated(False), strict=True) if not twice}
        joined = pd.Series("", self.cells.index, dtype="str")
        # A file's name is surer than a specimen's, which several maps may share.
        for name in sorted(self.columns("sample"), key=lambda name: "file" not in name.lower()):
            for matches in (self.cells[name].map(sample_key).map(exact), row_keys(self.cells[name]).map(loose)):
                joined = joined.mask(joined == "", matches.astype("str").fillna(""))
        return joined

    def _conditions(self) -> pd.Series:
        """As stated, or else the specimens of one alloy and treatment, or else those with the same results."""
        specimen = self.sample.mask(self.sample == "", self.named)
        specimen = specimen.mask(
            specimen == "", "row " + (self.cells.index + 1).astype("str").to_series(self.cells.index)
        )
        stated = self._first("condition").replace("", None).groupby(specimen)
        if len(clash := stated.nunique().loc[lambda count: count > 1]):
            names = listed(stated.get_group(clash.index[0]).dropna().unique())
            raise GrainKGError(f"the sheet puts the sample {clash.index[0]!r} in several conditions: {names}")

        def described(*roles: Role) -> pd.Series:
            rows = self.values[self.columns(*roles)]
            text = pd.Series([repr(row) for row in rows.itertuples(index=False, name=None)], rows.index, dtype="str")
            text = text.where(rows.notna().any(axis=1), "")
            return specimen.map(text.groupby(specimen).agg(lambda own: "".join(sorted(set(own)))))

        treatment, results = described("processing"), described("measured")
        kind = treatment.mask(treatment == "", results.mask(results == "", specimen))
        derived = specimen.groupby(described("alloy", "composition") + kind).transform("first")
        taken = derived.isin(self._first("condition"))
        return stated.transform("first").fillna(derived.mask(taken, derived + " (sample)")).astype("str")


def _one_spelling(text: pd.Series) -> pd.Series:
    """Text that differs only in letter case or spacing, spelled as it first appears."""
    return text.groupby(text.str.casefold().str.replace(r"\s+", " ", regex=True)).transform("first")
