"""What the pages say about samples and their grains."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from grainkg.report.snapshot import Snapshot
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting.labels import column_heading, format_number
from grainkg_kg.study.notices import study_notices
from grainkg_kg.study.redoing import outdated_samples

# Each group takes the descriptors that start with one of its words, and that no earlier group has taken.
_GROUPS = {
    "Size and shape": ("grains", "diameter", "parent", "intercept", "astm", "aspect", "edge"),
    "Texture": ("texture", "basal", "kearns", "component"),
    "Twins and boundaries": ("twin", "pairs", "misorientation", "low_angle", "high_angle", "phase_boundary"),
    "Deformation and slip": ("spread", "kam", "gnd", "recrystallised", "schmid", "slip"),
    "The scan": ("",),
}
CHIEF = ["grains", "diameter_area_weighted_um", "intercept_mean_um", "astm_number_intercept", "recrystallised_share"]
CHIEF += ["twin_area_share", "kam_mean_deg", "texture_max_mrd_10deg", "basal_tilt_mean_deg", "kearns_rd", "kearns_td"]


def samples_to_redo(snapshot: Snapshot) -> list[str]:
    """Return the samples that were made with other settings or an earlier analysis."""
    return outdated_samples(snapshot.records, snapshot.settings, snapshot.sheet)


def warnings_by_sample(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return each sample's notices, except those that have been accepted."""
    warnings: dict[str, list[str]] = {name: [] for name in snapshot.records}
    for group in study_notices(snapshot.folder, snapshot.records, snapshot.sheet):
        for notice in group.notices:
            if not group.accepted and notice.subject in warnings:
                warnings[notice.subject].append(str(notice))
    return warnings


def descriptor_tables(summary: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Return a sample's descriptors in words, with their 95% intervals, in a table for each group."""
    rows: dict[str, list[tuple[str, str, str]]] = {group: [] for group in _GROUPS}
    for name, value in summary.items():
        if value is not None and not name.endswith(("_ci95", "_by_5deg")):
            group = next(group for group, starts in _GROUPS.items() if name.startswith(starts))
            text = ", ".join(format_number(part, 3) for part in (value if isinstance(value, list) else [value]))
            interval = " to ".join(format_number(end, 3) for end in summary.get(f"{name}_ci95") or ())
            rows[group].append((column_heading(name), text, interval))
    return {group: pd.DataFrame(of, columns=["Measure", "Value", "95% interval"]) for group, of in rows.items() if of}


def neighbour_table(microstructure: Microstructure, grain: int) -> pd.DataFrame:
    """Return a row for each neighbour of a grain, those with the largest share of its perimeter first."""
    links = microstructure.connections()
    outgoing = (microstructure.grain_columns["grain"][links.source] == grain).nonzero()[0]
    neighbours = microstructure.grains.iloc[links.target[outgoing]]
    # The links list every boundary twice: all in one direction, then all in the other.
    boundaries = microstructure.boundaries.iloc[outgoing % max(len(microstructure.boundaries), 1)]
    columns = {
        "grain": neighbours["grain"].to_numpy(),
        "diameter_um": neighbours["diameter_um"].to_numpy(),
        "share_pct": 100 * links.share[outgoing],
        "misorientation_deg": boundaries["misorientation_deg"].to_numpy(),
        "boundary": (boundaries["twin"] + " twin").fillna(boundaries["kind"].str.replace("_", " ")).to_numpy(),
        "m′": boundaries["slip_transfer"].to_numpy(),
    }
    return pd.DataFrame(columns).sort_values("share_pct", ascending=False, ignore_index=True)


def in_words(similar: pd.DataFrame) -> pd.DataFrame:
    """Put the processing and the tests of `Study.similar` into text."""

    def test(result: Mapping[str, Any]) -> str:
        return " ".join(filter(None, [result["property"], result.get("direction"), format_number(result["mean"], 3)]))

    return similar.assign(
        processing=[
            "; ".join(f"{column_heading(name)}: {format_number(value)}" for name, value in settings.items())
            for settings in similar["processing"]
        ],
        measurements=["; ".join(map(test, results)) for results in similar["measurements"]],
    )
