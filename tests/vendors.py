"""One simulated, twinned magnesium map, written in every format that is read."""

import struct

import h5py
import numpy as np
from scipy.spatial.transform import Rotation

from grainkg import Recipe, reconstruct
from grainkg.demo.writers import write_ang, write_ctf
from tests import made

STEP = 0.5
LATTICE = made.MG.lattice


def _twinned():
    grain, euler = made.voronoi(3, grains=7, side=14)
    grain = grain[:11]  # not square, so that swapped axes show
    parent = np.bincount(grain.ravel()).argmax()
    twin = Rotation.from_euler("ZXZ", euler[parent], degrees=True) * Rotation.from_euler("x", 86.3, degrees=True)
    middle = np.arange(len(grain))[:, None] == int(np.nonzero(grain == parent)[0].mean())
    return np.where(middle & (grain == parent), 7, grain), np.vstack([euler, twin.as_euler("ZXZ", degrees=True) % 360])


GRAIN, EULER_DEG = _twinned()
ROWS, COLUMNS = GRAIN.shape
Y, X = np.indices(GRAIN.shape).reshape(2, -1) * STEP
EDAX = np.radians(EULER_DEG)[GRAIN.ravel()]
OXFORD = (EDAX + np.radians([0, 0, 30])) % (2 * np.pi)
ONES = np.ones(GRAIN.size)


def truth():
    """Return the microstructure that every format must give."""
    return reconstruct(made.ebsd(GRAIN, EULER_DEG, STEP), Recipe.raw())


def cpr(path, fields=(3, 4, 5, 6, 7, 8, 10, 11, 12), laue="9", phase=ONES):
    cell = "".join(
        f"{key}={value}\n" for key, value in zip(("a", "b", "c", "alpha", "beta", "gamma"), LATTICE, strict=True)
    )
    path.write_text(
        f"[General]\nNotes=two\nlines\n[Job]\nGridDistX={STEP}\nGridDistY={STEP}\nxCells={COLUMNS}\nyCells={ROWS}\n"
        f"[Fields]\nCount={len(fields)}\n{''.join(f'Field{i}={code}' + chr(10) for i, code in enumerate(fields, 1))}"
        f"[Phases]\nCount=1\n[Phase1]\nStructureName=Magnesium\n{cell}LaueGroup={laue}\nSpaceGroup=194\n"
    )
    values = {1: X, 2: Y, 3: OXFORD[:, 0], 4: OXFORD[:, 1], 5: OXFORD[:, 2]}
    columns = [values.get(code, ONES).astype("u1" if 7 <= code <= 11 else "<f4") for code in fields]
    np.rec.fromarrays([phase.astype("u1"), *columns]).tofile(path.with_suffix(".crc"))


def osc(path, width=10, with_length=False, phases=(("Magnesium", 62, LATTICE),), phase=0 * ONES):
    mark = b"\xb9\x0b\xef\xff"
    records = [
        name.encode().ljust(256, b"\0") + struct.pack("<I6fI3i", code, *cell, 1, 1, 1, 1) for name, code, cell in phases
    ]
    rows = np.column_stack([EDAX, X, Y, 90 * ONES, 0.8 * ONES, phase, *[ONES] * (width - 8)]).astype("<f4")
    path.write_bytes(
        struct.pack("<7I", 0, 1, 0, 0, COLUMNS - 1, ROWS - 1, GRAIN.size)
        + mark + struct.pack("<IfI", 1, 1, len(phases)) + b"".join(records)
        + mark + struct.pack("<I", 2) + (struct.pack("<I", rows.nbytes + 8) if with_length else b"")
        + struct.pack("<2f", STEP, STEP) + rows.tobytes()
    )  # fmt: skip


def hdf5(path, group, datasets):
    """Add datasets to a file; None takes one away."""
    with h5py.File(path, "a") as file:
        for name, value in datasets.items():
            file.pop(f"{group}/{name}", None)
            if value is not None:
                file[f"{group}/{name}"] = value


def h5oina(path, scan="1"):
    phase = {"Phase Name": ["Magnesium"], "Laue Group": [9], "Lattice Dimensions": [LATTICE[:3]]}
    hdf5(path, f"{scan}/EBSD/Header/Phases/1", phase | {"Lattice Angles": np.radians([LATTICE[3:]])})
    hdf5(path, f"{scan}/EBSD/Header", {"X Cells": [COLUMNS], "Y Cells": [ROWS], "X Step": [STEP], "Y Step": [STEP]})
    hdf5(path, f"{scan}/EBSD/Data", {"Euler": OXFORD, "Phase": ONES.astype("u1"), "Mean Angular Deviation": ONES / 100})


def edax_h5(path, scan="Scan 1", step=1):
    keys = [f"Lattice Constant {key}" for key in ("a", "b", "c", "alpha", "beta", "gamma")]
    phase = {"MaterialName": np.array([b"Magnesium"]), "LGsymID": [62], **dict(zip(keys, LATTICE, strict=True))}
    hdf5(path, f"{scan}/EBSD/Header/Phase/1", phase)
    data = dict(zip(("Phi1", "Phi", "Phi2"), EDAX.T, strict=True)) | {"X Position": X * step, "Y Position": Y * step}
    hdf5(path, f"{scan}/EBSD/Data", data | {"CI": ONES, "IQ": ONES, "Phase": 0 * ONES})


def edaxh5(path, grid="SqrGrid", count=None):
    scan = "project/specimen/Area 1/OIM Map 1"
    keys = [f"Lattice Constant {key}" for key in ("A", "B", "C", "Alpha", "Beta", "Gamma")]
    phase = {"Material Name": [b"Magnesium"], "Symmetry": [62], **dict(zip(keys, LATTICE, strict=True))}
    hdf5(path, f"{scan}/EBSD/ANG/HEADER/Phase/1", phase)
    sizes = {"Number Of Columns": [COLUMNS], "Number Of Rows": [ROWS], "Step X": [STEP], "Step Y": [STEP]}
    hdf5(path, f"{scan}/Sample", sizes | {"Grid Type": grid})
    rows = np.zeros(GRAIN.size, [("Orientations", "f8", 9), ("IQ", "f4"), ("CI", "f4"), ("Phase", "i1")])
    rows["Orientations"] = Rotation.from_euler("ZXZ", EDAX).inv().as_matrix().reshape(-1, 9)
    rows["IQ"] = rows["CI"] = 1
    hdf5(path, f"{scan}/EBSD/ANG/DATA", {"DATA": rows[:count]})


def bruker(path):
    hdf5(path, "Scan 0/EBSD/Header/Phases/1", {"Name": "Magnesium", "IT": 194, "LatticeConstants": LATTICE})
    hdf5(path, "Scan 0/EBSD/Header", {"NCOLS": COLUMNS, "NROWS": ROWS, "XSTEP": STEP, "YSTEP": STEP})
    data = dict(zip(("phi1", "PHI", "phi2"), np.degrees(OXFORD).T, strict=True))
    hdf5(path, "Scan 0/EBSD/Data", data | {"Phase": ONES})


def cells(values, slices=1):
    return np.tile(np.reshape(values, (1, ROWS, COLUMNS, -1)), (slices, 1, 1, 1))


def dream3d(path, version=7, slices=1):
    container = "DataContainers/Mine" if version == 7 else "DataStructure/Mine"
    hdf5(path, f"{container}/Points", {"EulerAngles": cells(EDAX, slices), "Phases": cells(ONES, slices)})
    hdf5(path, f"{container}/Grains", {"EulerAngles": np.radians(EULER_DEG)})
    kinds = {
        "CrystalStructures": [[999], [0]],
        "LatticeConstants": [[0] * 6, LATTICE],
        "MaterialName": ["", "Magnesium"],
    }
    hdf5(path, f"{container}/Kinds", kinds)
    geometry = {"DIMENSIONS": [COLUMNS, ROWS, slices], "SPACING": [STEP, STEP, 2.0], "ORIGIN": [0.0, 0, 0]}
    if version == 7:
        hdf5(path, f"{container}/_SIMPL_GEOMETRY", geometry)
    else:
        with h5py.File(path, "a") as file:
            file[container].attrs.update({f"_{key}": value for key, value in geometry.items()} | {"Units": [10]})


def table(path, header="x,y,phi1,Phi,phi2", columns=None, separator=","):
    values = np.column_stack([X, Y, np.degrees(EDAX)] if columns is None else columns)
    rows = [separator.join(f"{value:.6g}" for value in row) for row in values]
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")


def _grains_and_pairs(microstructure):
    found = microstructure or truth()
    grains = found.grains[["grain", "phi1_deg", "Phi_deg", "phi2_deg", "area_um2", "x_um", "y_um"]]
    return list(grains.itertuples(index=False)), list(
        found.boundaries[["grain_a", "grain_b", "length_um"]].itertuples(index=False)
    )


def atex(path, microstructure=None):
    """Write the grain table at `path`, and the neighbours beside it."""
    grains, pairs = _grains_and_pairs(microstructure)
    pairs += [(b, a, length) for a, b, length in pairs]
    lines = ["#ID,Phase,Surface,Phi1,Phi,Phi2,Xg,Yg,GND12,NbNbg,...voisins..."]
    for n, phi1, tilt, phi2, area, x, y in grains:
        others = [str(b) for a, b, _ in pairs if a == n]
        lines.append(f"{n},1,{area},{phi1:.4f},{tilt:.4f},{phi2 + 30:.4f},{x:.2f},{y:.2f},?,{len(others)},")
        lines[-1] += "/".join(others[:1] + others)
    path.write_text("\n".join(lines) + "\n")
    rows = "".join(f"{a},{b},{length / STEP:g}\n" for a, b, length in pairs)
    partner = path.with_stem(f"{path.stem}_neighbors")
    partner.write_text(f'!!! put 0 in the box "Exclude", please\nIDgrain,IDneighbor,BoundLength\n{rows}')
    return partner


def oim(path, microstructure=None):
    """Write the grain file at `path`, and beside it each boundary as two segments, one from each side."""
    grains, pairs = _grains_and_pairs(microstructure)
    path.write_text(
        "# Header: Simulated\n# Column 1: Integer identifying grain\n"
        "# Column 2-4: Average orientation (phi1, PHI, phi2) in degrees\n# Column 5: Area of grain in square microns\n"
        "# Column 6-7: Average Position (x, y) in microns\n# Column 8: An integer identifying the phase\n"
        "#           0 -  Magnesium\n"
        + "".join(f"{row[0]:4} " + " ".join(f"{value:9.4f}" for value in row[1:]) + " 0\n" for row in grains)
    )
    angles = {row[0]: " ".join(f"{angle:.3f}" for angle in np.radians(row[1:4])) for row in grains}
    partner = path.with_stem(f"{path.stem}_boundaries")
    partner.write_text(
        "# Column 1-3: right hand average orientation (phi1, PHI, phi2 in radians)\n"
        "# Column 4: length (in microns)\n# Column 5-6: IDs of right hand and left hand grains\n"
        + "".join(f"{angles[a]} {size / 2} {a} {b}\n{angles[b]} {size / 2} {b} {a}\n" for a, b, size in pairs)
    )
    return partner


WRITERS = {
    "oxford.ctf": lambda path: write_ctf(path, GRAIN, EULER_DEG, STEP),
    "edax.ang": lambda path: write_ang(path, GRAIN, EULER_DEG, STEP),
    "channel.cpr": cpr,
    "binary.osc": osc,
    "aztec.h5oina": h5oina,
    "oim.oh5": edax_h5,
    "apex.edaxh5": edaxh5,
    "bruker.h5": bruker,
    "seven.dream3d": dream3d,
    "eight.dream3d": lambda path: dream3d(path, 8),
    "plain.csv": table,
    "spaced.txt": lambda path: table(path, "phi1 Phi phi2 x y", [EDAX, X, Y], "  "),
    "atex.csv": atex,
    "type2.txt": oim,
}


def write_as(folder, name):
    """Write the map in the format that `WRITERS` has under this name, and return its path."""
    folder.mkdir(parents=True, exist_ok=True)
    WRITERS[name](folder / name)
    return folder / name


def assert_true(measured):
    """Check that the grains, orientations, boundaries and twins are those of the simulation."""
    found, expected = reconstruct(measured, Recipe.raw()), truth()
    np.testing.assert_allclose(found.grains["area_um2"], expected.grains["area_um2"], rtol=1e-5)
    np.testing.assert_allclose(found.grains["x_um"], expected.grains["x_um"], atol=0.01)
    np.testing.assert_allclose(np.abs(np.sum(found.orientations * expected.orientations, 1)), 1, atol=1e-7)
    np.testing.assert_allclose(found.boundaries["length_um"], expected.boundaries["length_um"], rtol=1e-5)
    assert found.boundaries["twin"].equals(expected.boundaries["twin"])
    assert "extension" in set(found.boundaries["twin"])
