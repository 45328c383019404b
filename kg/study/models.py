"""Where a study keeps its models. What is in them is the business of `learning`."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kg.errors import GrainKGError
from kg.study.folder import StudyFolder

CARD = "model.json"
HELD_OUT = "held_out.parquet"


def model_folders(folder: StudyFolder) -> dict[int, Path]:
    """By version, oldest first."""
    found = {int(card.parent.name): card.parent for card in folder.path.glob(f"models/[0-9][0-9][0-9][0-9]/{CARD}")}
    return dict(sorted(found.items()))


def read_card(model: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((model / CARD).read_text(encoding="utf-8")))
    except (OSError, ValueError) as error:
        raise GrainKGError(f"{model / CARD} cannot be read ({error})") from error


@contextmanager
def new_model_folder(folder: StudyFolder) -> Iterator[Path]:
    """Yield a scratch folder that becomes the next version only once it is whole."""
    scratch = folder.path / "models" / f".{uuid.uuid4().hex}.partial"
    with folder.locked("models"):
        for stale in scratch.parent.glob(".*.partial"):
            shutil.rmtree(stale)
        scratch.mkdir(parents=True)
        yield scratch
        taken = [int(path.name) for path in scratch.parent.glob("[0-9][0-9][0-9][0-9]")]
        scratch.rename(scratch.with_name(f"{max(taken, default=0) + 1:04}"))
