"""Which samples cannot be trusted or compared with the rest, and why."""

from collections import Counter
from collections.abc import Callable, Mapping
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


class Doubt(NamedTuple):
    reason: str
    samples: dict[str, str]  # each with the figure that gives it away

    def __str__(self) -> str:
        return f"{self.reason}: {listed((f'{name} ({figure})' for name, figure in self.samples.items()), 8)}."


def doubts(summaries: Mapping[str, Summary]) -> list[Doubt]:
    maps = {name: own for name, own in summaries.items() if "step_um" in own}
    usual_step = median_low([own["step_um"] for own in maps.values()] or [1.0])
    usual_kind = Counter(map(_kind, summaries.values())).most_common(1)[0][0] if summaries else ""

    def doubt(reason: str, among: Mapping[str, Summary], figure: Callable[[Summary], str | bool]) -> Doubt:
        return Doubt(reason, {name: str(text) for name, own in among.items() if (text := figure(own))})

    found = [
        doubt(
            f"The study's usual step is {usual_step:g} µm, and another step shifts grain size, spread and twin share",
            maps,
            lambda s: not 1 / STEP_RATIO <= s["step_um"] / usual_step <= STEP_RATIO and f"{s['step_um']:g} µm",
        ),
        doubt(
            f"Most samples are a {usual_kind}, and the grains of these were found in another way",
            summaries,
            lambda s: _kind(s) != usual_kind and _kind(s),
        ),
        doubt(
            f"With fewer than {FEWEST_GRAINS} grains, size is uncertain and texture reads too strong",
            summaries,
            lambda s: s["grains"] < FEWEST_GRAINS and counted(s["grains"], "grain"),
        ),
        doubt(
            f"Without twins or edge grains, the diameters rest on fewer than {FEWEST_GRAINS} grains",
            summaries,
            lambda s: s["grains_counted"] < min(FEWEST_GRAINS, s["grains"]) and f"{s['grains_counted']} counted",
        ),
        doubt(
            f"With under {LEAST_INDEXED:.0%} of the points indexed, small and deformed grains go missing",
            maps,
            lambda s: (share := s["indexed"] / s["points"]) < LEAST_INDEXED and f"{share:.0%} indexed",
        ),
        doubt(
            f"The recipe dropped over {MOST_DROPPED:.0%} of the points as noise, as it also does if the phase is wrong",
            maps,
            lambda s: s["dropped_share"] > MOST_DROPPED and f"{s['dropped_share']:.0%}",
        ),
        doubt(
            f"The step is too coarse where the median grain is under {FEWEST_STEPS_ACROSS} steps across",
            {name: own for name, own in maps.items() if own["diameter_median_um"]},
            lambda s: (steps := s["diameter_median_um"] / s["step_um"]) < FEWEST_STEPS_ACROSS and f"{steps:.1f} steps",
        ),
        doubt(
            f"Where grains spread by over {MOST_SPREAD_DEG}°, neighbours may have run together. Try a lower threshold",
            maps,
            lambda s: (spread := s["spread_area_weighted_deg"]) > MOST_SPREAD_DEG and f"{spread:.1f}°",
        ),
        doubt(
            "With so few untwinned grains, a twin that has outgrown its parent may be taken for it, and twin "
            "area read low",
            {name: own for name, own in summaries.items() if own.get("twin_extension_share") and own.get("parents")},
            lambda s: (
                s["twinned_parent_share"] > MOST_TWINNED
                and s["twin_area_share"] > 0.25
                and f"{s['twinned_parent_share']:.0%} of parents twinned"
            ),
        ),
        doubt(
            "Grain size reads too small where most of the map is grains that its edge cuts",
            maps,
            lambda s: s["edge_grain_share"] > MOST_ON_EDGE and f"{s['edge_grain_share']:.0%}",
        ),
    ]
    return [own for own in found if own.samples]


def _kind(summary: Summary) -> str:
    return f"{summary['dimensions']}D {'map' if 'step_um' in summary else 'grain table'}"
