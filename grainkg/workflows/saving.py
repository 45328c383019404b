"""Keeping a trained model in its study."""

from contextlib import suppress

from grainkg.workflows.per_grain import store_predictions
from grainkg_kg.errors import DiskFull
from grainkg_kg.grains.versions import SAME_GRAINS_SINCE
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions, changing_versions, delete_versions
from grainkg_kg.study.models import delete_scratch, new_model_folder
from grainkg_learning.store.card import Card
from grainkg_learning.store.fitted import FittedModel


def save_model(folder: StudyFolder, model: FittedModel, promote: bool = True, over: int | None = None) -> int:
    """Save the model as the next version, and return that. It becomes current, or takes the place of `over`."""
    # The registry is written first, and passes over a version that is not there. So the renaming of the model's
    # folder saves it and promotes it at once, and a kill cannot come between the two.
    with folder.locked("models"):
        version = ModelVersions.of(folder).next_version
        with new_model_folder(folder, version) as path, changing_versions(folder) as registry:
            model.save(path)
            registry.saving = version
            if promote and (over is None or (over in registry.champions and over != registry.pinned)):
                registry.promote(version, over)
            elif over is not None:
                registry.rejected.append(version)
        with suppress(DiskFull), changing_versions(folder):  # which notes that it is no longer being saved
            pass
    if promote and model.card.kind == "per-grain":
        store_predictions(folder, model.card, model.held_out)
    if registry.pinned and over is None:
        log.warning(
            "Model %d is pinned, so it stays current. To use the new one, pin model %d.", registry.pinned, version
        )
    return version


def prune_rejected(folder: StudyFolder) -> list[int]:
    """Delete the oldest of the models that retraining made and never promoted, and return their versions."""
    with folder.locked("models"):
        if surplus := ModelVersions.of(folder).surplus(folder.settings.keep_unpromoted):
            delete_versions(folder, surplus)
        delete_scratch(folder)
    return surplus


def out_of_date(card: Card, folder: StudyFolder | None) -> str | None:
    """Say why the model's samples are not what would be made of the same maps today, or None if they are."""
    if not any(card.samples.values()):  # it learned from no map
        return None
    if card.analysis < SAME_GRAINS_SINCE:
        return "it was trained on an earlier analysis of the maps"
    if folder and not (card.recipe.finds_same_grains(folder.settings.recipe) and card.frame == folder.settings.frame):
        return "it was trained with another recipe or frame than is now set"
    return None
