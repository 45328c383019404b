import re
from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, Formats, Group, Out, Seed, StudyPath
from grainkg.cli.output import print_json, print_line, print_notes, print_table
from grainkg_kg.errors import GrainKGError


def suggest(
    target: Annotated[str, typer.Option(metavar="COL", help="The property to raise.")],
    lower: Annotated[bool, typer.Option("--lower", help="Lower it instead.")] = False,
    limit: Annotated[
        list[str] | None, typer.Option(metavar="COL=LOW:HIGH", help="On another property, such as yield_MPa=150:")
    ] = None,
    bound: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT=LOW:HIGH", help="Such as Zn=1:3, Gd=0 or process=cast|rolled. Default: as seen."),
    ] = None,
    candidates: Annotated[Path | None, typer.Option(metavar="FILE", help="Rank only the alloys of this sheet.")] = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many to suggest.")] = 10,
    elements: Annotated[
        int | None, typer.Option(metavar="N", help="The most in one alloy, besides its base. Default: as is usual.")
    ] = None,
    group: Group = None,
    seed: Seed = 0,
    out: Out = None,
    formats: Formats = "csv,png",
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Rank alloys and treatments that have not been made.

    --limit and --bound may be repeated.
    """
    suggestions = grainkg.Study(study).suggest(
        target,
        lower=lower,
        limits=_ranges("--limit", limit),
        bounds=_ranges("--bound", bound),
        candidates=candidates,
        count=count,
        elements=elements,
        group=group,
        seed=seed,
        out=out,
        formats=formats,
    )
    rows = suggestions.alloys.to_dict("records")
    if as_json:
        about = {key: getattr(suggestions, key) for key in ("target", "best", "unit", "notes", "simulated")}
        print_json(about | {"suggestions": rows, "scores": suggestions.scores.to_dict("records")})
        return
    from grainkg_kg.sheet.vocabulary.elements import ELEMENTS

    hidden = ["outside", "nearest", "expected_improvement"]
    if not limit:
        hidden.append("chance_within_limits")
    ends = {f"{name}_{end}": f"90% {end}" for name in suggestions.alloys.columns for end in ("low", "high")}
    shown = [key for key in suggestions.alloys.columns if key not in hidden and key.lower() not in ELEMENTS]
    print_table(rows, {key: ends.get(key, key) for key in shown})
    for row in (row for row in rows if isinstance(row["outside"], str)):
        print_line(f"Number {row['rank']} lies outside the training data: {row['outside']}.")
    chose = suggestions.scores["model"] == "auto"  # the chosen model's own score flatters
    quoted = (
        (suggestions.scores[chose] if chose.any() else suggestions.scores).drop_duplicates("target").dropna(subset="r2")
    )
    for name, r2 in zip(quoted["target"], quoted["r2"], strict=True):
        print_line(f"From what is known before an alloy is made, {name} is predicted with R² {r2:.2f}.")
    print_notes(suggestions.notes, suggestions.simulated, out)


def _ranges(option: str, texts: list[str] | None) -> dict[str, str]:
    ranges = {}
    for text in texts or []:
        if not (match := re.fullmatch(r"\s*(.+?)\s*(>=?|<=?|=)\s*(.+?)\s*", text)):
            raise GrainKGError(f"{option} takes NAME=LOW:HIGH, NAME>=LOW or NAME<=HIGH, not {text!r}")
        if match[1] in ranges:
            raise GrainKGError(f"{option} names {match[1]} twice. Write {match[1]}=LOW:HIGH")
        ranges[match[1]] = {">": "{}:", "<": ":{}", "=": "{}"}[match[2][0]].format(match[3])
    return ranges
