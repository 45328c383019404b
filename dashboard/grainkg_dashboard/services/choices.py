"""The choices that the pages' forms offer for a study."""

from grainkg.report.snapshot import Snapshot


def current_version(snapshot: Snapshot) -> int:
    """Return the version of the model that predicts by default."""
    return snapshot.versions.get().version or 0


def model_kinds(snapshot: Snapshot) -> list[str]:
    """Return the kinds of model that can be trained on this study."""
    from grainkg_learning.models.registry import ANY_TABLE, AUTO, model_names  # slow to import

    of_maps = [*model_names("grains"), ANY_TABLE] if snapshot.records else []
    return list(dict.fromkeys([AUTO, *of_maps, *model_names("table")]))


def strengths_first(snapshot: Snapshot) -> list[str]:
    """Return the measured columns, with those in MPa first."""
    return sorted(snapshot.measured_columns, key=lambda name: snapshot.sheet.units[name] != "MPa")


def adjustable_inputs(snapshot: Snapshot) -> list[str]:
    """Return the amounts and processing settings that vary, which are chosen before an alloy is made."""
    inputs = snapshot.sheet.inputs("composition", "processing").select_dtypes(float)
    return [str(name) for name, values in inputs.items() if values.nunique() > 1]
