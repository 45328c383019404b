"""The numbers that describe the texture of one phase."""

import numpy as np

from grainkg_kg.crystal import symmetry
from grainkg_kg.texture.poles import Texture, usual_planes
from grainkg_kg.texture.uniform import random_max_mrd_10deg

_UNIAXIAL = (*symmetry.HEXAGONAL_AXES, "4/m", "4/mmm")


def texture_descriptors(texture: Texture) -> dict[str, float | str | None]:
    """Return descriptors whose names give their definition and unit. One that does not apply is None."""
    sharp, smooth = (texture.density(usual_planes(texture.phase)[0], half_width) for half_width in (5, 10))
    # Without its sign, so that the two halves of a split texture add up where they would cancel.
    c_axis = np.minimum(np.abs(texture.matrices[:, :, 2]), 1)
    tilt_towards, kearns = np.degrees(texture.weights @ np.arcsin(c_axis)), texture.weights @ c_axis**2
    basal = {
        "basal_tilt_mean_deg": 90 - tilt_towards[2],
        "basal_tilt_mean_rd_deg": tilt_towards[0],
        "basal_tilt_mean_td_deg": tilt_towards[1],
        "basal_tilt_peak_deg": np.degrees(np.arccos(min(smooth.peak[2], 1))),
        "kearns_rd": kearns[0],
        "kearns_td": kearns[1],
        "kearns_nd": kearns[2],
    }
    return {
        "texture_phase": texture.phase.name,
        "texture_pole": smooth.pole,
        "texture_grains": smooth.grains,
        "texture_effective_grains": texture.effective_grains,
        "texture_max_mrd_5deg": sharp.max_mrd,
        "texture_max_mrd_10deg": smooth.max_mrd,
        "texture_random_max_mrd_10deg": random_max_mrd_10deg(texture.phase, texture.weights),
        **{name: float(value) if texture.phase.laue in _UNIAXIAL else None for name, value in basal.items()},
    }
