"""The descriptors of samples as rows of a table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg_kg.ebsd.steps import describe_step
from grainkg_kg.grains.microstructure import steps_in
from grainkg_kg.results import split_intervals

if TYPE_CHECKING:
    from grainkg_kg.study.folder import StudyFolder


def sample_table(study: "StudyFolder", with_conditions: bool = False) -> pd.DataFrame:
    """Return a row for each sample, with its descriptors, frame and recipe. An interval is two columns."""
    rows = {name: summary_row(record.summary, record.header) for name, record in study.records().items()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("sample")
    if with_conditions:
        table.insert(0, "condition", pd.Series(study.sheet(list(rows)).condition_of, dtype="str"))
    return table


def summary_row(summary: Mapping[str, Any], header: Mapping[str, Any]) -> dict[str, Any]:
    """Return a sample's descriptors and settings as flat values."""
    recipe = {name: value for name, value in header["recipe"].items() if name != "components"}
    steps = "; ".join(map(describe_step, steps_in(dict(header))))
    return split_intervals({**summary, **header["frame"], **recipe, "steps": steps})
