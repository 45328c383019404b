"""The study, as users see it.

Methods import their workflow when they are called, since torch, scikit-learn and matplotlib take seconds to import.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grainkg.model import Model
from grainkg.study_mechanics import StudyMechanics
from grainkg.versions import Versions, sync_models
from grainkg.workflows.arguments import AnyPath, as_names, as_paths
from grainkg.workflows.saving import save_model
from grainkg.workflows.sheets import AnySheet
from grainkg_kg._runtime.device import using_device
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph import export
from grainkg_kg.progress import log
from grainkg_kg.results import DEFAULT_FORMATS, parse_formats, save_result
from grainkg_kg.study.arrivals import SETTLE_SECONDS
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.redoing import earlier_analysis_warning
from grainkg_learning.data.examples import Columns
from grainkg_learning.features.sets import FULL_GRAPH
from grainkg_learning.models.networks.ranks import process_group
from grainkg_learning.models.settings import NetworkSettings
from grainkg_learning.store.card import Job

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

    from grainkg.workflows.retraining import RetrainReport
    from grainkg_learning.design.comparison import Comparison
    from grainkg_learning.design.suggestion import Suggestions


class Study(StudyMechanics):
    """A folder of samples, sheets and models, with its graph in Neo4j.

    Parameters
    ----------
    path
        A folder that `Study.create` or `grainkg init` has made.

    Attributes
    ----------
    graph
        Its Neo4j.
    models
        The models that it has saved.
    """

    def __init__(self, path: AnyPath = ".") -> None:
        super().__init__(path)
        self.models = Versions(self._folder, self.graph)

    @classmethod
    def create(
        cls,
        path: AnyPath,
        graph: str = "local",
        *,
        recipe: Recipe | None = None,
        frame: Frame | None = None,
        simulated: bool = False,
    ) -> "Study":
        """Make an empty study.

        Parameters
        ----------
        path
            Its folder.
        graph
            "local" for a private Neo4j, "off" for none, or the address of a server.
        recipe, frame
            How its maps are made into grains, and how their axes lie.
        simulated
            Whether its data are simulated, which every result then says.
        """
        settings = {"recipe": recipe or Recipe(), "frame": frame or Frame()}
        return cls(StudyFolder.create(Path(path), graph=graph, simulated=simulated, **settings).path)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def graphs(
        self,
        select: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        targets: str | Sequence[str] = (),
        inputs: Sequence[str] | None = None,
        features: str = FULL_GRAPH,
    ) -> dict[str, "HeteroData"]:
        """Export the graphs that the networks are trained on, ready for PyG's `DataLoader`.

        Parameters
        ----------
        select, parameters
            As for `microstructures`.
        targets, inputs
            As for `train`. With targets, there is a graph for each sample and test, under that test's load. It has
            the results as `y` (1, targets), with NaN for one that is missing, the `inputs` (1, inputs), and the number
            of its `condition`. With none, there is a graph for each sample, under the recipe's load.
        features
            The set of `features` that grains and boundaries get beside what `to_hetero` gives. The default is that of
            `hggat-sym`, and `plain-graph/1` adds none.

        Returns
        -------
        dict
            The graphs by sample, followed by whatever tells a sample's tests apart, as in "AZ31_1, TD".
        """
        from grainkg.workflows.graphs import study_graphs

        columns = Columns(as_names(targets), None if inputs is None else as_names(inputs))
        return study_graphs(
            self._to_read, export.run_selection_query(self._folder, select, parameters), columns, features
        )

    def train(
        self,
        *targets: str,
        model: str = "auto",
        baselines: Sequence[str] | None = None,
        inputs: Sequence[str] | None = None,
        select: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        samples: Sequence[str] | Mapping[str, Collection[int] | None] | None = None,
        group: str | None = None,
        split: str | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> Model:
        """Validate a model beside its baselines, with each condition's maps kept together, and save it.

        Parameters
        ----------
        *targets
            The columns of the sheet to predict, or else columns of the grains or their parents.
        model
            A model's name. `auto` chooses for each target inside the training folds, and `table` does so among the
            table models.
        baselines
            The models to score beside it, or "none". The mean is always scored. By default, `auto` and the networks
            stand beside all nine baselines of grains, and any other model beside the three simple ones.
        inputs
            Columns, elements or roles, or "none". By default they are composition and processing, and for a table
            model the microstructure too. The settings of the test are always inputs.
        select, parameters
            As for `microstructures`.
        samples
            The samples to use. Beside `select` they are its answer, each with its grains or None, and the query is
            run again only by `retrain`.
        group
            The column that says which rows stay together. By default it is the condition, or a table's composition.
        split
            A column in which `train` marks the training rows, and each other value is a test set.
        device
            "auto", "cpu" or "cuda", in place of the variable GRAINKG_DEVICE and the study's setting `device`.
        **settings
            Any field of `NetworkSettings`, such as `seed` or `epochs`.
        """
        from grainkg.workflows.training import train

        chosen = None
        if samples is not None:
            grains_of = samples if isinstance(samples, Mapping) else dict.fromkeys(as_names(samples))
            chosen = {
                self._folder.stored_name(name): None if grains is None else set(grains)
                for name, grains in grains_of.items()
            }
        job = Job(
            model=model,
            baselines=None if baselines is None else as_names(baselines),
            inputs=None if inputs is None else as_names(inputs),
            select=select,
            parameters=parameters,
            samples=None if select or chosen is None else list(chosen),
            group=group,
            split=split,
            settings=NetworkSettings(**settings),
        )
        if earlier_analysis_warning(self._folder.records()):
            log.warning("The samples were made by an earlier grainkg, and are redone. %s", self.ingest().analysis or "")
        with using_device(device, self._folder.settings.device), process_group() as ranks:
            fitted, version = train(self._folder, as_names(targets), job, chosen), 0
            if ranks.rank == 0:
                version = save_model(self._folder, fitted)
                sync_models(self.graph)
            version = ranks.highest(version)
        return self.model(version)

    def model(self, version: int | None = None, *, target: str | None = None) -> Model:
        """Return the current model, an earlier version, or the newest in use for a target."""
        return self.models.answering([target])[0][0] if target and version is None else self.models.get(version)

    def calibrated_model(self) -> Model:
        """Return the newest model in use that has calibrated strengths, which `simulate` uses."""
        from grainkg.workflows.calibrated import calibrated_folder

        if not (path := calibrated_folder(self._folder)):
            raise GrainKGError("the study has no calibrated strengths. Train the model `physics` on its yields")
        return Model(path, self._folder)

    def retrain(
        self, *paths: AnyPath, sheet: AnyPath | None = None, phase: str | None = None, settle: float = SETTLE_SECONDS
    ) -> "RetrainReport":
        """Repeat each saved training job if the data have changed.

        A new model replaces the old only if it does as well on rows that neither was fitted on.

        Parameters
        ----------
        *paths, sheet, phase
            What to take in first, as for `ingest`.
        settle
            A file that has changed within so many seconds is left for the next run.
        """
        from grainkg.workflows.retraining import retrain

        sheet_path = as_paths([sheet])[0] if sheet else None
        report = retrain(self._folder, partial(self.ingest, phase=phase), as_paths(paths), sheet_path, settle)
        if report.trained:
            sync_models(self.graph)
        return report

    def compare(
        self,
        target: str,
        *,
        models: Sequence[str] | None = None,
        inputs: Sequence[str] | None = None,
        group: str | None = None,
        protocol: str = "grouped",
        seed: int = 0,
        out: AnyPath | None = None,
        formats: str | Sequence[str] = DEFAULT_FORMATS,
    ) -> "Comparison":
        """Score table models on composition, then with processing, then with microstructure. No model is saved.

        Parameters
        ----------
        target, inputs, group, seed
            As for `train`.
        models
            By default, the formability paper's ten and `stack`.
        protocol
            "grouped" for folds of whole groups, or "paper" for the formability paper's one random 4:1 split.
        out, formats
            A folder to write the tables and figures to, and their formats, as for `save_results`.
        """
        from grainkg.workflows.training import study_table
        from grainkg_learning.design.comparison import compare

        formats, seed = parse_formats(formats), NetworkSettings(seed=seed).seed
        if group and protocol == "paper":
            raise GrainKGError("the formability paper's protocol splits the rows at random, so it takes no `group`")
        table = study_table(self._folder, Columns([target], as_names(inputs) or None, group))
        comparison = compare(table, as_names(models), protocol, seed, self.simulated)
        if out:
            save_result(comparison, as_paths([out])[0], target, formats)
        return comparison

    def suggest(
        self,
        target: str,
        *,
        lower: bool = False,
        limits: Mapping[str, Any] | None = None,
        bounds: Mapping[str, Any] | None = None,
        candidates: AnySheet | None = None,
        count: int = 10,
        elements: int | None = None,
        group: str | None = None,
        seed: int = 0,
        out: AnyPath | None = None,
        formats: str | Sequence[str] = DEFAULT_FORMATS,
    ) -> "Suggestions":
        """Rank alloys that have not been made, by a model of composition and processing alone.

        Parameters
        ----------
        target, lower
            The property to raise, or if `lower` to lower.
        limits, bounds
            For other properties, and for inputs: each a number, a pair with None for an open end, or a list of texts.
        candidates
            A sheet to choose from. Without one, alloys are drawn from around the known ones.
        count, elements
            How many to suggest, and the most elements in one besides its base.
        group, seed, out, formats
            As for `compare`.
        """
        from grainkg.workflows.suggesting import suggest

        formats = parse_formats(formats)
        suggestions = suggest(
            self._folder, target, lower, limits or {}, bounds or {}, candidates, count, elements, group, seed
        )
        if out:
            save_result(suggestions, as_paths([out])[0], target, formats)
        return suggestions

    def report(
        self,
        file: AnyPath,
        version: int | None = None,
        samples: Sequence[str] | None = None,
        *,
        conditions: Sequence[str] | None = None,
        subset: str | None = None,
    ) -> Path:
        """Write the study as one self-contained HTML file, and return its path.

        Parameters
        ----------
        version, samples
            The model and the samples to show in detail. By default, the current model and a few samples.
        conditions, subset
            As for `export_paper`.
        """
        from grainkg.report import write_report

        return write_report(
            self._to_read, as_paths([file])[0], version, as_names(samples), as_names(conditions), subset
        )
