"""Where a study keeps its models. What is in them is the business of `learning`."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from grainkg_kg._runtime.files import (
    SCRATCH_PATTERN,
    delete,
    file_digest,
    make_folder,
    move,
    reporting_full_disk,
    scratch_path,
    when_closed,
    write_marker,
    write_text,
)
from grainkg_kg.ebsd.frame import migrate_format_1_frame
from grainkg_kg.errors import DamagedFileError, errors_about
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.settings import check_format

MODEL_FORMAT = 2
CARD = "model.json"
HELD_OUT, WEIGHTS, STRUCTURE = MODEL_FILES = "held_out.parquet", "weights.safetensors", "structure.json"

_CHECKSUMS = "checksums.json"
_NUMBER = "[0-9][0-9][0-9][0-9]"


def model_folders(folder: StudyFolder) -> dict[int, Path]:
    """Return the folders by version, oldest first, whether or not they can be read."""
    return {int(path.name): path for path in sorted(folder.path.glob(f"models/{_NUMBER}")) if path.is_dir()}


def card_summary(card_file: Path) -> dict[str, Any]:
    """Return the little of a card that every command needs."""
    card = read_card(card_file.parent)
    try:
        summary = {key: card[key] for key in ("name", "kind", "targets", "trained_at", "simulated")}
    except KeyError as error:
        raise damaged_card(card_file.parent) from error
    return summary | {"calibrated": bool(card.get("calibration"))}


def check_model_file(path: Path) -> None:
    """Refuse a model's file that is not as it was written. An earlier grainkg's models have no checksums."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        if json.loads(path.with_name(_CHECKSUMS).read_bytes())[path.name] != file_digest(path):
            raise DamagedFileError(f"{path} is damaged. Run `repair` to mend the study")


def damaged_card(model: Path) -> DamagedFileError:
    """Return the error for a model whose card is lost."""
    return DamagedFileError(f"{model / CARD} cannot be read as a model's card. Run `repair` to mend the study")


def read_card(model: Path) -> dict[str, Any]:
    """Read a model's card as JSON values, in today's layout whatever its `format`."""
    try:
        card = dict(json.loads((model / CARD).read_text(encoding="utf-8")))
        if not isinstance(card["format"], int):
            raise damaged_card(model)
        with errors_about(model):
            check_format("model", card.get("format"), MODEL_FORMAT)
        return _upgrade_format_1(card) if card["format"] == 1 else card
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise damaged_card(model) from error


def format_1_features(kind: str) -> dict[str, str]:
    """Return the features that each model of this kind had in format 1, which did not name them."""
    if kind == "table":
        searched = "kernel-ridge gaussian-process extra-trees random-forest svr gradient-boosting bagged-svr bagged-knn"
        return {
            "mean": "none/1",
            "hall-petch": "grain-size/1",
            **dict.fromkeys(["robust-ridge", "stack"], "physical-terms/1"),
            **dict.fromkeys([*searched.split(), "xgboost", "catboost"], "columns/1"),
        }
    return {
        "mean": "none/1",
        "hall-petch": "size-and-schmid/1",
        **dict.fromkeys(["ridge", "boosted-trees"], "texture/1"),
        **{f"paper-{name}": "grain-statistics/1" for name in ("ridge", "svr", "knn", "forest", "mlp")},
        **dict.fromkeys(["hggat", "ggat"], "plain-graph/1"),
        **dict.fromkeys(["hggat-sym", "hggat-sym-no-attributes"], "mechanics-graph/1"),
        "hggat-sym-no-edges": "mechanics-no-edges/1",
        "hggat-sym-no-mechanics": "texture-graph/1",
    }


def _upgrade_format_1(card: dict[str, Any]) -> dict[str, Any]:
    kind, composition = "table" if card["basis"] else "grains", card.pop("composition")

    def renamed(models: str) -> str:
        return models.replace("ridge", "robust-ridge") if kind == "table" and models != "kernel-ridge" else models

    chosen, settings = [renamed(name) for name in card["chosen"]], dict(card["job"])
    job = {key: settings.pop(key, None) for key in ("model", "inputs", "select", "parameters", "samples", "group")}
    job |= {"model": renamed(job["model"]), "split": settings.pop("split"), "settings": settings}
    return card | {
        "kind": kind,
        "name": renamed(card["name"]),
        "chosen": chosen,
        "features": list(dict.fromkeys(format_1_features(kind)[name] for name in chosen)),
        "basis": card["basis"] or composition,
        "frame": migrate_format_1_frame(card["frame"]),
        "analysis": 1,
        "job": job,
        "scores": [score | {"model": renamed(score["model"])} for score in card["scores"]],
        "intervals": {
            target: {"half_width": interval["reach"], "relative": interval["relative"]}
            for target, interval in card["intervals"].items()
        },
    }


@contextmanager
def new_model_folder(folder: StudyFolder, version: int) -> Iterator[Path]:
    """Yield a scratch folder that becomes this version only once it is whole."""
    scratch = scratch_path(models := folder.path / "models")
    with folder.locked("models"), reporting_full_disk(models):
        delete_scratch(folder)
        make_folder(scratch)
        try:
            yield scratch
            write_text(scratch / _CHECKSUMS, json.dumps({name: file_digest(scratch / name) for name in MODEL_FILES}))
            move(scratch, models / f"{version:04}")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def last_number(folder: StudyFolder) -> int:
    """Return the highest number that a model has ever had."""
    paths = [*folder.path.glob(f"models/{_NUMBER}"), *folder.path.glob(f"models/{_NUMBER}.removed")]
    return max((int(path.stem) for path in paths), default=0)


def keep_number(model: Path) -> None:
    """Keep a model's number from being given to another, since reports and papers name models by it."""
    if model == max(model.parent.glob(_NUMBER)):
        write_marker(model.with_suffix(".removed"))


def delete_models(folder: StudyFolder, paths: Iterable[Path]) -> None:
    """Delete these models, each all at once. The caller holds the lock of the models."""
    for path in paths:
        keep_number(path)
        move(path, scratch_path(path.parent))
    delete_scratch(folder)


def delete_scratch(folder: StudyFolder) -> None:
    """Delete what killed commands have left among the models. The caller holds their lock."""
    for stale in (folder.path / "models").glob(SCRATCH_PATTERN):
        when_closed(partial(shutil.rmtree, stale)) if stale.is_dir() else delete(stale)
