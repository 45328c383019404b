"""Loading what the first map needs while the browser is still opening."""

from contextlib import suppress
from pathlib import Path

from grainkg_kg.errors import GrainKGError


def warm_up(study: Path) -> None:
    """Draw the smallest map once, which loads the fonts, the plotting libraries and the compiled code."""
    from grainkg_dashboard.charts.clickable import clickable_map, map_picture
    from grainkg_kg.plotting.colourings import coloured_map
    from grainkg_kg.study.folder import StudyFolder

    with suppress(GrainKGError, OSError):  # the page will say what is wrong
        folder = StudyFolder(study)
        for record in sorted(folder.records().values(), key=lambda record: record.summary["grains"])[:1]:
            sample = folder.load(record.name, with_map=True)
            picture = map_picture(coloured_map(sample, "ipf_ND", None, "", False), sample, None)
            clickable_map(picture, sample, False, None).to_json()
