"""A study's models, as users see them."""

from contextlib import suppress
from typing import TYPE_CHECKING

import pandas as pd

from grainkg.graph import StudyGraph
from grainkg.model import Model
from grainkg.workflows.scores import asked
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.models import new_model_folder
from grainkg_kg.study.registry import Registry, changing

if TYPE_CHECKING:
    from grainkg_learning.model import FittedModel


class Versions:
    """Get one from `Study.models`."""

    def __init__(self, folder: StudyFolder, graph: StudyGraph) -> None:
        self._folder, self._graph = folder, graph

    def get(self, version: int | None = None) -> Model:
        registry = Registry.of(self._folder)
        return Model(registry.versions[registry.known(version)], self._folder)

    def table(self) -> pd.DataFrame:
        """A row for each version and target, oldest first, with its held-out scores."""
        registry, data, rows = Registry.of(self._folder), self._folder.data_fingerprint(), []
        champions = registry.champions
        for version, path in registry.versions.items():
            card = (model := Model(path, self._folder)).card
            states = {
                "pinned": version == registry.pinned,
                "current": version == registry.current,
                "best for its targets": version in champions,
                "replaced": version in registry.promoted,
                "not in use": True,
            }
            about = {"version": version, "status": next(name for name in states if states[name]), "model": card["name"]}
            about |= {key: card[key] for key in ("trained_at", "conditions", "simulated")}
            judged = asked(model)
            rows += [
                about
                | {key: row[key] for key in ("target", "split", "r2", "mae")}
                | {"up_to_date": card["data"] == data and not model.out_of_date}
                for row in card["scores"]
                if row["model"] == judged
            ]
        return pd.DataFrame(rows)

    def pin(self, version: int | None = None) -> Model:
        """Make a version current, by default the current one, and keep it so whatever is trained later."""
        with changing(self._folder) as registry:
            registry.pinned = registry.known(version)
        return self._published()

    def unpin(self) -> Model:
        """The pinned model stays current until a better one is trained."""
        with changing(self._folder) as registry:
            registry.promote(registry.known(None))
            registry.pinned = None
        return self._published()

    def roll_back(self) -> Model:
        """Go back to the model that was in use before the current one."""
        with changing(self._folder) as registry:
            registry.roll_back()
        return self._published()

    def add(
        self, fitted: "FittedModel", held_out: pd.DataFrame, promote: bool = True, over: int | None = None
    ) -> Model:
        # The registry is written first, and passes over a version that is not there. So the renaming of the model's
        # folder saves it and promotes it at once, and a kill cannot come between the two.
        with new_model_folder(self._folder) as (version, path), changing(self._folder) as registry:
            fitted.save(path, held_out)
            if promote and (over is None or (over in registry.champions and over != registry.pinned)):
                registry.promote(version, over)
        if registry.pinned and over is None:
            log.warning(
                "Model %d is pinned, so it stays current. To use this one: grainkg models pin %d",
                registry.pinned,
                version,
            )
        return self._published(version)

    def _published(self, version: int | None = None) -> Model:
        if not self._graph.off:
            with suppress(GraphUnavailable):  # the folder is safe, and the next sync will catch up
                self._graph.sync()
        return self.get(version)
