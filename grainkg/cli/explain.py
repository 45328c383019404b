from pathlib import Path
from typing import TYPE_CHECKING, Any

import grainkg
from grainkg.cli.options import (
    AsJson,
    Formats,
    InputSheet,
    Out,
    Paths,
    PhaseName,
    Samples,
    SliceSpacing,
    StudyPath,
    Version,
)
from grainkg.cli.output import SIMULATED, print_json, print_notes, print_outside, print_table, say, warn

if TYPE_CHECKING:
    from grainkg_learning.attribution import GrainExplanation
    from grainkg_learning.tables.explanation import TableExplanation

_IN_DETAIL = 6  # more explanations than this are only listed
_ROWS = 5


def explain(
    paths: Paths = None,
    sample: Samples = None,
    sheet: InputSheet = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    out: Out = None,
    formats: Formats = "csv,png",
    version: Version = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Show what each grain, or each input of a table model, contributes.

    With no PATH or --sample, it explains all the study's samples.
    """
    model = grainkg.Study(study).model(version)
    options: dict[str, Any] = {"sheet": sheet, "phase": phase, "slice_um": slice_um, "out": out, "formats": formats}
    explanations = model.explain(*paths or [], samples=sample, **options)
    if as_json or not model.is_table:  # the text for a table model has all its notes
        warn(model.card.get("doubts", []))
    if as_json:
        print_json([(_table_document if model.is_table else _document)(own) for own in explanations])
        return
    if model.is_table:
        for table_explanation in explanations:
            _print_shap(table_explanation)
        print_outside(zip(explanations[0].values.index, explanations[0].outside, strict=True))
        caveat = "The reference is the mean prediction in training. SHAP values describe the model, and are not causes."
        print_notes([*model.card["notes"], caveat], model.card["simulated"], out)
        return
    from grainkg_learning.attribution import REFERENCE

    print_table([_headline(own) for own in explanations])
    for own in explanations if len(explanations) <= _IN_DETAIL else []:
        say(f"\n{own.target} of {', '.join(map(str, own.given.values()))}")
        for what, table in (
            ("grains", own.grains),
            ("size classes", own.by_size),
            ("orientation classes", own.by_orientation),
        ):
            say(f"\nThe {what} that contribute most:")
            print_table(table.loc[table["contribution"].abs().nlargest(_ROWS).index].to_dict("records"))
        if own.attention:
            say(f"\nAttention: {', '.join(f'{name} {share:.0%}' for name, share in own.attention.items())}")
    print_outside((own.sample, own.outside) for own in explanations)
    say(f"\nThe reference is {REFERENCE}. Contributions describe the model, and are not causes.")
    say(f"Tables and figures are in {out}." if out else "For maps and tables, give --sample NAME --out DIR.")
    if model.card["simulated"]:
        say(SIMULATED)


def _print_shap(own: "TableExplanation") -> None:
    if own.is_overview:
        say(f"What matters for {own.target}, over {len(own.values)} rows:")
        table = own.tables()["ranking"]
        table["across_folds"] = table["best_rank"].astype("str") + " to " + table["worst_rank"].astype("str")
        shown = (
            "rank",
            "across_folds",
            "input",
            "group",
            "rank_in_group",
            "mean_abs_shap",
            "sign_changes_at",
            "above_it",
        )
        print_table(table.to_dict("records"), {key: key.replace("_", " ") for key in shown})
        say()
    for row, sample in enumerate([] if own.is_overview else own.values.index):
        say(f"{own.target} of {sample} is {own.predicted[row]:.4g}, from a reference of {own.reference:.4g}:")
        effects, given = own.values.iloc[row], own.inputs.iloc[row]
        largest = effects.abs().nlargest(2 * _ROWS).index
        print_table([{"input": name, "value": given[name], "SHAP": effects[name]} for name in largest])
        say()


def _table_document(own: "TableExplanation") -> dict[str, Any]:
    tables = {name: table.to_dict("records") for name, table in own.tables().items()}
    about = {"target": own.target, "reference": own.reference, "outside": own.outside}
    return about | {"ranking": None, **tables, "simulated": own.simulated}


def _headline(own: "GrainExplanation") -> dict[str, Any]:
    return own.given | {"target": own.target, "value": own.value, "reference": own.reference}


def _document(own: "GrainExplanation") -> dict[str, Any]:
    tables = {name: getattr(own, name).to_dict("records") for name in ("grains", "by_size", "by_orientation")}
    return _headline(own) | tables | {"attention": own.attention, "outside": own.outside, "simulated": own.simulated}
