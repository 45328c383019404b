"""The maps of each condition: which of them count, which are copies, and which disagree with the others."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from statistics import median
from typing import Any, NamedTuple

from grainkg_kg.notices import Notice
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.study.records import Record

_OUTLIER_SDS = 4
_MAD_TO_SD = 1.4826  # for a normal distribution


class _Check(NamedTuple):
    """How one descriptor shows that a map disagrees with the other maps of its condition.

    The map must differ from them by `min_difference`, by far more than they differ among themselves, and by far more
    than its number of grains explains. `grain_sd` is the usual scatter of single grains. Both are after `transform`.
    """

    label: str
    min_difference: float
    grain_sd: float
    template: str
    transform: Callable[[float], float] = float


_CHECKS = {
    "basal_tilt_mean_deg": _Check("a basal tilt of", 8, 20, "{:.0f}°"),
    "basal_tilt_mean_td_deg": _Check("a basal tilt to TD of", 8, 20, "{:.0f}°"),
    "schmid_111_110_area_weighted": _Check("a mean Schmid factor of", 0.03, 0.05, "{:.2f}"),
    "diameter_area_weighted_um": _Check("a grain size of", math.log(1.4), 0.7, "{:.3g} µm", math.log),
    "recrystallised_share": _Check("a recrystallised share of", 0.25, 0.5, "{:.2f}"),
    "twin_boundary_share": _Check("a twin share of", 0.2, 0.5, "{:.2f}"),
}


class ConditionMaps:
    """The fields of view, or maps, of each condition.

    `counted` lists each condition's maps that count as evidence, and `left_out` says why any other map does not.
    `original_of` gives, for each map that is a copy, the map that it is a copy of.
    """

    def __init__(self, records: Mapping[str, Record], sheet: Sheet) -> None:
        self._records, self._condition_of = records, sheet.condition_of
        self.original_of = _originals(records)
        self.left_out = dict.fromkeys(sorted(sheet.excluded_maps), "it is marked to be excluded")
        counted: dict[str, list[str]] = defaultdict(list)
        seen: dict[tuple[str, str], str] = {}
        for name in sorted(sheet.condition_of, key=lambda name: name in self.original_of):  # originals first
            if name not in self.left_out:
                first = seen.setdefault((sheet.condition_of[name], self.original_of.get(name, name)), name)
                if first == name:
                    counted[sheet.condition_of[name]].append(name)
                else:
                    self.left_out[name] = f"it is a copy of {first}"
        self.counted = {condition: sorted(names) for condition, names in counted.items()}

    def pooled(self, condition: str) -> list[str]:
        """List the maps whose grains can be put together: 2D and 3D cannot, so the commoner kind is taken."""
        dimensions = {name: self._records[name].summary["dimensions"] for name in self.counted.get(condition, [])}
        usual = [kind for kind, _ in Counter(dimensions.values()).most_common(1)]
        return [name for name, kind in dimensions.items() if kind in usual]

    def disagreeing(self, condition: str) -> dict[str, str]:
        """Find the maps that are unlike the others of this condition, each with the value that shows it."""
        summaries = {name: self._records[name].summary for name in self.pooled(condition)}
        evidence: dict[str, str] = {}
        for descriptor, check in _CHECKS.items():
            for name, comparison in _outliers(summaries, descriptor, check):
                evidence.setdefault(name, comparison)
        return evidence

    def notices(self) -> Iterator[Notice]:
        """Yield a notice for each map that is a copy, cannot be pooled, or disagrees with the others."""
        for name, original in self.original_of.items():
            conditions = {self._condition_of.get(name), self._condition_of.get(original)}
            if len(conditions - {None}) > 1:
                cause = "One map stands for two conditions, so they count as one when a model is validated"
                remedy = "Check which it belongs to, and remove the other"
            else:
                cause, remedy = "A copy of another map is no further evidence, so it counts once", "You can remove it"
            yield Notice(name, cause, remedy, f"a copy of {original}")
        for condition, names in self.counted.items():
            for name in sorted(set(names) - set(self.pooled(condition))):
                yield Notice(name, f"2D and 3D grains cannot be pooled, so it is not in the descriptors of {condition}")
            for name, comparison in self.disagreeing(condition).items():
                remedy = (
                    "If it was mounted another way, give its `map_axes` in the sheet. To leave it out, write "
                    "`exclude` in its row"
                )
                yield Notice(name, "A field disagrees with the others of its condition", remedy, comparison)


def _outliers(summaries: Mapping[str, Mapping[str, Any]], descriptor: str, check: _Check) -> Iterator[tuple[str, str]]:
    values = {name: summary[descriptor] for name, summary in summaries.items() if summary.get(descriptor) is not None}
    if len(values) < 2:
        return
    scaled = {name: check.transform(value) for name, value in values.items()}
    for index, name in enumerate(values):
        # Among many maps one hardly moves the median of the rest, so it need not be worked out for each.
        if index == 0 or len(values) <= 50:
            others = [other for other in values if other != name]
            centre, usual = median(scaled[other] for other in others), median(values[other] for other in others)
            scatter = _MAD_TO_SD * median(abs(scaled[other] - centre) for other in others)
        sampling_error = check.grain_sd / math.sqrt(summaries[name]["texture_effective_grains"])
        if abs(scaled[name] - centre) > max(check.min_difference, _OUTLIER_SDS * max(scatter, sampling_error)):
            yield name, f"{check.label} {check.template} beside their {check.template}".format(values[name], usual)


def _originals(records: Mapping[str, Record]) -> dict[str, str]:
    """Find copies by their content, or if they were saved in another format, by all their descriptors."""
    originals: dict[str, str] = {}
    by_content: dict[str, str] = {}
    by_counts: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name in sorted(records, key=lambda name: ("copy" in name.lower(), len(name), name)):
        summary = records[name].summary
        # Only maps of the same counts and of nearly the same size are compared, or the work would be quadratic.
        counts = summary["grains"], summary["pairs"], summary.get("points")
        size = round(1000 * math.log(summary.get("diameter_area_weighted_um") or 1))
        alike = [other for near in (size - 1, size, size + 1) for other in by_counts.get((counts, near), ())]
        first = by_content.setdefault(records[name].fingerprint, name)
        if first == name and summary["pairs"] >= 10:
            first = next((other for other in alike if _same_descriptors(summary, records[other].summary)), name)
        if first == name:
            by_counts[counts, size].append(name)
        else:
            originals[name] = originals.get(first, first)
    return originals


def _same_descriptors(a: Mapping[str, Any], b: Mapping[str, Any]) -> bool:
    names = (name for name in a if name.startswith(("diameter", "misorientation_mean", "schmid", "kearns")))
    return all(math.isclose(a[name], b.get(name) or 0, rel_tol=1e-4) for name in names if isinstance(a[name], float))
