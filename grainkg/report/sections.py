"""What each section of the report holds."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from grainkg.model import Model
from grainkg.overview import Overview
from grainkg.workflows import scores
from grainkg_kg import plotting as figures
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.plotting import comparisons, plots
from grainkg_kg.plotting.files import data_address, figure_bytes
from grainkg_kg.plotting.labels import column_format, labelled, number

MOST_IN_DETAIL = 12

_MOST_ROWS, _MOST_PROPERTIES, _DPI = 300, 4, 170


class Block(NamedTuple):
    kind: Literal["heading", "text", "note", "table", "figures"]
    content: Any


def in_detail(view: Overview, asked: Sequence[str]) -> list[str]:
    if len(asked) > MOST_IN_DETAIL:
        raise GrainKGError(f"a report shows up to {MOST_IN_DETAIL} samples in detail. For all, use `grainkg export`")
    by_size = list(view.samples.sort_values("diameter_area_weighted_um")["sample"])
    return list(dict.fromkeys([view.name_of(name) for name in asked] or by_size[:1] + by_size[-1:]))


def data(view: Overview) -> Iterator[Block]:
    status = view.status
    yield from (Block("note", warning.replace("`", "")) for warning in status["warnings"])
    for words, key in (("Rows with no map", "rows_without_sample"), ("Maps with no row", "samples_without_row")):
        if status[key] and view.records:
            yield Block("note", f"{words}: {listed(status[key])}.")
    tables = {"Conditions": view.condition_table, "Tests": view.result_table} if view.sheet.roles else {}
    tables |= {"Samples": view.samples, "Columns of the sheet": view.columns, "Accepted notices": _accepted(view)}
    for heading, table in tables.items():
        if len(table):
            yield Block("heading", heading)
            yield from _table(table)


def _accepted(view: Overview) -> pd.DataFrame:
    notices = view.study.notices() if view.status["accepted_notices"] else pd.DataFrame(columns=["text", "accepted"])
    return notices.loc[notices["accepted"].astype(bool), ["text"]].rename(columns={"text": "notice"})


def microstructure(view: Overview, detailed: list[str], model: Model | None) -> Iterator[Block]:
    simulated, found = view.simulated, {}
    if len(chosen := view.spread_of_conditions(comparisons.MOST_SIDE_BY_SIDE)) > 1:
        yield Block("heading", "Conditions side by side")
        yield Block("text", f"{len(chosen)} of the {len(view.conditions)} conditions, from the finest to the coarsest.")
        if maps := view.first_maps(chosen):
            yield _figures({"Maps of the conditions": comparisons.side_by_side(maps, "ipf_ND", simulated)})
        found["Grain size distributions"] = comparisons.size_distributions(view.grains_of(chosen), simulated)
    for column in (model.card["targets"] if model else view.measured)[:_MOST_PROPERTIES]:
        if column in view.measured and len(points := view.hall_petch(column)) > 1:
            found[f"Hall-Petch plot of {column}"] = plots.hall_petch(points, column, simulated)
    if found:
        yield _figures(found)
    for name in detailed:
        standard = figures.standard_figures(view.study.microstructure(name), name, simulated)
        yield Block("heading", f"Sample {name}")
        shown = [key for key in standard if key in ("ipf_map", "phase_map") or not key.endswith("_map")]
        yield _figures({f"{labelled(key)} of {name}": standard[key] for key in shown})


def validation(view: Overview, model: Model) -> Iterator[Block]:
    simulated = model.card["simulated"]
    yield Block("text", f"{model!r}.")
    yield from (Block("note", own.replace("`", "")) for own in model.card["notes"])
    for target, split in scores.tests(model):
        table = scores.league(model, target, split)
        yield Block("heading", f"{labelled(target)}: {split}")
        yield from _table(table)
        league = plots.league(table, scores.asked(model), target, simulated)
        yield _figures({"Errors": league, "Parity": plots.parity(model.held_out, target, split, simulated)})
    if len(view.models) > 1:
        yield Block("heading", "Versions")
        yield from _table(view.history)


def explanations(view: Overview, detailed: list[str], model: Model) -> Iterator[Block]:
    from grainkg_kg.plotting.contributions import explanation_figures

    yield Block("text", "These figures describe the model. They do not show causes.")
    yield from (Block("note", own) for own in model.card.get("doubts", []))
    for own in model.explain()[:_MOST_PROPERTIES] if model.is_table else []:
        yield Block("heading", f"SHAP values of {labelled(own.target)}")
        if flagged := [str(name) for name, reason in zip(own.values.index, own.outside, strict=True) if reason]:
            yield Block("note", f"Out of the range of the training data: {listed(dict.fromkeys(flagged))}.")
        yield _figures({f"SHAP {key}": figure for key, figure in own.figures().items()})
    for name in [] if model.is_table else detailed:
        try:
            explained = model.explain(samples=[name])
        except GrainKGError as error:
            yield Block("note", f"{name} cannot be explained: {error}.")
            continue
        for own in explained[:_MOST_PROPERTIES]:
            found = explanation_figures(own)
            found |= {"attention": plots.attention(own.attention, own.simulated)} if own.attention else {}
            yield Block("heading", f"{labelled(own.target)} of {name}")
            if own.outside:
                yield Block("note", f"Out of range, so do not trust this prediction: {own.outside}.")
            yield _figures({f"Contributions: {key}": figure for key, figure in found.items()})


def _figures(named: dict[str, Figure]) -> Block:
    pictures = [
        {"name": name, "address": data_address(figure_bytes(own, dpi=_DPI)), "width": round(112 * own.get_figwidth())}
        for name, own in named.items()
    ]
    return Block("figures", pictures)


def _table(table: pd.DataFrame) -> Iterator[Block]:
    table = table.dropna(axis="columns", how="all")
    numeric = [pd.api.types.is_numeric_dtype(own) for _, own in table.items()]
    texts = [
        own.map(column_format(own).__mod__ if own.dtype == float else number, "ignore").astype(object).fillna("–")
        for _, own in table[:_MOST_ROWS].items()
    ]
    rows = [list(zip(row, numeric, strict=True)) for row in zip(*texts, strict=True)]
    yield Block("table", {"head": list(zip(map(labelled, table.columns), numeric, strict=True)), "rows": rows})
    if len(table) > _MOST_ROWS:
        yield Block("text", f"These are the first {_MOST_ROWS} of {len(table):,} rows.")
