"""Where a study keeps its models. What is in them is the business of `learning`."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grainkg_kg._runtime.files import SCRATCH, flush_names, make_folder, needing_room, scratch_in
from grainkg_kg.ebsd.frame import frame_of_format_1
from grainkg_kg.errors import GrainKGError, naming
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.settings import check_format

MODEL_FORMAT = 2
CARD = "model.json"
HELD_OUT = "held_out.parquet"


def model_folders(folder: StudyFolder) -> dict[int, Path]:
    """By version, oldest first."""
    found = {int(card.parent.name): card.parent for card in folder.path.glob(f"models/[0-9][0-9][0-9][0-9]/{CARD}")}
    return dict(sorted(found.items()))


def read_card(model: Path) -> dict[str, Any]:
    try:
        card = dict(json.loads((model / CARD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise GrainKGError(f"{model / CARD} cannot be read ({error})") from error
    with naming(model):
        check_format("model", card.get("format"), MODEL_FORMAT)
    if card["format"] == 1 and isinstance(card.get("frame"), dict):
        card["frame"] = frame_of_format_1(card["frame"])
    return card


@contextmanager
def new_model_folder(folder: StudyFolder) -> Iterator[tuple[int, Path]]:
    """Yield the next version, and a scratch folder that becomes it only once it is whole."""
    scratch = scratch_in(models := folder.path / "models")
    with folder.locked("models"), needing_room(models):
        for stale in models.glob(SCRATCH):
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        version = 1 + max((int(path.name) for path in models.glob("[0-9][0-9][0-9][0-9]")), default=0)
        make_folder(scratch)
        try:
            yield version, scratch
            scratch.rename(models / f"{version:04}")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        flush_names(models)
