"""The part of `Study` that simulates it. The solver is imported when it is first used."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from grainkg.study_results import StudyResults
from grainkg.workflows.arguments import AnyPath, as_names
from grainkg_kg.crystal.load import AnyLoad
from grainkg_kg.progress import log
from grainkg_kg.results import DEFAULT_FORMATS, parse_formats

if TYPE_CHECKING:
    from grainkg.workflows.simulating_study import StudySimulation
    from grainkg_mechanics.materials.choosing import AnyMaterials
    from grainkg_mechanics.specimens.texture import Texture


class StudyMechanics(StudyResults):
    """A study's simulated tests."""

    def texture(self, condition: str) -> "Texture":
        """Return the pooled texture of a condition's maps, for `simulate` or `write_vpsc`."""
        from grainkg.workflows.simulating_study import condition_texture

        return condition_texture(self._to_read, condition)

    def simulate(
        self,
        material: "AnyMaterials" = None,
        load: AnyLoad | None = None,
        *,
        samples: Sequence[str] | None = None,
        strain: float = 0.02,
        rate: float = 1e-3,
        periodic: bool = False,
        coarsen: int = 1,
        angles: bool = False,
        locus: bool = False,
        out: AnyPath | None = None,
        formats: str | Sequence[str] = DEFAULT_FORMATS,
    ) -> "StudySimulation":
        """Simulate each map and each condition, and store the grains' results in place of their last.

        Parameters
        ----------
        material, strain, rate, periodic, coarsen, angles, locus, formats
            As for `simulate`. The angles and the locus are those of each condition.
        load
            As for `simulate`. By default it is the recipe's, for which the grains have their Schmid factors.
        samples
            The names of the samples, by default all. Their conditions are still pooled from all their maps.
        out
            A folder for the conditions' tables and figures, with a folder in it for each map's.

        Returns
        -------
        StudySimulation
            The results. A sample that gives none is named in its `failed`, and does not stop the rest.
        """
        from grainkg.workflows.simulating_study import simulate_study
        from grainkg_mechanics.simulation import Request
        from grainkg_mechanics.specimens.loads import parse_loading

        loading = parse_loading(self._folder.settings.recipe.load if load is None else load)
        request, folder = (
            Request(loading, strain, rate, periodic, coarsen, angles, locus),
            None if out is None else Path(out),
        )
        self.graph.launch()  # it starts while the maps are solved
        result = simulate_study(self._to_read, as_names(samples), material, request, folder, parse_formats(formats))
        self._sync_or_note(result.failed)
        for fault in result.failed:
            log.error("%s", fault)
        return result
