"""Where a study keeps its models. What is in them is the business of `learning`."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grainkg_kg._runtime.files import SCRATCH_PATTERN, flush_folder, make_folder, reporting_full_disk, scratch_path
from grainkg_kg.ebsd.frame import migrate_format_1_frame
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.settings import check_format

MODEL_FORMAT = 2
CARD = "model.json"
HELD_OUT = "held_out.parquet"


def model_folders(folder: StudyFolder) -> dict[int, Path]:
    """Return the folders by version, oldest first."""
    folders = {int(card.parent.name): card.parent for card in folder.path.glob(f"models/[0-9][0-9][0-9][0-9]/{CARD}")}
    return dict(sorted(folders.items()))


def read_card(model: Path) -> dict[str, Any]:
    """Read a model's card as JSON values, in today's layout whatever its `format`."""
    try:
        card = dict(json.loads((model / CARD).read_text(encoding="utf-8")))
        with errors_about(model):
            check_format("model", card.get("format"), MODEL_FORMAT)
        return _upgrade_format_1(card) if card["format"] == 1 else card
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise GrainKGError(f"{model / CARD} cannot be read as a model's card ({error})") from error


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
def new_model_folder(folder: StudyFolder) -> Iterator[tuple[int, Path]]:
    """Yield the next version, and a scratch folder that becomes it only once it is whole."""
    scratch = scratch_path(models := folder.path / "models")
    with folder.locked("models"), reporting_full_disk(models):
        for stale in models.glob(SCRATCH_PATTERN):
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        version = 1 + max((int(path.name) for path in models.glob("[0-9][0-9][0-9][0-9]")), default=0)
        make_folder(scratch)
        try:
            yield version, scratch
            scratch.rename(models / f"{version:04}")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        flush_folder(models)
