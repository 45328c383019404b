"""The solver against measured metal, with the library's strengths and nothing fitted.

    python -m benchmarks.real_metal DATA [OVERLAY.png]

The AZ31B textures are from Tomé and Lebensohn's VPSC. The nickel superalloy's map and displacements are from DefDAP, by
Atkinson and others.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

import grainkg

# Four features as (column, row), on the grid of the displacements and on the map.
ON_DIC = np.array([(36, 72), (279, 27), (162, 174), (60, 157)])
ON_MAP = np.array([(68, 95), (308, 45), (191, 187), (89, 174)])
DIC_STEP_PIXELS, BLUR_UM = 12, 1.0


def textures(data: Path) -> None:
    for name, loads in {"rolled": ["RD", "45", "TD"], "extruded": ["ND"]}.items():  # the bar's axis is the file's third
        for load in loads:
            path = data / "measured" / f"az31b_{name}.tex"
            pulled, pushed = (grainkg.simulate(path, "AZ31", f"{load} {mode}").response for mode in ("", "compression"))
            print(
                f"AZ31B {name}, {load}: yield {pulled.yield_MPa:.0f} MPa, r {pulled.r_value or np.nan:.2f}; "
                f"in compression {pushed.yield_MPa:.0f} MPa, or {pushed.yield_MPa / pulled.yield_MPa:.2f} of that"
            )


def strain_map(data: Path, picture: str | None) -> None:
    table = np.loadtxt(data / "measured" / "ni_superalloy_dic.txt", skiprows=1)
    shape = len(np.unique(table[:, 1])), len(np.unique(table[:, 0]))
    measured = -np.gradient(table[:, 2].reshape(shape), DIC_STEP_PIXELS, axis=1)  # it was compressed along x

    microstructure = grainkg.reconstruct(grainkg.read_map(data / "ebsd" / "ni_superalloy.cpr"))
    grid = microstructure.grain_map.map.grid
    affine = np.linalg.lstsq(np.c_[ON_DIC, np.ones(4)], ON_MAP, rcond=None)[0]
    rows, columns = np.indices(shape)
    column, row = np.rint(np.stack([columns, rows, np.ones(shape)], -1) @ affine).astype(int).transpose(2, 0, 1)
    point = np.ravel_multi_index((row, column), grid.shape[1:], mode="clip")
    grain = microstructure.grain_map.grain[point]

    result = grainkg.simulate(microstructure, "Ni", "RD compression", strain=float(measured.mean()))
    simulated = np.nan_to_num(result.point_columns["strain"][point], nan=measured.mean())
    schmid = microstructure.grains.set_index("grain")["schmid_111_110"].reindex(grain.ravel()).to_numpy()
    blur = BLUR_UM / grid.step_um[0]
    points = pd.DataFrame({"measured": measured.ravel(), "simulated": simulated.ravel(), "schmid": schmid})
    blurred = points.fillna(points.mean()).apply(lambda v: gaussian_filter(v.to_numpy().reshape(shape), blur).ravel())
    by_grain = points[grain.ravel() > 0].groupby(grain.ravel()[grain.ravel() > 0])
    grains = by_grain.mean()[by_grain.size() >= 100]
    print(f"Nickel superalloy, compressed by {measured.mean():.1%}. Correlation with the measured strain:")
    for what, values in {
        "points": points,
        f"blurred over {BLUR_UM:g} µm": blurred,
        f"{len(grains)} grains": grains,
    }.items():
        r = values.corr()["measured"]
        print(f"  {what}: simulated {r['simulated']:.2f}, Schmid factor {r['schmid']:.2f}")
    print(f"  Grains' scatter: {grains['measured'].std():.2%}, simulated {grains['simulated'].std():.2%}")

    if picture:
        figure = Figure((12, 4.4), layout="constrained")
        for axes, (title, field) in zip(
            figure.subplots(1, 2), {"Measured": measured, "Simulated": simulated}.items(), strict=True
        ):
            axes.imshow(field, vmin=0, vmax=3 * measured.mean())
            axes.contour(
                (np.diff(grain, axis=0, append=0) != 0) | (np.diff(grain, append=0) != 0),
                [0.5],
                colors="w",
                linewidths=0.3,
            )
            axes.set_title(title)
        figure.savefig(picture)


if __name__ == "__main__":
    textures(Path(sys.argv[1]))
    strain_map(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
