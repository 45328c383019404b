"""Which samples cannot be trusted or compared with the rest, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping
from statistics import median_low
from typing import Any, NamedTuple

from grainkg_kg.errors import counted, listed

Summary = Mapping[str, Any]

STEP_RATIO = 1.25
FEWEST_GRAINS = 100
LEAST_INDEXED = 0.8
MOST_DROPPED = 0.1
FEWEST_STEPS_ACROSS = 5
MOST_ON_EDGE = 0.5
MOST_SPREAD_DEG = 5
MOST_TWINNED = 0.8

_REASONS = {
    "step": "The study's usual step is {step_um:g} µm, and another step shifts grain size, spread and twin share",
    "kind": "Most samples are a {kind}, and the grains of these were found in another way",
    "grains": f"With fewer than {FEWEST_GRAINS} grains, size is uncertain and texture reads too strong",
    "counted": f"Without twins or edge grains, the diameters rest on fewer than {FEWEST_GRAINS} grains",
    "indexed": f"With under {LEAST_INDEXED:.0%} of the points indexed, small and deformed grains go missing",
    "noise": f"The recipe dropped over {MOST_DROPPED:.0%} of the points as noise, "
    "as it also does if the phase is wrong",
    "coarse": f"The step is too coarse where the median grain is under {FEWEST_STEPS_ACROSS} steps across",
    "spread": f"Where grains spread by over {MOST_SPREAD_DEG}°, neighbours may have run together. "
    "Try a lower threshold",
    "twins": "With so few untwinned grains, a twin that has outgrown its parent may be taken for it, and twin "
    "area read low",
    "edge": "Grain size reads too small where most of the map is grains that its edge cuts",
}


class Doubt(NamedTuple):
    """A reason for distrust, and the samples that it applies to, each with the value that shows it."""

    reason: str
    samples: dict[str, str]

    def __str__(self) -> str:
        return f"{self.reason}: {listed((f'{name} ({value})' for name, value in self.samples.items()), 8)}."


def find_doubts(summaries: Mapping[str, Summary]) -> list[Doubt]:
    """Check each sample's descriptors, by themselves and against those of the other samples."""
    if not summaries:
        return []
    usual_step_um = median_low([summary["step_um"] for summary in summaries.values() if "step_um" in summary] or [1.0])
    usual_kind = Counter(map(_kind, summaries.values())).most_common(1)[0][0]
    failures: dict[str, dict[str, str]] = {check: {} for check in _REASONS}
    for name, summary in summaries.items():
        for check, value in _failed_checks(summary, usual_step_um, usual_kind):
            failures[check][name] = value
    return [
        Doubt(_REASONS[check].format(step_um=usual_step_um, kind=usual_kind), samples)
        for check, samples in failures.items()
        if samples
    ]


def _failed_checks(summary: Summary, usual_step_um: float, usual_kind: str) -> Iterator[tuple[str, str]]:
    """Yield the key in `_REASONS` of each check that a sample fails, and the value that fails it."""
    if _kind(summary) != usual_kind:
        yield "kind", _kind(summary)
    if summary["grains"] < FEWEST_GRAINS:
        yield "grains", counted(summary["grains"], "grain")
    if summary["grains_counted"] < min(FEWEST_GRAINS, summary["grains"]):
        yield "counted", f"{summary['grains_counted']} counted"
    has_twins = summary.get("twin_extension_share") and summary.get("parents")
    if has_twins and summary["twinned_parent_share"] > MOST_TWINNED and summary["twin_area_share"] > 0.25:
        yield "twins", f"{summary['twinned_parent_share']:.0%} of parents twinned"
    if "step_um" not in summary:  # a grain table has no points to check
        return
    step_um, median_um = summary["step_um"], summary["diameter_median_um"]
    if not 1 / STEP_RATIO <= step_um / usual_step_um <= STEP_RATIO:
        yield "step", f"{step_um:g} µm"
    if (indexed_share := summary["indexed"] / summary["points"]) < LEAST_INDEXED:
        yield "indexed", f"{indexed_share:.0%} indexed"
    if summary["dropped_share"] > MOST_DROPPED:
        yield "noise", f"{summary['dropped_share']:.0%}"
    if median_um and median_um / step_um < FEWEST_STEPS_ACROSS:
        yield "coarse", f"{median_um / step_um:.1f} steps"
    if summary["spread_area_weighted_deg"] > MOST_SPREAD_DEG:
        yield "spread", f"{summary['spread_area_weighted_deg']:.1f}°"
    if summary["edge_grain_share"] > MOST_ON_EDGE:
        yield "edge", f"{summary['edge_grain_share']:.0%}"


def _kind(summary: Summary) -> str:
    return f"{summary['dimensions']}D {'map' if 'step_um' in summary else 'grain table'}"
