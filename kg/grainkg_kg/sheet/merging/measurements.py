"""Each test as one measurement, and the mean of those that are replicates."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from grainkg_kg.errors import listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import Notice
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.vocabulary.units import display_unit, standard_unit

TEST = ["condition", "property", "direction", "test"]  # measurements that agree in these are replicates

_MAX_STRENGTH_RATIO, _MAX_OTHER_RATIO = 1.3, 3.0  # the ratio of the highest replicate to the lowest
_SAME_SPECIMEN = 0.02  # a typed result and that of its own curve differ by less than this share

# The cause and the remedy of each reason to leave values out.
_COPIED = (
    "a result that is written for every map of its condition is one test",
    "If each is a test, number them in a column `replicate`",
)
_TYPED_TOO = ("what a curve gives is not counted where the same specimen's result is typed in too", "")
_MEANS = ("its results are the means of another sheet's replicates, and are not counted again", "")


class Measurements:
    """The measured values of a sheet, each counted once.

    `table` has a row for each value, with its `row` of the sheet. For each row of the sheet, `settings` has its test's
    settings, and `test_descriptions` has all but the direction, as in "compression, 250 °C".
    """

    def __init__(self, sheet: Columns, about: pd.DataFrame, sources: pd.Series) -> None:
        """`about` has each row's condition, map, replicate, excluded and from_curve. `sources` names its file."""
        self.settings, self.test_descriptions = _settings(sheet)
        about = about.copy()
        about.insert(1, "direction", self.settings["direction"].fillna(""))
        about.insert(2, "test", self.test_descriptions)
        values = sheet.values[sheet.columns("measured")].to_numpy(float)
        rows, columns = np.nonzero(~np.isnan(values))
        names = pd.Series(sheet.columns("measured"), dtype="str").to_numpy()[columns]
        table = pd.DataFrame({"row": rows, "property": pd.Series(names, dtype="str"), "value": values[rows, columns]})
        table = table.join(about, "row")
        copied, doubled = _find_copies_for_maps(table), _find_typed_curve_results(table)
        means = _find_means_of_other_sheets(table[~copied & ~doubled], sources).reindex(table.index, fill_value=False)
        self.table = table[~copied & ~doubled & ~means].assign(unit=lambda rows: rows["property"].map(sheet.units))
        # A replicate keeps the number that the sheet gives it, and is otherwise counted.
        typed = pd.to_numeric(self.table["replicate"].where(self.table["replicate"].str.fullmatch(r"[0-9]{1,9}")))
        self.table["number"] = typed.fillna(self.table.groupby(TEST).cumcount() + 1).astype(int)
        self.notices: list[Notice] = []
        for dropped, (cause, remedy) in ((copied, _COPIED), (doubled, _TYPED_TOO), (means, _MEANS)):
            for source, left_out in table[dropped].groupby(table["row"].map(sources)):
                self.notices.append(Notice(str(source), f"{cause}: {listed(left_out['property'].unique())}", remedy))
        self.notices += _doubtful_replicates(self.table, sources)

    @cached_property
    def results(self) -> pd.DataFrame:
        """The mean, standard deviation and number of each test's replicates, without the excluded ones."""
        table = self.table.assign(counted=self.table["value"].mask(self.table["excluded"]))
        results = table.groupby(TEST, sort=False).agg(
            unit=("unit", "first"),
            mean=("counted", "mean"),
            sd=("counted", "std"),
            n=("counted", "count"),
            excluded=("excluded", "sum"),
            row=("row", "first"),
        )
        order = {name: place for place, name in enumerate(self.table["property"].unique())}
        return results.reset_index().sort_values(
            "property", key=lambda names: names.map(order), kind="stable", ignore_index=True
        )


def _settings(sheet: Columns) -> tuple[pd.DataFrame, pd.Series]:
    """Give each row's settings under their standard names, and in words."""
    settings = sheet.inputs("test").reindex(columns=list(dict.fromkeys(["direction", "mode", *sheet.inputs("test")])))
    direction = settings["direction"].astype(object).fillna("").astype("str")
    compressed = direction.str.endswith(" compression")
    settings["direction"] = direction.str.removesuffix(" compression").replace("", None)
    mode = settings["mode"].astype(object).mask(compressed, "compression")
    settings["mode"] = mode.mask(mode.isna() & (direction != "") & bool(compressed.any()), "tension")
    parts = [settings["mode"].fillna("").tolist()]
    for column in sheet.columns("test"):
        if (name := sheet.input_name(column)) not in ("direction", "mode"):
            is_temperature = name == "test_temperature_C"
            values = settings[name] if is_temperature else sheet.values[column]
            label = "" if is_temperature else parse_heading(column).quantity.replace("_", " ")
            unit = "°C" if is_temperature else display_unit(sheet.units[column])
            words = {
                value: f"{label} {value if isinstance(value, str) else f'{value:.8g}'} {unit}".strip()
                for value in values.dropna().unique()
            }
            parts.append([words.get(value, "") for value in values.tolist()])
    texts = [", ".join(filter(None, row)) for row in zip(*parts, strict=True)]
    return settings, pd.Series(texts, settings.index, dtype="str")


def _doubtful_replicates(table: pd.DataFrame, sources: pd.Series) -> Iterator[Notice]:
    """Name the means that may hide a mistake, whichever way of reading the sheet led to it."""
    counted = table[~table["excluded"]].assign(source=lambda rows: rows["row"].map(sources))
    values = counted.groupby(TEST)["value"]
    low, high = values.transform("min"), values.transform("max")
    is_strength = counted["unit"].map(standard_unit).isin(["MPa", "HV"])
    wide = (low > 0) & (high > low * np.where(is_strength, _MAX_STRENGTH_RATIO, _MAX_OTHER_RATIO))
    numbered = counted[counted["replicate"] != ""]
    repeated = numbered.groupby([*TEST, "replicate"])["source"].transform("nunique") > 1
    for rows, cause, remedy in (
        (
            counted[wide],
            "these values are averaged, though they differ more than replicates do",
            "If a column tells them apart, give it a role under [columns] in grainkg.toml",
        ),
        (
            numbered[repeated],
            "two sheets give a specimen of the same number, and both values are counted",
            "If one corrects the other, edit the first sheet and remove the second",
        ),
    ):
        for (condition, name, direction, test), group in rows.groupby(TEST, sort=False):
            subject = " ".join(str(part) for part in (condition, name, direction, test) if part)
            yield Notice(subject, cause, remedy, f"{group['value'].min():g} to {group['value'].max():g}")


def _find_copies_for_maps(table: pd.DataFrame) -> pd.Series:
    """Find the values that repeat a condition's result on the rows of its second and later maps.

    All its maps must then have the same values, as must those of most conditions: 6.5, 6.7, 6.5 are three tests.
    """
    mapped = table[table["map"] != ""]
    mapped = mapped[mapped.groupby(TEST)["map"].transform("nunique") > 1]
    if mapped.empty:
        return pd.Series(False, table.index)
    values: dict[tuple[str, ...], dict[str, list[tuple[float, str]]]] = {}
    for *test, name, value, replicate in mapped[[*TEST, "map", "value", "replicate"]].to_numpy().tolist():
        values.setdefault(tuple(test), {}).setdefault(name, []).append((value, replicate))
    alike = pd.Series(
        {test: len({tuple(sorted(given)) for given in maps.values()}) == 1 for test, maps in values.items()}
    )
    alike &= alike.groupby(level=1).transform("mean") >= 0.5
    # The copy that stays is that of a map which counts, since excluding a map does not exclude its condition's test.
    kept = mapped.sort_values("excluded", kind="stable").groupby(TEST)["map"].transform("first")[mapped.index]
    copied = alike.reindex(pd.MultiIndex.from_frame(mapped[TEST])).to_numpy() & (mapped["map"] != kept)
    return pd.Series(copied, mapped.index).reindex(table.index, fill_value=False)


def _find_means_of_other_sheets(table: pd.DataFrame, sources: pd.Series) -> pd.Series:
    """Find the values of a sheet that gives, for test after test, just the mean of what other sheets hold."""
    source, values = table["row"].map(sources), table["value"].mask(table["excluded"])
    if source.nunique() < 2:
        return pd.Series(False, table.index)
    tests = [table[name] for name in TEST]
    others = values.groupby(tests).transform("count") - 1
    mean = (values.groupby(tests).transform("sum") - values) / others.clip(lower=1)
    alone = (values.groupby([source, *tests]).transform("size") == 1) & (others > 1) & (table["replicate"] == "")
    # To three digits, as a summary is printed.
    agrees = alone & ((values - mean).abs() <= 0.51 * 10 ** (np.floor(np.log10(mean.abs().clip(lower=1e-30))) - 2))
    agreeing = agrees.groupby(source).transform("sum")
    return pd.Series(agrees & (agreeing > 2) & (agreeing >= 0.8 * alone.groupby(source).transform("sum")))


def _find_typed_curve_results(table: pd.DataFrame) -> pd.Series:
    """Find the results of curves whose specimens have a typed result too: by number, or else by the value."""
    doubled = pd.Series(False, table.index)
    if table["from_curve"].any():
        for _, rows in table[table.groupby(TEST)["from_curve"].transform("any")].groupby(TEST):
            typed, curves = rows[~rows["from_curve"]], rows[rows["from_curve"]]
            near = [
                bool((abs(typed["value"] - value) <= _SAME_SPECIMEN * abs(value)).any()) for value in curves["value"]
            ]
            numbered = (curves["replicate"] != "") & bool(typed["replicate"].ne("").any())
            doubled[curves.index] = (
                curves["replicate"].isin(typed["replicate"]).where(numbered, pd.Series(near, curves.index))
            )
        # A curve is one specimen, whichever of its results shows that.
        typed_tests = ~table.groupby(TEST)["from_curve"].transform("all")
        doubled = doubled.groupby(table["row"]).transform("any") & typed_tests
    return doubled
