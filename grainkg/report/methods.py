"""The methods section, made from what was stored with the samples and the model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from grainkg.model import Model
from grainkg.report import scores
from grainkg.report.measures import condition_sentences, measure_sentences
from grainkg.report.snapshot import Snapshot
from grainkg_kg.ebsd.frame import Frame, split_axes
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.steps import describe_step, region_of
from grainkg_kg.errors import counted, listed
from grainkg_kg.grains.microstructure import steps_in
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.records import Record
from grainkg_learning.data.tables import TOO_FEW_ALLOYS
from grainkg_learning.features.descriptors import DESCRIPTORS


def method_paragraphs(snapshot: Snapshot, models: Sequence[Model], conditions: Conditions) -> list[str]:
    """Return a paragraph for each way in which samples were made, and for the measures, tests, models and software."""
    groups: dict[tuple[Recipe, Frame, bool], list[Record]] = defaultdict(list)
    for record in snapshot.records.values():
        groups[Recipe(**record.header["recipe"]), Frame(**record.header["frame"]), record.has_map].append(record)
    paragraphs = [
        " ".join(_grain_sentences(recipe, frame, records, name_samples=len(groups) > 1))
        for (recipe, frame, _), records in groups.items()
    ]
    paragraphs += [" ".join(measure_sentences(snapshot)), " ".join(condition_sentences(snapshot, conditions))]
    paragraphs += [" ".join(_model_sentences(model, [recipe for recipe, *_ in groups])) for model in models]
    caveat = "All data are simulated, not measured. " if snapshot.simulated else ""
    return [*filter(None, paragraphs), f"{caveat}The analysis was made with grainkg {version('grainkg')}."]


def _grain_sentences(recipe: Recipe, frame: Frame, records: list[Record], name_samples: bool) -> Iterator[str]:
    which = f" ({listed(record.name for record in records)})" if name_samples else ""
    grains = counted(sum(record.summary["grains"] for record in records), "grain")
    if records[0].has_map:
        steps = _span(record.summary["step_um"] for record in records)
        maps = counted(len(records), "orientation map")
        yield f"Grains were reconstructed from {maps}{which} with a step of {steps} µm."
        indexed = _span(round(100 * record.summary["indexed"] / record.summary["points"], 1) for record in records)
        yield f"The indexing rate was {indexed}%."
        for record in records:
            if region := region_of(steps_in(record.header)).steps:
                yield f"{record.name} was {', and '.join(map(describe_step, region))}."
        if recipe.remove_spikes:
            yield "Wild spikes, over 5° from all their neighbours, took the mean orientation of most of those."
        if recipe.denoise_rounds:
            yield (
                f"Orientations were denoised in {counted(recipe.denoise_rounds, 'round')} of averaging with the pairs "
                "of opposite neighbours that lay within 3°."
            )
        yield (
            f"Neighbouring points were put in two grains where their misorientation, allowing for crystal symmetry, "
            f"exceeded {recipe.threshold_deg:g}°."
        )
        cuts = []
        if recipe.max_mad_deg < 180:
            cuts.append(f"points with a mean angular deviation over {recipe.max_mad_deg:g}°")
        if recipe.min_contrast:
            cuts.append(f"points with a contrast under {recipe.min_contrast:g}")
        if recipe.min_confidence:
            cuts.append(f"grains with no confidence index of {recipe.min_confidence:g} or more")
        if cuts:
            yield f"Where a file recorded the quality of indexing, {' and '.join(cuts)} were dropped."
        if recipe.min_points > 1:
            yield f"Grains of fewer than {recipe.min_points} points were dropped."
        if recipe.fill_steps:
            yield f"Gaps up to {2 * recipe.fill_steps} points wide were filled."
        else:
            yield "No gaps were filled."
        dropped, filled = (
            _span(round(100 * r.summary[f"{key}_share"], 1) for r in records) for key in ("dropped", "filled")
        )
        yield f"Of each map's points, {dropped}% were dropped and {filled}% filled. This gave {grains}."
    else:
        yield f"{grains} were taken as they stood from {counted(len(records), 'grain table')}{which}."
    twins = "merged with their parents" if recipe.merge_twins else "counted as grains"
    edge = "kept" if recipe.edge_grains == "keep" else "left out"
    yield (
        "Grain size is the diameter of the circle of equal area (in 3D, the sphere of equal volume), "
        f"with twins {twins} and grains at the map's edge {edge}."
    )
    specimen, euler = (" and ".join(split_axes(axes)) for axes in (frame.map_axes, frame.euler_axes))
    yield f"The map's x and y lay along {specimen}, and the Euler angles' x and y along the map's {euler}."
    errors = [record.summary["twin_trace_error_deg"] for record in records if record.summary.get("twin_traces")]
    if errors and records[0].has_map:
        spread = _span(round(error, 1) for error in errors)
        yield f"In this frame, each map's twin boundaries lay a median of {spread}° from the traces of their planes."
    yield f"Schmid factors are for the load {recipe.load}, in tension unless stated."
    yield f"A boundary counts as strong from {recipe.strong_share:.0%} of a grain's perimeter."


def _model_sentences(model: Model, recipes: list[Recipe]) -> Iterator[str]:
    card, held_out = model.card, model.held_out
    job = card.job
    inputs = list(dict.fromkeys(spec.name for target in card.targets for spec in card.inputs_used(target)))
    if card.calibration and card.calibration.strengths[0].alloy != card.calibration.strengths[-1].alloy:
        inputs.insert(0, "the alloy")
    if not model.is_table and set(card.chosen) != {"mean"}:
        inputs.insert(0, "the grains")
    if model.stale:
        yield f"The model is stale: {model.stale}."
    yield (
        f"The model {card.name} was fitted to predict {listed(card.targets)} from these inputs: "
        f"{listed(inputs, 60) or 'none'}. It had "
        f"{counted(len(card.samples), 'sample')} of {counted(card.conditions, 'independent condition')}, "
        f"and the seed {job.settings.seed}."
    )
    if len(set(card.chosen)) > 1:
        yield f"It is one model for each property: {scores.model_for_each_target(model)}."
    for target, descriptor in card.descriptors.items():
        yield f"For {target} it is a line on {DESCRIPTORS[descriptor]}, the best of {len(DESCRIPTORS)} descriptors."
    if found := card.calibration:
        families = listed(dict.fromkeys(strength.family for strength in found.strengths))
        yield (
            "Each map's texture was deformed as a 3D aggregate of 1,000 cells, by full-field crystal plasticity with a "
            f"power law. The strengths of {families} were each a friction stress for each alloy plus a Hall-Petch "
            f"term, fitted to {counted(found.results, 'mean result')} about log-normal priors from the literature "
            f"on {found.material}."
        )
    if job.select:
        values = "".join(f", with {key} = {value}" for key, value in (job.parameters or {}).items())
        yield f"It used only what this query returned: “{' '.join(job.select.split())}”{values}."
    changed = [
        f"{setting} = {value}"
        for setting, value in card.recipe.model_dump().items()
        if setting != "components" and any(getattr(recipe, setting) != value for recipe in recipes)
    ]
    if changed:
        yield f"Unlike those above, its grains were found with {listed(changed)}."
    together = "composition" if model.is_table and TOO_FEW_ALLOYS not in card.notes else "condition"
    if job.group:
        together = f"value of {job.group}"
    folds = held_out["fold"][held_out["fold"] >= 0].nunique()
    yield f"It was cross-validated in {folds} folds, with the rows of each {together} kept in one fold."
    if job.split:
        yield f"Its scores are on the test sets of the column {job.split}, which took no part in fitting."
    else:
        yield "Its scores are pooled over the held-out folds."
    if model.card.quoted_model == "auto":
        yield "It was chosen from several; the scores under “auto” repeat that choice inside each training fold."
    if any(interval.of_physics for interval in card.intervals.values()):
        yield "The physics' 90% intervals come from the posterior of the strengths, and from its own fitted error."
    if any(interval.half_width is not None for interval in card.intervals.values()):
        counting = "grain" if card.kind == "per-grain" else "condition"
        yield f"Intervals are 90% conformal intervals from the held-out errors, with each {counting} counting once."


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (ordered[0], ordered[-1])))
