"""What the pages say about samples and their grains."""

import pandas as pd

from grainkg.report.snapshot import Snapshot
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.study.notices import study_notices
from grainkg_kg.study.redoing import outdated_samples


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
