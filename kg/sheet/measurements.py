"""Each test as one measurement, and the mean of those that are replicates."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kg.errors import listed
from kg.notices import Notice
from kg.readers.headings import parse_heading
from kg.sheet.units import shown

if TYPE_CHECKING:
    from kg.sheet.sheet import Sheet

TEST = ["condition", "property", "direction", "test"]  # measurements that agree in these are replicates

_SAME_SPECIMEN = 0.02  # a typed result and that of its own curve differ by less than this share


class Measurements:
    """`table` has a row for each value, with its `row` of the sheet. `settings` has the test of each such row.

    `test` words all that was set but the direction, as in "compression, 250 °C".
    """

    def __init__(self, sheet: "Sheet") -> None:
        self.settings, self.words = _settings(sheet)
        about = pd.DataFrame(
            {
                "condition": sheet.condition,
                "direction": self.settings["direction"].fillna(""),
                "test": self.words,
                "map": sheet.sample.mask(
                    sheet.sample == "", sheet.named.where(sheet.cells[sheet.file_columns].ne("").any(axis=1), "")
                ),
                "replicate": sheet.replicate,
                "excluded": sheet.excluded,
                "from_curve": sheet.origins["curve"].notna(),
            }
        )
        values = sheet.values[sheet.columns("measured")].to_numpy(float)
        rows, columns = np.nonzero(~np.isnan(values))
        names = pd.Series(sheet.columns("measured"), dtype="str").to_numpy()[columns]
        table = pd.DataFrame({"row": rows, "property": pd.Series(names, dtype="str"), "value": values[rows, columns]})
        table = table.join(about, "row")
        copied, doubled = _copied_for_each_map(table), _typed_as_well(table)
        self.table = table[~copied & ~doubled].assign(unit=lambda rows: rows["property"].map(sheet.units))
        # A replicate keeps the number that the sheet gives it, and is otherwise counted.
        typed = pd.to_numeric(self.table["replicate"].where(self.table["replicate"].str.fullmatch(r"[0-9]{1,9}")))
        self.table["number"] = typed.fillna(self.table.groupby(TEST).cumcount() + 1).astype(int)
        self.notices = [
            Notice(str(source), f"{cause}: {listed(rows['property'].unique())}", remedy)
            for dropped, cause, remedy in (
                (
                    copied,
                    "a result that is written for every map of its condition is one test",
                    "If each is a test, number them in a column `replicate`",
                ),
                (doubled, "what a curve gives is not counted where the same specimen's result is typed in too", ""),
            )
            for source, rows in table[dropped].groupby(table["row"].map(sheet.origins["source"]))
        ]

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


def _settings(sheet: "Sheet") -> tuple[pd.DataFrame, pd.Series]:
    """Give each row's settings under their standard names, and in words."""
    settings = sheet.inputs("test").reindex(columns=list(dict.fromkeys(["direction", "mode", *sheet.inputs("test")])))
    direction = settings["direction"].astype(object).fillna("").astype("str")
    pressed = direction.str.endswith(" compression")
    settings["direction"] = direction.str.removesuffix(" compression").replace("", None)
    mode = settings["mode"].astype(object).mask(pressed, "compression")
    settings["mode"] = mode.mask(mode.isna() & (direction != "") & bool(pressed.any()), "tension")
    parts = [settings["mode"].fillna("").tolist()]
    for column in sheet.columns("test"):
        if (name := sheet.input_name(column)) not in ("direction", "mode"):
            is_temperature = name == "test_temperature_C"
            values = settings[name] if is_temperature else sheet.values[column]
            label = "" if is_temperature else parse_heading(column).quantity.replace("_", " ")
            unit = "°C" if is_temperature else shown(sheet.units[column])
            words = {
                value: f"{label} {value if isinstance(value, str) else f'{value:.8g}'} {unit}".strip()
                for value in values.dropna().unique()
            }
            parts.append([words.get(value, "") for value in values.tolist()])
    return settings, pd.Series(
        [", ".join(filter(None, row)) for row in zip(*parts, strict=True)], settings.index, dtype="str"
    )


def _copied_for_each_map(table: pd.DataFrame) -> pd.Series:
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
    copied = alike.reindex(pd.MultiIndex.from_frame(mapped[TEST])).to_numpy() & (
        mapped["map"] != mapped.groupby(TEST)["map"].transform("first")
    )
    return pd.Series(copied, mapped.index).reindex(table.index, fill_value=False)


def _typed_as_well(table: pd.DataFrame) -> pd.Series:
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
