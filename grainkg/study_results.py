"""The part of `Study` that gives the results for a paper. Matplotlib is imported when it is first needed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg.study_data import StudyData
from grainkg.workflows.arguments import AnyPath, as_names, as_paths
from grainkg.workflows.exporting import EXPORT_FORMATS, export_samples
from grainkg_kg import results
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats.discovery.sources import read, sample_key
from grainkg_kg.formats.writing import MAP_FORMATS
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import reconstruct
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.similar import similar_samples

if TYPE_CHECKING:
    from grainkg_kg.study.robustness import Robustness


class StudyResults(StudyData):
    """A study's conditions, figures and files."""

    def conditions(self, subset: str | None = None) -> pd.DataFrame:
        """Return the results for each condition.

        Parameters
        ----------
        subset
            The grains to pool, as for `grainkg.subset`. By default, all.

        Returns
        -------
        DataFrame
            A row for each condition, with the descriptors of its maps' pooled grains. Each `NAME_ci95` is a 95%
            interval over the fields. `measurements` holds the `mean`, `sd` and `n` of each property in each direction
            and test, and `hall_petch` the lines that the condition lies on.
        """
        return pd.DataFrame(Conditions.from_folder(self._to_read, subset).rows(), dtype=object).infer_objects()

    def test_results(self) -> pd.DataFrame:
        """Return a row for each condition, property and test, with the `mean`, `sd` and `n` of its replicates."""
        return Conditions.from_folder(self._to_read).results_table()

    def measurements(self) -> pd.DataFrame:
        """Return a row for each single value, with its sheet and line. One from a raw curve has the curve too."""
        return Conditions.from_folder(self._to_read).measurements_table()

    def hall_petch(self, subset: str | None = None) -> pd.DataFrame:
        """Return a row for each alloy, strength and test: `sigma0` and `k` (for sizes in µm), with 95% intervals."""
        return pd.DataFrame(Conditions.from_folder(self._to_read, subset).hall_petch_lines)

    def similar(self, like: "AnyPath | Microstructure", count: int = 10, *, phase: str | None = None) -> pd.DataFrame:
        """Find the stored samples that are most like one, by texture, grain size and boundaries.

        Parameters
        ----------
        like
            The name of a sample, a microstructure, or a map's file, whose grains are found by the study's settings.
        count
            How many to return.
        phase
            As for `read_map`.

        Returns
        -------
        DataFrame
            A row for each `sample`, nearest first. Its `distance` joins, as the root of their squares, those in
            texture, size and boundaries. `processing` and `measurements` are its condition's.
        """
        folder = self._to_read
        if isinstance(like, Microstructure):
            return similar_samples(folder, like, count)
        path, is_stored = as_paths([like])[0], sample_key(str(like)) in map(sample_key, folder.records())
        if isinstance(like, str) and is_stored and not path.is_file():
            return similar_samples(folder, like, count)
        if not path.exists():
            raise GrainKGError(f"{like} is neither a sample of the study nor a file")
        measured = read(path, phase)
        with errors_about(path):
            grains = reconstruct(measured, folder.settings.recipe, folder.settings.frame)
        return similar_samples(folder, grains, count)

    def robustness(
        self,
        variants: Mapping[str, Mapping[str, Any]] | None = None,
        descriptors: Sequence[str] | None = None,
        *,
        subset: str | None = None,
        out: AnyPath | None = None,
        formats: str | Sequence[str] = results.DEFAULT_FORMATS,
    ) -> "Robustness":
        """Redo each condition's descriptors under other recipes, and find which rankings hold. Nothing is stored.

        Parameters
        ----------
        variants
            Changes to the recipe by name, such as {"7°": {"threshold_deg": 7}}. By default they are other thresholds,
            cleaning, filling and denoising, and the other ways to count twins, edge grains and recrystallised grains.
        descriptors
            Names from `conditions`. By default they are grain size, twins, recrystallised share, KAM and texture.
        subset
            As for `conditions`.
        out, formats
            A folder for the tables and the figure, and their formats, as for `save_results`.
        """
        from grainkg_kg.study.robustness import robustness

        endings = results.parse_formats(formats)
        found = robustness(self._folder, variants, as_names(descriptors), subset)
        if out:
            results.save_result(found, as_paths([out])[0], "robustness", endings)
        return found

    def export_conditions(
        self, folder: AnyPath, formats: str | Sequence[str] = "csv", *, subset: str | None = None
    ) -> list[Path]:
        """Write the tables `conditions`, `results`, `measurements` and `hall_petch`, and return the files."""

        def tables() -> dict[str, pd.DataFrame]:
            return results.mark_simulated(Conditions.from_folder(self._to_read, subset).tables(), self.simulated)

        return results.write_results(Path(folder), str, results.parse_formats(formats), tables, dict)

    def export_paper(
        self,
        folder: AnyPath,
        formats: str | Sequence[str] = results.DEFAULT_FORMATS,
        *,
        conditions: Sequence[str] | None = None,
        subset: str | None = None,
    ) -> list[Path]:
        """Write the paper set, and return the files.

        It has each figure of the conditions with the CSV behind it, `captions.txt`, `methods.txt`, and the tables both
        as CSV and as `tables.xlsx`.

        Parameters
        ----------
        folder, formats
            As for `save_results`. Beside PNG the figures are PDF too, and with no format of figures there are none.
        conditions
            Up to 12 conditions to set side by side, in this order. By default they are all, or else 12 of them.
        subset
            As for `conditions`.
        """
        from grainkg.report.paper import write_paper
        from grainkg.report.paper.data import PaperData
        from grainkg.report.snapshot import Snapshot

        endings, snapshot = results.parse_formats(formats, ["xlsx"]), Snapshot(self._to_read)
        if snapshot.is_empty:
            raise GrainKGError("the study has no samples and no sheets")
        return write_paper(PaperData(snapshot, as_names(conditions), subset), as_paths([folder])[0], endings)

    def export(
        self,
        folder: AnyPath,
        samples: Sequence[str] | None = None,
        formats: str | Sequence[str] = results.DEFAULT_FORMATS,
        *,
        traces: bool = False,
        conditions: Sequence[str] | None = None,
        subset: str | None = None,
    ) -> list[Path]:
        """Write each sample's tables and figures, a table `samples`, and the paper set. Return the files.

        Parameters
        ----------
        folder, formats, traces
            As for `save_results`. The paper set goes in the folder `paper` inside it.
        samples
            The names of the samples. With any, there is no paper set.
        conditions, subset
            As for `export_paper`. The subset holds for the samples' files too.
        """
        endings, files = results.parse_formats(formats, EXPORT_FORMATS), []
        if not samples and (of_paper := [ending for ending in endings if ending not in MAP_FORMATS]):
            files = self.export_paper(Path(folder) / "paper", of_paper, conditions=conditions, subset=subset)
        if self._folder.records() or not files:
            files += export_samples(self._to_read, Path(folder), as_names(samples), endings, traces, subset)
        return files
