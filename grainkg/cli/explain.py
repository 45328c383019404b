from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grainkg.cli.options import (
    AsJson,
    DeviceName,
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
from grainkg.cli.output import (
    SIMULATED,
    log_warnings,
    print_extrapolations,
    print_json_list,
    print_line,
    print_notes,
    print_table,
)
from grainkg.cli.predict import ModelFolder, open_models

if TYPE_CHECKING:
    from grainkg_learning.explanation.grains import GrainExplanation
    from grainkg_learning.explanation.tables import TableExplanation
    from grainkg_learning.per_grain.shap_values import GrainShap

_IN_DETAIL = 6  # more explanations than this are only listed
_ROWS = 5


def explain(
    paths: Paths = None,
    target: Annotated[str | None, typer.Option(metavar="COL", help="Explain this target's newest model.")] = None,
    sample: Samples = None,
    sheet: InputSheet = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    out: Out = None,
    formats: Formats = "csv,png",
    version: Version = None,
    model_folder: ModelFolder = None,
    device: DeviceName = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Show what each grain, or each input of a table model, contributes.

    With no PATH or --sample, it explains all the study's samples.
    """
    model, targets = open_models(study, version, model_folder, [target] if target else None)[0]
    options: dict[str, Any] = {"sheet": sheet, "phase": phase, "slice_um": slice_um, "out": out, "formats": formats}
    explanations = [why for why in model.explain(*paths or [], samples=sample, **options) if why.target in targets]
    if as_json or not model.is_table:  # the text for a table model has all its notes
        log_warnings(model.card.doubts)
    if model.card.kind == "per-grain":
        _print_grain_shap(explanations, as_json, out)
        return
    if as_json:
        print_json_list((_table_document if model.is_table else _document)(explained) for explained in explanations)
        return
    if model.is_table:
        for table_explanation in explanations:
            _print_shap(table_explanation)
        print_extrapolations(zip(explanations[0].values.index, explanations[0].outside, strict=True))
        caveat = "The reference is the mean prediction in training. SHAP values describe the model, and are not causes."
        print_notes([*model.card.notes, caveat], model.card.simulated, out)
        return
    from grainkg_learning.explanation.grains import REFERENCE

    print_table([_headline(explained) for explained in explanations])
    for explained in explanations if len(explanations) <= _IN_DETAIL else []:
        words = [value for value in explained.given.values() if isinstance(value, str)]
        print_line(f"\n{explained.target} of {', '.join(words)}")
        for what, table in (
            ("grains", explained.grains),
            ("size classes", explained.by_size),
            ("texture components", explained.by_component),
        ):
            print_line(f"\nThe {what} that contribute most:")
            print_table(table.loc[table["contribution"].abs().nlargest(_ROWS).index].to_dict("records"))
        if explained.attention:
            print_line(
                f"\nAttention: {', '.join(f'{name} {share:.0%}' for name, share in explained.attention.items())}"
            )
    print_extrapolations((explained.sample, explained.outside) for explained in explanations)
    print_line(f"\nThe reference is {REFERENCE}. Contributions describe the model, and are not causes.")
    print_line(f"Tables and figures are in {out}." if out else "For maps and tables, give --sample NAME --out DIR.")
    if model.card.simulated:
        print_line(SIMULATED)


def _print_grain_shap(explanations: list["GrainShap"], as_json: bool, out: Path | None) -> None:
    about = [{"sample": why.sample, "target": why.target, "reference": why.reference} for why in explanations]
    if as_json:
        tables = ({name: table.to_dict("records") for name, table in why.tables().items()} for why in explanations)
        flags = ({"outside": why.outside, "simulated": why.simulated} for why in explanations)
        print_json_list(row | table | flag for row, table, flag in zip(about, tables, flags, strict=True))
        return
    print_line("The mean size of each group's SHAP value over the grains:")
    print_table([row | why.values.abs().mean().to_dict() for row, why in zip(about, explanations, strict=True)])
    print_extrapolations((why.sample, why.outside) for why in explanations)
    print_notes(["SHAP values describe the model, and are not causes."], explanations[0].simulated, out)


def _print_shap(explained: "TableExplanation") -> None:
    if explained.is_overview:
        print_line(f"What matters for {explained.target}, over {len(explained.values)} rows:")
        table = explained.tables()["ranking"]
        table["across_folds"] = table["best_rank"].astype("str") + " to " + table["worst_rank"].astype("str")
        shown = ["rank", "across_folds", "input", "group", "rank_in_group", "mean_abs_shap"]
        shown += ["sign_changes_at", "above_it"]
        print_table(table.to_dict("records"), {key: key.replace("_", " ") for key in shown})
        print_line()
        return
    for row, sample in enumerate(explained.values.index):
        value = explained.predicted[row]
        print_line(f"{explained.target} of {sample} is {value:.4g}, from a reference of {explained.reference:.4g}:")
        effects, given = explained.values.iloc[row], explained.inputs.iloc[row]
        largest = effects.abs().nlargest(2 * _ROWS).index
        print_table([{"input": name, "value": given[name], "SHAP": effects[name]} for name in largest])
        print_line()


def _table_document(explained: "TableExplanation") -> dict[str, Any]:
    tables = {name: table.to_dict("records") for name, table in explained.tables().items()}
    about = {"target": explained.target, "reference": explained.reference, "outside": explained.outside}
    return about | {"ranking": None, **tables, "simulated": explained.simulated}


def _headline(explained: "GrainExplanation") -> dict[str, Any]:
    return explained.given | {"target": explained.target, "value": explained.value, "reference": explained.reference}


def _document(explained: "GrainExplanation") -> dict[str, Any]:
    tables = {name: table.to_dict("records") for name, table in explained.tables().items()}
    return (
        _headline(explained)
        | tables
        | {"attention": explained.attention, "outside": explained.outside, "simulated": explained.simulated}
    )
