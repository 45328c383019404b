"""The material of each phase of a specimen, with a notice of whatever had to be assumed."""

import numpy as np

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.notices import notify
from grainkg_mechanics.materials.choosing import AnyMaterials, choose_materials, describe
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.materials.toml_files import LIBRARY, from_library
from grainkg_mechanics.specimens.texture import Texture

MOST_LEFT_OUT = 0.03

PhaseMaterials = dict[int, Material]  # by the phase's number. One that is absent is left out


def phase_materials(texture: Texture, given: AnyMaterials) -> PhaseMaterials:
    """Choose the materials. A little of the area may be of phases that have none, such as misindexed specks."""
    shares = texture.phase_shares
    present = [int(number) for number in np.argsort(-shares, kind="stable") if shares[number]]
    chosen = choose_materials([texture.phases[number] for number in present], given)
    materials = {number: material for number, material in zip(present, chosen, strict=True) if material}
    if lacking := [number for number in present if number not in materials]:
        names = listed(f"{describe(texture.phases[number])}, {shares[number]:.1%}" for number in lacking)
        if shares[lacking].sum() > MOST_LEFT_OUT:
            raise GrainKGError(
                f"no material is known for {names}. Give it one as '{texture.phases[lacking[0]].name}=FILE' in "
                "`material`. Only hcp, fcc and bcc phases can be simulated"
            )
        notify("", f"No material is known for {names}, which is taken as unindexed", "To include it, set `material`")
    if not any(material.families for material in materials.values()):
        raise GrainKGError("none of its materials has a slip or twin family, so nothing would yield")
    return materials


def basis_note(materials: dict[str, Material]) -> str | None:
    """Say which phases, or which of their families, have the library's values."""
    library, uncalibrated = [law for name in LIBRARY for law in from_library(name).families.values()], []
    for phase, material in materials.items():
        if material.basis == "library":
            uncalibrated.append(f"{material.name} for {phase}")
        elif kept := [name for name, law in material.families.items() if law in library]:
            uncalibrated.append(f"{listed(kept)} of {material.name}")
    if not uncalibrated:
        return None
    return (
        f"Not calibrated: these strengths are the library's, and know nothing of your alloy or grain size: "
        f"{'; '.join(uncalibrated)}. Trust comparisons between directions and textures more than the stresses."
    )
