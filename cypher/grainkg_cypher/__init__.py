"""Every Cypher statement of grainkg, as files."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class NamedQuery(NamedTuple):
    """A query of the library, with the default of each of its parameters."""

    description: str
    defaults: dict[str, Any]
    text: str


@cache
def statement(name: str) -> str:
    """Return the text of a file, such as `load/sample`."""
    return files(__name__).joinpath(f"{name}.cypher").read_text(encoding="utf-8")


def statements(name: str) -> list[str]:
    """Return the statements of a file that has several."""
    return [part for part in statement(name).split(";\n") if part.strip()]


def named_queries() -> dict[str, NamedQuery]:
    """Read the library. A query starts with a line that describes it, then `// :param name => default` lines."""
    names = sorted(file.name.removesuffix(".cypher") for file in files(__name__).joinpath("queries").iterdir())
    library = {}
    for name in names:
        text = statement(f"queries/{name}")
        defaults = {key: json.loads(value) for key, value in re.findall(r"^// :param (\w+) => (.*)$", text, re.M)}
        library[name] = NamedQuery(text.splitlines()[0].removeprefix("// "), defaults, text)
    return library
