"""A study's models, as users see them."""

from contextlib import suppress

import pandas as pd

from grainkg.graph import StudyGraph
from grainkg.model import Model
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions, changing_versions


class Versions:
    """The models that a study has saved, and which of them is current. Get it from `Study.models`."""

    def __init__(self, folder: StudyFolder, graph: StudyGraph) -> None:
        self._folder, self._graph = folder, graph

    def get(self, version: int | None = None) -> Model:
        """Return one version, by default the current one."""
        registry = ModelVersions.of(self._folder)
        return Model(registry.versions[registry.resolve(version)], self._folder)

    def table(self) -> pd.DataFrame:
        """Return a row for each version and target, oldest first, with its `status` and its held-out scores."""
        registry, data, rows = ModelVersions.of(self._folder), self._folder.data_fingerprint(), []
        for version, path in registry.versions.items():
            model = Model(path, self._folder)
            card, up_to_date = model.card, model.card.data == data and not model.out_of_date
            about = {"version": version, "status": registry.status(version), "model": card.name}
            about |= {"trained_at": card.trained_at, "conditions": card.conditions, "simulated": card.simulated}
            for score in card.scores:
                if score.model == card.quoted_model:
                    scored = {"target": score.target, "split": score.split, "r2": score.r2, "mae": score.mae}
                    rows.append(about | scored | {"up_to_date": up_to_date})
        return pd.DataFrame(rows)

    def pin(self, version: int | None = None) -> Model:
        """Make a version current, by default the current one, and keep it so whatever is trained later."""
        with changing_versions(self._folder) as registry:
            registry.pinned = registry.resolve(version)
        sync_models(self._graph)
        return self.get()

    def unpin(self) -> Model:
        """Release the pinned model. It stays current until a better one is trained."""
        with changing_versions(self._folder) as registry:
            registry.promote(registry.resolve(None))
            registry.pinned = None
        sync_models(self._graph)
        return self.get()

    def roll_back(self) -> Model:
        """Go back to the model that was in use before the current one, and return it."""
        with changing_versions(self._folder) as registry:
            registry.roll_back()
        sync_models(self._graph)
        return self.get()


def sync_models(graph: StudyGraph) -> None:
    """Bring the graph up to date if it can be reached. Otherwise the folder is safe, and the next sync catches up."""
    if not graph.off:
        with suppress(GraphUnavailable):
            graph.sync()
