"""The study, as users see it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg.graph import StudyGraph
from grainkg.model import Model
from grainkg.versions import Versions
from grainkg.workflows.arguments import AnyPath, names_of, paths_of
from grainkg.workflows.exporting import export_samples, sample_table
from grainkg.workflows.querying import answer
from grainkg.workflows.retraining import RetrainReport, retrain
from grainkg.workflows.sheets import AnySheet
from grainkg_kg._runtime.spill import Shelf
from grainkg_kg.crystal.phase import phase_named
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.graph import export, query
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.progress import log
from grainkg_kg.study import ingest, notices, results
from grainkg_kg.study.arrivals import SETTLE_SECONDS
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.redoing import of_earlier_analysis
from grainkg_kg.study.status import status

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

    from grainkg_learning.tables.comparison import Comparison
    from grainkg_learning.tables.suggestion import Suggestions

_MOST_LOGGED = 20
_GRAPH_BEHIND = "The study's folder is up to date, but its graph is not."


class Study:
    """A folder of samples, sheets and models, and its graph."""

    def __init__(self, path: AnyPath = ".") -> None:
        self._folder = StudyFolder(Path(path))
        self.graph = StudyGraph(self._folder)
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
        """Make a study. `graph` is "local", "off" or the address of a Neo4j server."""
        settings = {"recipe": recipe or Recipe(), "frame": frame or Frame()}
        return cls(StudyFolder.create(Path(path), graph=graph, simulated=simulated, **settings).path)

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def simulated(self) -> bool:
        return self._folder.settings.simulated

    @cached_property
    def _to_read(self) -> StudyFolder:
        """The folder, after one warning if an earlier analysis made its samples."""
        if earlier := of_earlier_analysis(self._folder.records()):
            log.warning("%s", earlier)
        return self._folder

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def ingest(
        self,
        *paths: AnyPath,
        sheet: AnyPath | Sequence[AnyPath] | None = None,
        phase: str | None = None,
        slice_um: float | None = None,
        replace: bool = False,
        skip: Collection[Path] = (),
        inbox: bool = False,
    ) -> ingest.IngestReport:
        """Add maps, grain tables, folders of either, and one sheet or several; then bring the graph up to date.

        What cannot be used is named in the report's `failed`, and does not stop the rest. `replace` lets a file take
        the place of a sample that came from another file of the same name, or of a sheet that it is a copy of.
        Files in `skip` are passed over. An `inbox` may hold no maps, and does not bring back a sample that was removed.
        """
        fallback = phase_named(phase) if phase else None
        self.graph.launch()  # it starts while the maps are read
        report = ingest.ingest(
            self._folder,
            paths_of(paths),
            [] if sheet is None else paths_of([sheet]),
            fallback,
            replace,
            slice_um,
            skip,
            inbox,
        )
        if not self.graph.off:
            try:
                self.graph.sync()
            except GraphUnavailable as error:
                if str(error) not in report.failed:  # a full disk is said once
                    report.failed.append(f"{_GRAPH_BEHIND} {error}")
        for warning in report.warnings[:_MOST_LOGGED]:
            log.warning("%s", warning)
        if more := report.warnings[_MOST_LOGGED:]:
            log.warning("`grainkg notices` shows %s more.", f"{len(more):,}")
        for fault in report.failed:
            log.error("%s", fault)
        return report

    def remove(self, *names: str) -> None:
        """Take samples or sheets out of the study and its graph. The files that they came from stay."""
        ingest.remove(self._folder, names_of(names))
        if not self.graph.off:
            try:
                self.graph.sync()
            except GraphUnavailable as error:
                raise GraphUnavailable(f"{_GRAPH_BEHIND} {error}") from error

    def status(self) -> dict[str, Any]:
        """What the study holds. It does not start Neo4j."""
        return status(self._folder)

    def samples(self) -> pd.DataFrame:
        """A row of descriptors for each sample."""
        return sample_table(self._to_read)

    def conditions(self) -> pd.DataFrame:
        """A row for each condition: the descriptors of its maps' pooled grains, and the results of its tests.

        Each `NAME_ci95` is a 95% interval over the fields. `measurements` holds the `mean`, `sd` and `n` of each
        property in each direction and test, and `hall_petch` the lines that the condition lies on.
        """
        return pd.DataFrame(Conditions.of(self._to_read).rows(), dtype=object).infer_objects()

    def test_results(self) -> pd.DataFrame:
        """A row for each condition, property and test, with the `mean`, `sd` and `n` of its replicates."""
        return Conditions.of(self._to_read).results_table()

    def measurements(self) -> pd.DataFrame:
        """A row for each single value, with its sheet and line. One from a raw curve has the curve's points too."""
        return Conditions.of(self._to_read).measurements_table()

    def hall_petch(self) -> pd.DataFrame:
        """A row for each alloy, strength and test: `sigma0` and `k` (for sizes in µm), with their 95% intervals."""
        return pd.DataFrame(Conditions.of(self._to_read).lines)

    def export_conditions(self, folder: AnyPath, formats: str | Sequence[str] = "csv") -> list[Path]:
        """Write the tables `conditions`, `results`, `measurements` and `hall_petch`. Returns the files."""

        def tables() -> dict[str, pd.DataFrame]:
            return results.marked(Conditions.of(self._to_read).tables(), self.simulated)

        return results.write_results(Path(folder), str, results.known_formats(formats), tables, dict)

    def notices(self) -> pd.DataFrame:
        """A row for each thing that was dropped, merged or assumed, with its `id`, `cause` and `remedy`."""
        records = self._folder.records()
        groups = notices.study_notices(self._folder, records, self._folder.sheet(list(records)))
        return pd.DataFrame([group.as_json() for group in groups], columns=notices.FIELDS)

    def accept(self, *ids: str, accepted: bool = True) -> None:
        """Stop these notices, or "all", from being shown again. With `accepted=False` they come back."""
        notices.accept(self._folder, names_of(ids), accepted)

    def microstructure(self, sample: str) -> Microstructure:
        """One sample with its map, for figures."""
        return self._to_read.load(sample, with_map=True)

    def export(
        self,
        folder: AnyPath,
        samples: Sequence[str] | None = None,
        formats: str | Sequence[str] = results.DEFAULT_FORMATS,
        *,
        traces: bool = False,
    ) -> list[Path]:
        """Write each sample's tables and figures, and a table `samples` of all their descriptors. Returns the files.

        With `traces`, a figure shows each twin plane's trace on its boundary.
        """
        return export_samples(self._to_read, Path(folder), names_of(samples), formats, traces)

    def report(self, file: AnyPath, version: int | None = None, samples: Sequence[str] | None = None) -> Path:
        """Write one self-contained HTML file. `samples` are the ones that it shows in detail."""
        from grainkg.report import write_report

        return write_report(self._to_read, paths_of([file])[0], version, names_of(samples))

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float = query.TIMEOUT_SECONDS,
        max_rows: int = query.MAX_ROWS,
    ) -> pd.DataFrame:
        """Run read-only Cypher, or a query of the library by its name. `attrs["capped"]` says if rows were cut.

        `attrs["notices"]` has what Neo4j said of labels and properties that it does not know.
        """
        return answer(self._to_read, cypher, parameters or {}, timeout, max_rows)

    def microstructures(
        self, select: str | None = None, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Microstructure]:
        """Every sample, or the samples or grains that the Cypher `select` returns. From Neo4j, unless it is off."""
        with export.microstructures(self._to_read, export.selection_of(self._folder, select, parameters)) as each:
            return dict(each)

    def stream(
        self, select: str | None = None, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[tuple[str, Microstructure]]:
        """The names and values of `microstructures`, one at a time, for a study that memory cannot hold."""
        # Through a shelf, so that a slow loop neither locks the study nor sees it change.
        with export.microstructures(self._to_read, export.selection_of(self._folder, select, parameters)) as each:
            return iter(Shelf(each).items())

    def graphs(self, select: str | None = None, parameters: Mapping[str, Any] | None = None) -> dict[str, "HeteroData"]:
        """The same as `microstructures`, for PyG."""
        from grainkg_learning.hetero import to_hetero

        with export.microstructures(self._to_read, export.selection_of(self._folder, select, parameters)) as each:
            return {name: to_hetero(own) for name, own in each}

    def train(
        self,
        *targets: str,
        model: str = "auto",
        inputs: Sequence[str] | None = None,
        select: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        samples: Sequence[str] | Mapping[str, Collection[int] | None] | None = None,
        group: str | None = None,
        split: str | None = None,
        device: str | None = None,
        **network: Any,
    ) -> Model:
        """Validate a model beside its baselines, with each condition's maps kept together, and save it.

        `auto` chooses one inside the training folds. `network` may set `seed`, `epochs`, `patience`, `hidden`,
        `layers`, `ensemble`, `learning_rate` and `decay`. `samples` are the ones to use. Beside `select` they are its
        answer, each with its grains or None, and the query is run again only by `retrain`.
        """
        from grainkg.workflows import training
        from grainkg_learning.networks.ranks import joined

        job = training.Job(model, None if inputs is None else names_of(inputs), select, parameters, group, split)
        chosen = None
        if samples is not None:
            grains_of = samples if isinstance(samples, Mapping) else dict.fromkeys(names_of(samples))
            chosen = {
                self._folder.name_of(name): None if grains is None else set(grains)
                for name, grains in grains_of.items()
            }
            job = job if select else job._replace(samples=list(chosen))
        if of_earlier_analysis(self._folder.records()):
            log.warning("The samples were made by an earlier grainkg, and are redone. %s", self.ingest().analysis or "")
        with joined() as ranks:
            fitted, held_out = training.train(self._folder, names_of(targets), job, device, network, chosen)
            version = ranks.highest(0 if ranks.rank else self.models.add(fitted, held_out).version)
        return self.model(version)

    def retrain(
        self, *paths: AnyPath, sheet: AnyPath | None = None, phase: str | None = None, settle: float = SETTLE_SECONDS
    ) -> RetrainReport:
        """Take in these files, then repeat each saved training job if the data have changed.

        A new model replaces the old only if it does as well on rows that neither was fitted on. A file that changes
        within `settle` seconds is left for the next run. Faults are named in the report's `failed`.
        """
        return retrain(self, self._folder, paths_of(paths), paths_of([sheet])[0] if sheet else None, phase, settle)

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
        formats: str | Sequence[str] = results.DEFAULT_FORMATS,
    ) -> "Comparison":
        """Score table models on composition, then with processing, then with microstructure. No model is saved.

        `protocol="paper"` is a random 4:1 split. With `out`, tables and figures are written to that folder.
        """
        from grainkg.workflows.tables import current_data, saved, study_table
        from grainkg_learning.networks.settings import NetworkSettings
        from grainkg_learning.tables.comparison import compare

        formats, seed = results.known_formats(formats), NetworkSettings(seed=seed).seed
        if group and protocol == "paper":
            raise GrainKGError("the paper's protocol splits the rows at random, so it takes no --group")
        table = study_table(*current_data(self._folder), [target], names_of(inputs) or None, group)
        return saved(compare(table, names_of(models), protocol, seed, self.simulated), out, formats)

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
        formats: str | Sequence[str] = results.DEFAULT_FORMATS,
    ) -> "Suggestions":
        """Alloys not yet made that may raise the target, from a model of composition and processing alone.

        `limits` are on other properties and `bounds` on inputs: each a number, a pair with None for an open end, or a
        list of texts. `candidates` is a sheet to choose from; without it, alloys are drawn from around the known ones,
        with at most so many `elements` besides the base.
        """
        from grainkg.workflows.suggesting import suggest
        from grainkg.workflows.tables import saved

        formats = results.known_formats(formats)
        found = suggest(
            self._folder, target, lower, limits or {}, bounds or {}, candidates, count, elements, group, seed
        )
        return saved(found, out, formats)

    def model(self, version: int | None = None) -> Model:
        """The current model, or an earlier version."""
        return self.models.get(version)
