import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, Formats, Out, StudyPath, Subset
from grainkg.cli.output import print_json, print_line, print_notes
from grainkg_kg.errors import GrainKGError, listed


def robustness(
    variant: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'K=V,…'", help="Try these settings of the recipe, not the usual ones. Repeat it for more."
        ),
    ] = None,
    descriptor: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Rank by this descriptor. Repeat it for several.")
    ] = None,
    subset: Subset = None,
    out: Out = None,
    formats: Formats = "csv,png",
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Show which rankings of the conditions survive other thresholds and cleaning.

    Each condition's maps are redone in memory, so the study does not change.
    """
    variants = {text: _settings(text) for text in variant} if variant else None
    result = grainkg.Study(study).robustness(variants, descriptor, subset=subset, out=out, formats=formats)
    if as_json:
        tables = {name: table.to_dict("records") for name, table in result.tables().items()}
        print_json(tables | {"variants": result.variants, "notes": result.notes, "simulated": result.simulated})
        return
    print_line(f"Tried: {listed(result.variants, 40)}.")
    print_line("'>' holds under all of them, and is beyond the scatter between fields. '≈' is not.")
    for note in result.notes:
        print_line(f"{note}.")
    for row in result.rankings.to_dict("records"):
        print_line(f"\n{row['descriptor']}: {row['hold']} of {row['pairs']} pairs hold\n  {row['ranking']}")
        if row["also_hold"]:
            print_line(f"  These hold too: {listed(row['also_hold'], 6)}")
        pairs = result.pairs[
            (result.pairs["descriptor"] == row["descriptor"]) & (result.pairs["verdict"] == "reverses")
        ]
        for pair in pairs[:5].to_dict("records"):
            print_line(f"  {pair['higher']} falls below {pair['lower']} with: {listed(pair['reversed_by'])}")
        if len(pairs) > 5:
            print_line(f"  {len(pairs) - 5} more pairs reverse.")
        if row["change_pct"] >= 0.5:
            print_line(f"  The values move most with {row['most_changed_by']}: by {row['change_pct']:.0f}% on average.")
    if len(lines := result.hall_petch):
        print_line("\nHall-Petch k, as set and its range")
        for keys, k in lines.groupby(["alloy", "property", "direction", "test"], dropna=False, sort=False)["k"]:
            name = ", ".join(key for key in keys if isinstance(key, str))
            print_line(f"  {name}: {k.iloc[0]:.0f} ({k.min():.0f} to {k.max():.0f})")
    print_line()
    print_notes([], result.simulated, out)


def _settings(text: str) -> dict[str, Any]:
    settings = {}
    for pair in text.split(","):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise GrainKGError(f"--variant takes settings such as 'threshold_deg=7.5,min_points=10', not {text!r}")
        try:
            settings[name] = tomllib.loads(f"value = {value.lower()}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name] = value
    return settings
