"""Which conclusions survive: the conditions' descriptors under other thresholds and cleaning."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from grainkg_kg._runtime.workers import in_parallel
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.pooling import summarise_pool
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.grains.subsets import EmptySubset, subset
from grainkg_kg.grains.textures import name_of_phase
from grainkg_kg.notices import collecting_notices
from grainkg_kg.study.conditions import DIAMETER, Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.hall_petch import hall_petch_fit
from grainkg_kg.study.redoing import HOW_TO_REDO, outdated_samples

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AS_SET = "as set"
DESCRIPTORS = (
    DIAMETER,
    "diameter_mean_um",
    "recrystallised_share",
    "twin_area_share",
    "twin_boundary_share",
    "kam_mean_deg",
    "texture_index",
    "texture_max_mrd_10deg",
    "basal_tilt_mean_deg",
)
_OF_ONE_PHASE = ("texture_", "basal_", "kearns_", "component_")
_CLEANING = {
    *("min_confidence", "max_mad_deg", "min_contrast", "min_points"),
    *("fill_steps", "remove_spikes", "denoise_rounds"),
}


@dataclass(frozen=True, eq=False)
class Robustness:
    """The conditions' descriptors under other recipes, and which of their rankings hold.

    Attributes
    ----------
    values
        A row for each `descriptor`, `variant` and `condition`. The variant "as set" has a 95% interval over the fields.
    pairs
        A row for each descriptor and pair of conditions, of which `higher` is so with the study's recipe. The
        `verdict` is "holds"; "reverses", under the variants in `reversed_by`; "untested", if a variant gave no
        value; or "within scatter", if the difference is
        less than the scatter between fields explains, so that there is no order to keep.
    rankings
        A row for each descriptor. In its `ranking`, ">" stands between conditions whose order holds, and "≈" elsewhere.
        `also_hold` has the pairs that hold within a run of "≈".
    hall_petch
        Each Hall-Petch line's `sigma0` and `k` under each variant.
    variants
        The settings that each variant changes.
    notes
        What could not be done, and why.
    simulated
        Whether the study's data are simulated.
    """

    values: pd.DataFrame
    pairs: pd.DataFrame
    rankings: pd.DataFrame
    hall_petch: pd.DataFrame
    variants: dict[str, dict[str, Any]]
    notes: list[str]
    simulated: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return those of `rankings`, `pairs`, `values` and `hall_petch` that have rows, by name."""
        tables = {name: getattr(self, name) for name in ("rankings", "pairs", "values", "hall_petch")}
        return {name: table for name, table in tables.items() if len(table)}

    def figures(self) -> dict[str, "Figure"]:
        """Draw each descriptor's `values` across the variants. Lines that cross are rankings that reverse."""
        from grainkg_kg.plotting.paper.robustness import variant_lines  # matplotlib is slow to import

        return {"values": variant_lines(self.values, self.simulated)}


def usual_variants(recipe: Recipe) -> dict[str, dict[str, Any]]:
    """Return the changes that a referee might ask for, each by its name."""
    thresholds = [angle for angle in (5.0, 10.0, 15.0) if angle != recipe.threshold_deg]
    variants: dict[str, dict[str, Any]] = {f"threshold {angle:g}°": {"threshold_deg": angle} for angle in thresholds}
    variants["no cleaning"] = Recipe.raw().model_dump(include=_CLEANING)
    variants[f"{2 * recipe.min_points} points a grain"] = {"min_points": 2 * recipe.min_points}
    variants["no filling" if recipe.fill_steps else "gaps filled"] = {"fill_steps": 0 if recipe.fill_steps else 2}
    is_filtered = bool(recipe.denoise_rounds)
    filters = {"remove_spikes": not is_filtered, "denoise_rounds": 0 if is_filtered else 3}
    variants["not denoised" if is_filtered else "denoised"] = filters
    edge_grains = "exclude" if recipe.edge_grains == "keep" else "keep"
    variants["no edge grains" if edge_grains == "exclude" else "edge grains kept"] = {"edge_grains": edge_grains}
    variants["twins apart" if recipe.merge_twins else "twins merged"] = {"merge_twins": not recipe.merge_twins}
    for spread in (recipe.recrystallised_spread_deg / 2, recipe.recrystallised_spread_deg * 1.5):
        variants[f"recrystallised < {spread:g}°"] = {"recrystallised_spread_deg": spread}
    return {name: changes for name, changes in variants.items() if recipe.with_changes(**changes) != recipe}


def robustness(
    folder: StudyFolder, variants: Mapping[str, Mapping[str, Any]] | None, descriptors: Sequence[str], which: str | None
) -> Robustness:
    """Redo each condition under each variant, in memory. `which` names a subset of the grains."""
    settings, records = folder.settings, folder.records()
    conditions = Conditions(folder, records, folder.sheet(list(records)), which)
    if stale := outdated_samples(records, settings, conditions.sheet):
        raise GrainKGError(f"these samples are out of date: {listed(stale)}. {HOW_TO_REDO.rstrip('.')}")
    if len(as_set := conditions.pooled) < 2:
        raise GrainKGError("a ranking needs maps of two conditions or more. A sheet says which maps belong together")
    changes = {name: dict(change) for name, change in (variants or usual_variants(settings.recipe)).items()}
    recipes = {name: settings.recipe.with_changes(**change) for name, change in changes.items()}
    known = [key for pooled in as_set.values() for key in pooled if f"{key}_ci95" in pooled]
    if unknown := [name for name in descriptors if name not in known]:
        raise GrainKGError(f"there is no descriptor {listed(unknown)}. There are: {listed(dict.fromkeys(known), 80)}")
    names = list(descriptors) or [name for name in DESCRIPTORS if name in known]

    notes: list[str] = []
    results = {(AS_SET, condition): pooled for condition, pooled in as_set.items()}
    work = partial(_under_variants, folder, conditions, recipes)
    title = f"Redoing {counted(len(as_set), 'condition')} in {counted(len(recipes), 'way')}"
    for by_variant, faults in in_parallel(title, work, list(as_set), notes):
        results |= by_variant
        notes += faults
    if tables := [name for name, record in records.items() if not record.has_map]:
        notes.append(f"These are tables of grains, which no threshold or cleaning changes: {listed(tables)}")
    of_texture = [name for name in names if name.startswith(_OF_ONE_PHASE)]
    lacking = [name for name in as_set if not _has_main_phase(conditions, name)] if of_texture else []
    if lacking:
        notes.append(f"These lack the study's main phase, so their textures are not ranked: {listed(lacking)}")
    if single := [name for name in as_set if len(conditions.fields.pooled(name)) == 1]:
        notes.append(
            f"These have one map, so the scatter between fields is unknown and not allowed for: {listed(single)}"
        )
    rows = [
        (name, variant, condition, pooled[name], *(pooled.get(f"{name}_ci95") or (None, None)))
        for name in names
        for variant in (AS_SET, *recipes)
        for condition in as_set
        if not (name in of_texture and condition in lacking)
        if (pooled := results.get((variant, condition), {})).get(name) is not None
    ]
    values = pd.DataFrame(rows, columns=["descriptor", "variant", "condition", "value", "ci95_low", "ci95_high"])
    values = values.astype({"ci95_low": float, "ci95_high": float})
    pairs = pd.DataFrame(
        _pairs(values, [AS_SET, *recipes]), columns=["descriptor", "higher", "lower", "verdict", "reversed_by"]
    )
    lines = pd.DataFrame(_hall_petch(conditions, results, [AS_SET, *recipes]))
    return Robustness(values, pairs, pd.DataFrame(_rankings(values, pairs)), lines, changes, notes, settings.simulated)


def _under_variants(
    folder: StudyFolder, conditions: Conditions, recipes: Mapping[str, Recipe], condition: str
) -> tuple[dict[tuple[str, str], dict[str, Any]], list[str]]:
    """Return the condition's descriptors by variant, and why any variant gives none."""
    fields: dict[str, list[Microstructure]] = defaultdict(list)
    faults, settings = {}, folder.settings
    for sample in conditions.fields.pooled(condition):
        measured = cut_to_region(folder.load_as_measured(sample), settings.region_of(sample))
        frame = folder.load(sample).frame  # as it was settled, so that only the recipe varies
        for variant, recipe in recipes.items():
            try:
                with collecting_notices():
                    grains = reconstruct(measured, recipe, frame).without_map()
                grains = subset(grains, conditions.subset) if conditions.subset else grains
                fields[variant].append(grains)
            except EmptySubset:
                continue
            except GrainKGError as error:
                faults[variant] = f"{condition} is left out of the variant {variant!r}. In {sample}, {error}"
    described = {
        (name, condition): summarise_pool(grains, conditions.main_phase)
        for name, grains in fields.items()
        if name not in faults
    }
    return {key: _without_intervals(summary) for key, summary in described.items()}, list(faults.values())


def _has_main_phase(conditions: Conditions, condition: str) -> bool:
    fields = conditions.load_all(conditions.fields.pooled(condition)).values()
    return any(name_of_phase(field, conditions.main_phase) for field in fields)


def _without_intervals(summary: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in summary.items() if not name.endswith("_ci95")}


def _pairs(values: pd.DataFrame, variants: list[str]) -> Iterator[tuple[str, str, str, str, list[str]]]:
    for descriptor, rows in values.groupby("descriptor", sort=False):
        as_set = rows[rows["variant"] == AS_SET].set_index("condition").sort_values("value", ascending=False)
        table, margin = (
            rows.pivot(index="variant", columns="condition", values="value").reindex(variants),
            _margins(as_set),
        )
        for higher, lower in itertools.combinations(as_set.index, 2):
            differences = table[higher] - table[lower]
            reversed_by = [variant for variant in variants if differences[variant] <= 0]
            is_clear = differences[AS_SET] > np.hypot(margin[higher], margin[lower])
            verdict = "reverses" if reversed_by else "untested" if differences.isna().any() else "holds"
            verdict = verdict if is_clear else "within scatter"
            yield str(descriptor), higher, lower, verdict, reversed_by if is_clear else []


def _margins(as_set: pd.DataFrame) -> pd.Series:
    """Return half of each interval before it was cut off at a limit such as 0, or 0 for a single field."""
    sides = pd.concat([as_set["ci95_high"] - as_set["value"], as_set["value"] - as_set["ci95_low"]], axis=1)
    return sides.max(axis=1).fillna(0)


def _rankings(values: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for descriptor, rows in values.groupby("descriptor", sort=False):
        as_set = rows[rows["variant"] == AS_SET].set_index("condition")["value"].sort_values(ascending=False)
        of_pairs, order = pairs[pairs["descriptor"] == descriptor], list(as_set.index)
        verdicts = of_pairs.set_index(["higher", "lower"])["verdict"]
        ranking = order[:1]
        for cut, condition in enumerate(order[1:], 1):
            holds = all(verdicts[pair] == "holds" for pair in itertools.product(order[:cut], order[cut:]))
            ranking += [">" if holds else "≈", condition]
        further = [
            f"{high} > {low}"
            for high, low in verdicts[verdicts == "holds"].index
            if ">" not in ranking[2 * order.index(high) + 1 : 2 * order.index(low) : 2]
        ]
        typical = (rows["value"] - rows["condition"].map(as_set)).abs().groupby(rows["variant"]).mean()
        yield {
            "descriptor": descriptor,
            "ranking": " ".join(ranking),
            "also_hold": further,
            "pairs": len(of_pairs),
            "hold": int((verdicts == "holds").sum()),
            "reverse": int((verdicts == "reverses").sum()),
            "reversed_by": list(dict.fromkeys(itertools.chain(*of_pairs["reversed_by"]))),
            "most_changed_by": typical.idxmax() if typical.max() else None,
            "change_pct": 100 * typical.max() / (as_set.abs().mean() or np.nan),
        }


def _hall_petch(
    conditions: Conditions, results: Mapping[tuple[str, str], Mapping[str, Any]], variants: list[str]
) -> Iterator[dict[str, Any]]:
    for line in conditions.hall_petch_lines:
        points, keys = (
            conditions.points_on(line),
            {key: line[key] for key in ("alloy", "property", "direction", "test")},
        )
        for variant in variants:
            sizes = [results.get((variant, name), {}).get(DIAMETER) for name in points["condition"]]
            if all(sizes) and (fit := hall_petch_fit(points.assign(diameter_um=pd.Series(sizes, points.index)))):
                yield keys | {"variant": variant, "sigma0": fit["sigma0"], "k": fit["k"]}
