from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, Formats, InputSheet, Paths, PhaseName, Samples, SliceSpacing, StudyPath, Version
from grainkg.cli.output import SIMULATED, print_json, print_table, say

if TYPE_CHECKING:
    from learning.attribution import GrainExplanation

_IN_DETAIL = 6  # more explanations than this are only listed
_ROWS = 5


def explain(
    paths: Paths = None,
    sample: Samples = None,
    sheet: InputSheet = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write tables and figures here.")] = None,
    formats: Formats = "csv,png",
    version: Version = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Show what each grain contributes to a prediction.

    With no PATH or --sample, it explains all the study's samples.
    """
    model = grainkg.Study(study).model(version)
    options: dict[str, Any] = {"sheet": sheet, "phase": phase, "slice_um": slice_um, "out": out, "formats": formats}
    explanations = model.explain(*paths or [], samples=sample, **options)
    if as_json:
        print_json([_document(own) for own in explanations])
        return
    from learning.attribution import REFERENCE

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
    say(f"\nThe reference is {REFERENCE}. Contributions describe the model, and are not causes.")
    say(f"Tables and figures are in {out}." if out else "For maps and tables, give --sample NAME --out DIR.")
    if model.card["simulated"]:
        say(SIMULATED)


def _headline(own: "GrainExplanation") -> dict[str, Any]:
    return own.given | {"target": own.target, "value": own.value, "reference": own.reference}


def _document(own: "GrainExplanation") -> dict[str, Any]:
    tables = {name: getattr(own, name).to_dict("records") for name in ("grains", "by_size", "by_orientation")}
    return _headline(own) | tables | {"attention": own.attention, "simulated": own.simulated}
