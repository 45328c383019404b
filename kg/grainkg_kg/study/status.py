"""What a study holds, and what about it needs attention."""

from typing import Any

from grainkg_kg.errors import listed
from grainkg_kg.study.damage import find_damage
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.notices import study_notices
from grainkg_kg.study.redoing import HOW_TO_REDO, earlier_analysis_warning, outdated_samples


def status(folder: StudyFolder) -> dict[str, Any]:
    """Return the study's counts, sheets, unmatched names and open notices, as JSON values."""
    settings, records = folder.settings, folder.records()
    sheet = folder.sheet(list(records))
    notices = study_notices(folder, records, sheet)
    warnings = [str(group) for group in notices if not group.accepted]
    if earlier := earlier_analysis_warning(records):
        warnings.insert(0, earlier)
    elif stale := outdated_samples(records, settings, sheet):
        warnings.insert(0, f"Made with another recipe, frame or region than is now set: {listed(stale)}. {HOW_TO_REDO}")
    if damage := list(map(str, find_damage(folder))):
        warnings.insert(
            0, f"{'. '.join(damage[:20])}{' and more' * (len(damage) > 20)}. Run `repair` to mend the study."
        )
    rows_without_sample, samples_without_row = sheet.unmatched(records)
    return {
        "study": str(folder.path),
        "simulated": settings.simulated,
        "graph": settings.graph,
        "samples": len(records),
        "grains": sum(record.summary["grains"] for record in records.values()),
        "pairs": sum(record.summary["pairs"] for record in records.values()),
        "conditions": sheet.condition.nunique(),
        "measurements": len(sheet.measurements.table),
        "models": len(ModelVersions.of(folder).versions),
        "sheets": [stored.source for stored in folder.sheets()],
        "columns": sheet.roles,
        "rows_without_sample": rows_without_sample,
        "samples_without_row": samples_without_row,
        "damaged": damage,
        "warnings": warnings,
        "notices": [group.as_json() for group in notices if not group.accepted],
        "accepted_notices": sum(group.accepted for group in notices),
    }
