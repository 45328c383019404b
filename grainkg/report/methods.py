"""The methods section, made from what was stored with the samples and the model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import grainkg
from grainkg.model import Model
from grainkg.workflows import scores
from grainkg_kg.ebsd.frame import Frame, each_axis
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import counted, listed
from grainkg_kg.study.records import Record


def methods(records: Mapping[str, Record], model: Model | None, simulated: bool) -> list[str]:
    """Paragraphs. Samples that were made in different ways get one each."""
    alike: dict[tuple[Recipe, Frame, bool], list[Record]] = defaultdict(list)
    for own in records.values():
        alike[Recipe(**own.header["recipe"]), Frame(**own.header["frame"]), own.has_map].append(own)
    paragraphs = [" ".join(_grains(recipe, frame, own, len(alike) > 1)) for (recipe, frame, _), own in alike.items()]
    paragraphs += [" ".join(_model(model, [recipe for recipe, *_ in alike]))] if model else []
    data = "All data are simulated, not measured. " * simulated
    return [*paragraphs, f"{data}The analysis was made with grainkg {grainkg.__version__}."]


def _grains(recipe: Recipe, frame: Frame, records: list[Record], named: bool) -> Iterator[str]:
    which = f" ({listed(own.name for own in records)})" * named
    grains = counted(sum(own.summary["grains"] for own in records), "grain")
    if records[0].has_map:
        steps = _span(own.summary["step_um"] for own in records)
        maps = counted(len(records), "orientation map")
        yield f"Grains were reconstructed from {maps}{which} with a step of {steps} µm."
        yield (
            f"Neighbouring points were put in two grains where their misorientation, allowing for crystal symmetry, "
            f"exceeded {recipe.threshold_deg:g}°."
        )
        cuts = [f"points with a mean angular deviation over {recipe.max_mad_deg:g}°"] * (recipe.max_mad_deg < 180)
        cuts += [f"points with a contrast under {recipe.min_contrast:g}"] * bool(recipe.min_contrast)
        cuts += [f"grains with no confidence index of {recipe.min_confidence:g} or more"] * bool(recipe.min_confidence)
        if cuts:
            yield f"Where a file recorded the quality of indexing, {' and '.join(cuts)} were dropped."
        if recipe.min_points > 1:
            yield f"Grains of fewer than {recipe.min_points} points were dropped."
        yield (
            f"Gaps up to {2 * recipe.fill_steps} points wide were filled."
            if recipe.fill_steps
            else "No gaps were filled."
        )
        yield f"This gave {grains}."
    else:
        yield f"{grains} were taken as they stood from {counted(len(records), 'grain table')}{which}."
    twins = "merged with their parents" if recipe.merge_twins else "counted as grains"
    edge = "kept" if recipe.edge_grains == "keep" else "left out"
    yield (
        "Grain size is the diameter of the circle of equal area (in 3D, the sphere of equal volume), "
        f"with twins {twins} and grains at the map's edge {edge}."
    )
    yield "Pole densities are weighted by grain size, and use a de la Vallée Poussin kernel of 10° half-width."
    specimen, euler = (" and ".join(each_axis(axes)) for axes in (frame.map_axes, frame.euler_axes))
    yield f"The map's x and y lay along {specimen}, and the Euler angles' x and y along the map's {euler}."
    if errors := [own.summary["twin_trace_error_deg"] for own in records if own.summary.get("twin_traces")]:
        spread = _span(round(error, 1) for error in errors)
        yield f"In this frame, each map's twin boundaries lay a median of {spread}° from the traces of their planes."
    yield f"Schmid factors are for the load {recipe.load}, in tension unless stated."
    yield f"A boundary counts as strong from {recipe.strong_share:.0%} of a grain's perimeter."


def _model(model: Model, recipes: list[Recipe]) -> Iterator[str]:
    card, held = model.card, model.held_out
    job: dict[str, Any] = card["job"]
    inputs = ["the grains"] * (not model.is_table) + [own["name"] for own in card["inputs"]]
    if model.out_of_date:
        yield f"The model is out of date: {model.out_of_date}."
    yield (
        f"The model {card['name']} was fitted to predict {listed(card['targets'])} from these inputs: "
        f"{listed(inputs, 60)}. It had "
        f"{counted(len(card['samples']), 'sample')} of {counted(card['conditions'], 'independent condition')}, "
        f"and the seed {job['seed']}."
    )
    if len(set(card["chosen"])) > 1:
        yield f"It is one model for each property: {scores.kinds(model)}."
    if job.get("select"):
        values = "".join(f", with {key} = {value}" for key, value in (job.get("parameters") or {}).items())
        yield f"It used only what this query returned: “{' '.join(job['select'].split())}”{values}."
    trained = Recipe(**card["recipe"]).model_dump()
    if changed := [f"{k} = {v}" for k, v in trained.items() if any(getattr(own, k) != v for own in recipes)]:
        yield f"Unlike those above, its grains were found with {listed(changed)}."
    together = f"value of {job['group']}" if job.get("group") else "composition" if model.is_table else "condition"
    folds = held["fold"][held["fold"] >= 0].nunique()
    yield f"It was cross-validated in {folds} folds, with the rows of each {together} kept in one fold."
    if job.get("split"):
        yield f"Its scores are on the test sets of the column {job['split']}, which took no part in fitting."
    else:
        yield "Its scores are pooled over the held-out folds."
    if scores.asked(model) == "auto":
        yield "It was chosen from several; the scores under “auto” repeat that choice inside each training fold."
    if held["low"].notna().any():
        yield "Intervals are 90% conformal intervals from the held-out errors, with each condition counting once."


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{own:.3g}" for own in (ordered[0], ordered[-1])))
