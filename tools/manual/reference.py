"""Write the manual's pages on the command line and on Python, from the `--help` texts and the docstrings.

Run as `python -m tools.manual.reference`. A test fails while the pages are out of date.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import typer

import grainkg
from grainkg.cli import app
from grainkg.graph import StudyGraph
from grainkg.versions import Versions
from grainkg.workflows.retraining import RetrainReport
from grainkg.workflows.simulating_study import StudySimulation
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.study.ingest import IngestReport
from grainkg_kg.study.repair import RepairReport
from grainkg_kg.study.robustness import Robustness
from grainkg_kg.texture.odf import ODF
from grainkg_kg.texture.poles import PoleDensity
from grainkg_learning.data.inputs import Basis, Input
from grainkg_learning.design.comparison import Comparison
from grainkg_learning.design.suggestion import Suggestions
from grainkg_learning.evaluation.scores import Score
from grainkg_learning.explanation.grains import GrainExplanation
from grainkg_learning.explanation.tables import TableExplanation
from grainkg_learning.models.predictor import Calibration
from grainkg_learning.models.settings import NetworkSettings
from grainkg_learning.per_grain.shap_values import GrainShap
from grainkg_learning.store.card import Card
from grainkg_mechanics.calibration.findings import Strength
from grainkg_mechanics.materials.material import Elasticity, Family
from grainkg_mechanics.results.response import Response
from grainkg_mechanics.simulation import Simulation
from grainkg_mechanics.specimens.texture import Texture

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
# Users are handed these, and never import them.
RETURNED = (
    *(
        Phase,
        PoleDensity,
        ODF,
        Robustness,
        IngestReport,
        RepairReport,
        StudyGraph,
        Versions,
        RetrainReport,
        Card,
        Input,
        Basis,
        Score,
    ),
    *(Texture, Simulation, Response, StudySimulation, Family, Elasticity, Calibration, Strength, GrainShap),
    *(NetworkSettings, GrainExplanation, TableExplanation, Comparison, Suggestions),
)
_GENERATED = "<!-- Written by `python -m tools.manual.reference`. Edit the source, not this page. -->"
_SECTIONS_OF_ITEMS = ("Parameters", "Attributes", "Returns", "Yields", "Raises")


def pages() -> dict[Path, str]:
    """Return the text that each generated page should have."""
    return {FOLDER / "commands.md": _page(_command_blocks()), FOLDER / "python.md": _page(_python_blocks())}


def commands(group: Any = None, prefix: str = "grainkg") -> Iterator[tuple[str, Any]]:
    """Yield each command with the words that call it, and after a group its members."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield f"{prefix} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")


def public_objects() -> dict[str, Any]:
    """Return every public class and function, and then the classes that they return, by name."""
    named = {name: getattr(grainkg, name) for name in grainkg.__all__ if not name.startswith("_")}
    named |= {f"figures.{name}": getattr(grainkg.figures, name) for name in grainkg.figures.__all__}
    return dict(sorted(named.items())) | {cls.__name__: cls for cls in RETURNED}


def members(cls: type) -> dict[str, Any]:
    """Return the public methods and properties that grainkg's own classes give to `cls`."""
    found = {}
    for base in reversed(cls.__mro__):
        for name, member in vars(base).items() if base.__module__.startswith("grainkg") else ():
            is_property = isinstance(member, property | cached_property)
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            # pydantic adds `model_post_init` to each class that has private attributes.
            if (is_property or is_method) and not name.startswith(("_", "model_post_init")):
                found[name] = member if is_property else getattr(cls, name)
    return found


def docstring(thing: Any) -> str:
    """Return the docstring that someone wrote, and not the signature that a dataclass or named tuple is given."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if inspect.isclass(thing) and text.startswith(f"{thing.__name__}(") else text


def _page(blocks: Iterator[str]) -> str:
    return "\n\n".join([_GENERATED, *filter(None, blocks)]) + "\n"


def _contents(headings: list[str]) -> str:
    return " · ".join(f"[`{text}`](#{text.lower().replace('.', '').replace(' ', '-')})" for text in headings)


def _table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [headings, *rows]]
    return "\n".join([f"| {lines[0]} |", "|---" * len(headings) + "|", *(f"| {line} |" for line in lines[1:])])


def _command_blocks() -> Iterator[str]:
    yield "# Commands"
    yield "This is what `grainkg COMMAND --help` says. The `--json` keys have [a page](json.md)."
    yield _contents([words for words, _ in commands()])
    for words, command in commands():
        arguments = [_argument(p) for p in command.params if p.param_type_name == "argument"]
        yield f"## `{words}`"
        yield f"    {' '.join([words, *arguments, 'COMMAND' if hasattr(command, 'commands') else '[OPTIONS]'])}"
        yield inspect.cleandoc(command.help or "")
        if rows := [_parameter_row(parameter) for parameter in command.params if not parameter.hidden]:
            yield _table(("Argument or option", "Default", "Meaning"), rows)


def _argument(parameter: Any) -> str:
    return str(parameter.metavar or parameter.name.upper())


def _parameter_row(parameter: Any) -> tuple[str, str, str]:
    written = _argument(parameter)
    if parameter.param_type_name == "option":
        flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
        written = flags if parameter.is_flag else f"{flags} {written}"
    default = "" if parameter.default is None or isinstance(parameter.default, bool) else f"`{parameter.default}`"
    return f"`{written}`", "required" if parameter.required else default, parameter.help or ""


def _python_blocks() -> Iterator[str]:
    objects = public_objects()
    yield "# Python"
    yield "Import these from `grainkg`:"
    yield _contents([name for name, thing in objects.items() if thing not in RETURNED])
    yield "Its functions return these, which you need not import:"
    yield _contents([cls.__name__ for cls in RETURNED])
    for name, thing in objects.items():
        yield f"## `{name}`"
        if callable(thing) and (thing not in RETURNED or thing is NetworkSettings):
            yield _signature(name, thing)
        yield from _docstring_blocks(docstring(thing))
        for member_name, member in members(thing).items() if inspect.isclass(thing) else ():
            yield f"### `{name}.{member_name}`"
            if callable(member):
                yield _signature(member_name, member)
            yield from _docstring_blocks(docstring(member))


def _signature(name: str, thing: Any) -> str:
    """Write a call with its defaults. The docstring says what each argument is, so the types are left out."""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return ""
    fields = getattr(thing, "model_fields", {})  # pydantic's signature of a subclass differs between its releases
    if fields:
        return f"    {name}(*, {', '.join(_with_default(key, field) for key, field in fields.items())})"
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]
    return f"    {name}{inspect.Signature(parameters)}"


def _with_default(key: str, field: Any) -> str:
    return key if field.is_required() else f"{key}={field.get_default(call_default_factory=True)!r}"


def _docstring_blocks(text: str) -> Iterator[str]:
    """Turn numpydoc's sections into Markdown."""
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.M)
    yield summary.strip()
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in _SECTIONS_OF_ITEMS:
            items = re.findall(r"^(\S.*)\n?((?:^(?: .*)?\n?)*)", body, re.M)
            yield _table((title, ""), [(f"`{names}`", " ".join(meaning.split())) for names, meaning in items])
        elif title == "Examples":
            yield f"```pycon\n{body.strip()}\n```"
        else:
            yield f"**{title}.** {body.strip()}"


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8", newline="\n")
        print(f"Wrote {path}", file=sys.stderr)
