"""A short list of descriptors, fixed in advance, of which a study of few conditions may use one."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.features.texture import texture_features
from grainkg_mechanics.materials.choosing import usual_material
from grainkg_mechanics.results.response import run_test
from grainkg_mechanics.specimens.aggregates import aggregate
from grainkg_mechanics.specimens.loads import parse_loading
from grainkg_mechanics.specimens.texture import Texture

# Each has long been used to explain formability or strength.
DESCRIPTORS = {
    "basal_tilt_deg": "the mean tilt of the basal poles from ND",
    "log_texture_intensity": "the logarithm of the texture's intensity",
    "inverse_root_diameter": "d^-1/2",
    "easiest_schmid_factor": "the mean Schmid factor of the easiest slip",
    "simulated_width_share": "the simulated r / (1 + r), averaged over the sheet's plane",
    "simulated_biaxial_ratio": "the simulated biaxial yield over the uniaxial",
}
_SIDE = 8


def of_grains(loaded: Loaded) -> dict[str, Array]:
    """Return the descriptors that are means over the grains, for each grain. One that does not apply is zero."""
    features, microstructure = texture_features(loaded), loaded.microstructure
    c_along_nd = (loaded.specimen_to_load.T @ loaded.crystal_to_load)[:, 2, 2]
    hexagonal = np.array([phase.laue == "6/mmm" for phase in microstructure.phases])[microstructure.phase_numbers]
    schmid = [values for name, values in features.items() if name.startswith("phase0_schmid_")]
    return {
        "basal_tilt_deg": hexagonal * np.degrees(np.arccos(np.minimum(np.abs(c_along_nd), 1))),
        "inverse_root_diameter": features["inverse_root_diameter"],
        "easiest_schmid_factor": schmid[0] if schmid else np.zeros(len(hexagonal)),
    }


def of_texture(texture: Texture, intensity: float) -> dict[str, float]:
    """Return those that only a whole texture has. They are simulated with the library's strengths, and use no test."""
    found = {
        "log_texture_intensity": float(np.log(intensity)),
        "simulated_width_share": 0.0,
        "simulated_biaxial_ratio": 0.0,
    }
    main = int(texture.phase_shares.argmax())
    if material := usual_material(texture.phases[main]):
        cells = aggregate(texture, [main], _SIDE)
        *pulled, stretched = (
            run_test(cells, {main: material}, parse_loading(load))[0] for load in (0, 45, 90, "biaxial")
        )
        weights = [0.25, 0.5, 0.25]
        found["simulated_width_share"] = float(np.dot(weights, [test.width_share or 0 for test in pulled]))
        uniaxial = np.dot(weights, [test.yield_MPa or np.nan for test in pulled])
        found["simulated_biaxial_ratio"] = float(np.nan_to_num((stretched.yield_MPa or np.nan) / uniaxial))
    return found
