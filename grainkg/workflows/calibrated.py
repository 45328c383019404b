"""A study's calibrated strengths, as the materials of a simulation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grainkg_kg.crystal.phase_matching import distinct_phases, is_same_phase
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_learning.models.physics.specimens import grain_size_um
from grainkg_learning.store.fitted import FittedModel
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.specimens.texture import Texture


def calibrated_folder(folder: StudyFolder) -> Path | None:
    """Return the folder of the newest model in use that has calibrated strengths."""
    registry = ModelVersions.of(folder)
    return None if (version := registry.calibrated) is None else registry.versions[version]


def calibrated_model(folder: StudyFolder) -> FittedModel | None:
    """Load that model, and say that it is used."""
    if not (path := calibrated_folder(folder)):
        return None
    log.info("The strengths are those that model %d calibrated.", int(path.name))
    return FittedModel.load(path)


def calibrated_materials(
    model: FittedModel, specimens: Sequence[Microstructure | Texture], alloy: str
) -> dict[str, Material]:
    """Return the material of the phase that was calibrated, by the specimens' name for it, at their grain size."""
    if not (physics := model.physics) or not (found := model.card.calibration):
        raise GrainKGError("the model has no calibrated strengths. Train the model `physics`")
    known, number = physics.alloys.names, physics.alloys.number(alloy)
    if number < 0 and (alloy or len(known) > 1):
        log.warning("%s is none of %s, so it gets the strengths that those share.", alloy or "The alloy", listed(known))
    sizes = [grain_size_um(specimen) for specimen in specimens if isinstance(specimen, Microstructure)]
    sizes = sizes or [s.diameter_um for s in found.strengths if number < 0 or s.alloy == known[number]]
    material = physics.material(number, float(np.mean(sizes)))
    material = material.with_changes(
        name=known[number] if number >= 0 and known[number] else f"calibrated {material.name}"
    )
    main = model.card.domain.phases[physics.order[0]]
    phases = distinct_phases(specimen.phases for specimen in specimens)
    return {phase.name: material for phase in phases if is_same_phase(phase, main)}
