"""The part of `Study` that takes data in and gives it back. The other `study` modules add the rest."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from grainkg.graph import StudyGraph
from grainkg.workflows.arguments import AnyPath, as_names, as_paths
from grainkg.workflows.querying import query_table
from grainkg.workflows.sample_tables import sample_table
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.regions import Region
from grainkg_kg.errors import errors_about
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.graph import export, query
from grainkg_kg.graph.local.server import GraphUnavailable
from grainkg_kg.notices import collecting_notices
from grainkg_kg.progress import log
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.study import ingest, notices, removal
from grainkg_kg.study.damage import warn_of_missing_samples
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.ingest import IngestReport
from grainkg_kg.study.overlays import load_with_overlays
from grainkg_kg.study.redoing import earlier_analysis_warning
from grainkg_kg.study.repair import RepairReport, repair
from grainkg_kg.study.status import status

AnyOutline = str | ArrayLike

_MOST_LOGGED = 20
_GRAPH_BEHIND = "The study's folder is up to date, but its graph is not."


class StudyData:
    """A study's samples, sheets and graph."""

    def __init__(self, path: AnyPath) -> None:
        self._folder = StudyFolder(Path(path))
        self.graph = StudyGraph(self._folder)

    @property
    def path(self) -> Path:
        """The study's folder."""
        return self._folder.path

    @property
    def simulated(self) -> bool:
        """Whether its data are simulated, which every result then says."""
        return self._folder.settings.simulated

    @cached_property
    def _to_read(self) -> StudyFolder:
        """The folder, after one warning if it lacks a sample, or if an earlier analysis made them."""
        warn_of_missing_samples(self._folder)
        if earlier := earlier_analysis_warning(self._folder.records()):
            log.warning("%s", earlier)
        return self._folder

    def ingest(
        self,
        *paths: AnyPath,
        sheet: AnyPath | Sequence[AnyPath] | None = None,
        phase: str | None = None,
        slice_um: float | None = None,
        replace: bool = False,
        skip: Collection[Path] = (),
        inbox: bool = False,
    ) -> IngestReport:
        """Add maps and sheets, redo any sample whose settings have changed, and bring the graph up to date.

        Parameters
        ----------
        *paths
            Maps, grain tables, or folders of them.
        sheet
            One workbook or text table of alloys and tests, or several.
        phase, slice_um
            As for `read_map`.
        replace
            Let a file take the place of a sample that came from another file of the same name, or of a sheet that it
            is a copy of.
        skip
            Files to pass over.
        inbox
            Whether the paths are a folder that is watched. It may hold no maps, and brings back no removed sample.

        Returns
        -------
        IngestReport
            What was done. A file that cannot be used is named in its `failed`, and does not stop the rest.
        """
        fallback = parse_phase(phase) if phase else None
        self.graph.launch()  # it starts while the maps are read
        sheets = [] if sheet is None else as_paths([sheet])
        report = ingest.ingest(self._folder, as_paths(paths), sheets, fallback, replace, slice_um, skip, inbox)
        self._sync_or_note(report.failed)
        for warning in report.warnings[:_MOST_LOGGED]:
            log.warning("%s", warning)
        if more := report.warnings[_MOST_LOGGED:]:
            log.warning("The study's `notices` show %s more.", f"{len(more):,}")
        for fault in report.failed:
            log.error("%s", fault)
        return report

    def _sync_or_note(self, failed: list[str]) -> None:
        """Bring the graph up to date, or add to `failed` why that could not be done."""
        if not self.graph.off:
            try:
                self.graph.sync()
            except GraphUnavailable as error:
                if str(error) not in failed:  # a full disk is said once
                    failed.append(f"{_GRAPH_BEHIND} {error}")

    def remove(self, *names: str) -> None:
        """Take the named samples or sheets out of the study and its graph. The files that they came from stay."""
        removal.remove(self._folder, as_names(names))
        if not self.graph.off:
            try:
                self.graph.sync()
            except GraphUnavailable as error:
                raise GraphUnavailable(f"{_GRAPH_BEHIND} {error}") from error

    def status(self) -> dict[str, Any]:
        """Return what the study holds, with the keys of `grainkg status --json`. It does not start Neo4j."""
        return status(self._folder)

    def repair(self) -> RepairReport:
        """Check every stored file, and mend those that are damaged. What cannot be used is moved to `damaged`."""
        report = repair(self._folder)
        self._sync_or_note(report.lost)
        return report

    def notices(self) -> pd.DataFrame:
        """Return a row for each thing that was dropped, merged or assumed, with its `id`, `cause` and `remedy`."""
        records = self._folder.records()
        groups = notices.study_notices(self._folder, records, self._folder.sheet(list(records)))
        return pd.DataFrame([group.as_json() for group in groups], columns=notices.FIELDS)

    def accept(self, *ids: str, accepted: bool = True) -> None:
        """Stop the notices with these ids, or "all", from being shown. With `accepted=False` they come back."""
        notices.accept(self._folder, as_names(ids), accepted)

    def samples(self) -> pd.DataFrame:
        """Return a row for each sample, with the descriptors of `summarise`."""
        return sample_table(self._to_read)

    def crop(
        self, sample: str, outline: AnyOutline | None = None, *, masks: Sequence[AnyOutline] = (), undo: bool = False
    ) -> Microstructure:
        """Crop a sample's map or mask parts of it, find its grains again, and return them. The raw points are kept.

        Parameters
        ----------
        sample
            The sample's name.
        outline
            What to keep, as for `grainkg.crop`. It takes the place of an earlier crop.
        masks
            Outlines to leave out, as well as those of earlier calls.
        undo
            Whether to go back to the whole map first.
        """
        name = self._folder.stored_name(sample)
        old = Region() if undo else self._folder.settings.region_of(name)
        region = Region.of(old.crop if outline is None else outline, [*old.masks, *masks])
        settings = self._folder.settings
        with errors_about(name), collecting_notices():  # a region that leaves no grain is refused before it is stored
            reconstruct(cut_to_region(self._folder.load_as_measured(name), region), settings.recipe)
        removal.set_regions(self._folder, {name: region})
        self.ingest()
        return self.microstructure(name)

    def configure(
        self,
        recipe: Recipe | None = None,
        frame: Frame | None = None,
        *,
        columns: Mapping[str, Role] | None = None,
        maps: Mapping[str, str] | None = None,
    ) -> IngestReport:
        """Change some of the study's settings, and redo from their stored points the samples that this affects.

        Parameters
        ----------
        recipe, frame
            How its maps are made into grains, and how their axes lie.
        columns
            The role of each column that was misunderstood, in place of all the earlier corrections.
        maps
            The sample that is meant by each name in the sheets which fits none, likewise.
        """
        if columns is not None:  # roles with which the sheets cannot be read are refused before they are stored
            samples = list(self._folder.records())
            self._folder.sheet(samples, self._folder.settings.with_changes(columns=columns).columns).frames(
                samples, Frame()
            )
        changes = {"recipe": recipe, "frame": frame, "columns": columns, "maps": maps}
        self._folder.change_settings(**{name: value for name, value in changes.items() if value is not None})
        return self.ingest()

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float = query.TIMEOUT_SECONDS,
        max_rows: int = query.MAX_ROWS,
    ) -> pd.DataFrame:
        """Ask the graph a question. The query may only read.

        Parameters
        ----------
        cypher
            Cypher, or the name of a query in the library.
        parameters
            A value for each `$name` in it. `$study` is given already.
        timeout, max_rows
            The most seconds that it may take, and the most rows to return.

        Returns
        -------
        DataFrame
            The answer. `attrs["capped"]` says whether rows were cut, and `attrs["notices"]` has what Neo4j said of
            labels and properties that it does not know.
        """
        return query_table(self._to_read, cypher, parameters or {}, timeout, max_rows)

    def microstructure(self, sample: str) -> Microstructure:
        """Return one sample with its map, for figures, and with its simulated results."""
        return load_with_overlays(self._to_read, sample)

    def microstructures(
        self, select: str | None = None, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Microstructure]:
        """Read samples from Neo4j, or from the folder if the graph is off, and return them by name.

        Parameters
        ----------
        select, parameters
            Cypher that returns conditions, samples or grains, and the values of its parameters. By default, all.
        """
        with export.microstructures(
            self._to_read, export.run_selection_query(self._folder, select, parameters)
        ) as exported:
            return dict(exported)

    def stream(
        self, select: str | None = None, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[tuple[str, Microstructure]]:
        """Yield the names and values of `microstructures` one at a time, for a study that memory cannot hold."""
        # All are set aside first, so that a slow loop neither locks the study nor sees it change.
        with export.microstructures(
            self._to_read, export.run_selection_query(self._folder, select, parameters)
        ) as exported:
            return iter(SpillDict(exported).items())
