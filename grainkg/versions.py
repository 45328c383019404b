"""A study's models, as users see them."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from grainkg.graph import StudyGraph
from grainkg.model import Model
from grainkg.workflows.arguments import as_names
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions, changing_versions, delete_versions


class Versions:
    """The models that a study has saved, and which of them is current. Get it from `Study.models`."""

    def __init__(self, folder: StudyFolder, graph: StudyGraph) -> None:
        self._folder, self._graph = folder, graph

    def get(self, version: int | None = None) -> Model:
        """Return one version, by default the current one."""
        registry = ModelVersions.of(self._folder)
        return Model(registry.versions[registry.resolve(version)], self._folder)

    def in_use(self) -> list[Model]:
        """Return the models that answer for some target: the current one, and then the newest."""
        registry = ModelVersions.of(self._folder)
        versions = sorted(registry.champions, key=lambda version: (version != registry.current, -version))
        models, answered = [], set[str]()
        for version in versions:
            if not registry.jobs[version] <= answered:
                models.append(Model(registry.versions[version], self._folder))
                answered |= registry.jobs[version]
        return models

    def answering(self, targets: Sequence[str] | None = None) -> list[tuple[Model, list[str]]]:
        """Return each model that answers for any of these targets, with its own names for those that it answers for.

        A pinned model comes first, and then the newest in use. With no targets, they are all the targets of models of
        the current one's kind.
        """
        registry = ModelVersions.of(self._folder)
        # A target that is named may have a model of its own, whatever has become of the current one.
        current = registry.current if targets and registry.current in registry.unreadable else registry.resolve(None)
        in_use = dict.fromkeys([current or 0, *reversed(registry.promoted)])
        models = [Model(registry.versions[version], self._folder) for version in in_use if version in registry.versions]
        wanted = {registry.column_of(name): name for name in as_names(targets)}
        answers, answered = [], set[str]()
        for model in models if wanted else [model for model in models if model.card.kind == models[0].card.kind]:
            columns = {registry.column_of(name): name for name in model.card.targets}
            if new := [column for column in columns if column not in answered and (column in wanted or not wanted)]:
                answers.append((model, [columns[column] for column in new]))
                answered.update(new)
        if lacking := [name for column, name in wanted.items() if column not in answered]:
            known = dict.fromkeys(name for model in models for name in model.card.targets)
            raise GrainKGError(f"no model predicts {listed(lacking)}. The study has models of: {listed(known)}")
        return answers

    def table(self) -> pd.DataFrame:
        """Return a row for each version and target, oldest first, with its `status` and its held-out scores.

        `r2` and `mae` are those of the saved model. If `auto` chose it, `auto_r2` and `auto_mae` are of that choosing,
        repeated in each fold. They are lower where the winner's own score flatters it.
        """
        registry, data, rows = ModelVersions.of(self._folder), self._folder.data_fingerprint(), []
        for version, path in registry.versions.items():
            model = Model(path, self._folder)
            card, up_to_date = model.card, model.card.data == data and not model.out_of_date
            about = {"version": version, "status": registry.status(version), "model": card.name}
            about |= {"trained_at": card.trained_at, "conditions": card.conditions, "simulated": card.simulated}
            by_model = {(score.model, score.target, score.split): score for score in card.scores}
            for (name, target, split), score in by_model.items():
                if name == card.name:
                    auto = by_model.get(("auto", target, split))
                    scored = {"model": card.chosen[card.targets.index(target)], "target": target, "split": split}
                    of_auto = {"auto_r2": auto and auto.r2, "auto_mae": auto and auto.mae}
                    rows.append(
                        about | scored | {"r2": score.r2, "mae": score.mae, **of_auto, "up_to_date": up_to_date}
                    )
        return pd.DataFrame(rows)

    def pin(self, version: int | None = None) -> Model:
        """Make a version current, by default the current one, and keep it so whatever is trained later."""
        with changing_versions(self._folder) as registry:
            registry.pin(version)
        sync_models(self._graph)
        return self.get()

    def unpin(self) -> Model:
        """Release the pinned model. It stays current until a better one is trained."""
        with changing_versions(self._folder) as registry:
            registry.promote(registry.resolve(None))
            registry.pinned = None
        sync_models(self._graph)
        return self.get()

    def delete(self, *versions: int, unused: bool = False) -> list[int]:
        """Delete models from the study and its graph, and return their versions. No number is ever used again.

        Parameters
        ----------
        *versions
            The models to delete. The current one is refused.
        unused
            Whether to delete every model that is neither current nor the best for its targets.
        """
        with self._folder.locked("models"):
            registry = ModelVersions.of(self._folder)
            known = sorted({*registry.versions, *registry.unreadable})
            current = registry.resolve(None) if unused or registry.is_damaged else registry.current
            if unknown := [version for version in versions if not 0 < version < registry.next_version]:
                raise GrainKGError(f"the study has no model {listed(unknown)}. It has: {listed(known)}")
            if current in versions and registry.is_whole(current):
                raise GrainKGError(f"model {current} is current. Pin another, or roll back, and then delete it")
            spare = set(registry.versions) - {current, *registry.champions} if unused else set()
            chosen = sorted({*versions, *spare}.intersection(known))
            delete_versions(self._folder, chosen)
        sync_models(self._graph)
        return chosen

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
