"""The queries that users keep with their study, by name."""

import json

from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import GrainKGError
from grainkg_kg.study.folder import StudyFolder

_FILE = "saved_queries.json"


def read(folder: StudyFolder) -> dict[str, str]:
    """Return the Cypher of each saved query."""
    try:
        return {str(name): str(text) for name, text in json.loads((folder.path / _FILE).read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError) as error:
        raise GrainKGError(f"the study's {_FILE} is damaged. Mend it by hand, or delete it") from error


def save(folder: StudyFolder, name: str, cypher: str | None, replace: bool = False) -> None:
    """Keep a query under a name, or with None delete the query of that name."""
    with folder.locked("queries"):
        queries = read(folder)
        if cypher is None:
            queries.pop(name, None)
        elif queries.get(name, cypher) != cypher and not replace:
            raise GrainKGError(f"another query is saved as {name!r}. Choose another name, or replace it")
        else:
            queries[name] = cypher
        write_text(folder.path / _FILE, json.dumps(queries, indent=1, ensure_ascii=False))
