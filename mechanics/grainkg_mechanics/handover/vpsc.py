"""VPSC's texture files: three lines of text, the convention and the count, and then three angles and a weight."""

import re
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.files import write_text
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.errors import GrainKGError, counted, errors_about
from grainkg_kg.formats.tables.cells import read_text
from grainkg_kg.notices import notify
from grainkg_mechanics.specimens.texture import Texture

_COUNT_LINE = re.compile(r"^[ \t\"]*([BKR])[ \t,;\"]+(\d{1,9})(?![\d.]).*$", re.I | re.M)
_HEAD_BYTES = 4096


def is_texture_file(path: Path) -> bool:
    """Tell whether a file ends in .tex, or has VPSC's line of convention and count among its first."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"").decode("latin-1")
    lines = [line for line in head.splitlines() if line.strip(" \t,;")][:6]
    return path.suffix.lower() == ".tex" or bool(_COUNT_LINE.search("\n".join(lines)))


def read_texture(path: str | Path, phase: str | Phase, axes: str | None = None) -> Texture:
    """Read a texture in VPSC's form, in Bunge's, Kocks's or Roe's angles.

    Parameters
    ----------
    path
        The file. If it has a texture for each of several strains, the last is read.
    phase
        The metal, such as "Mg", since the file names none. Its crystal frame is x ∥ a, or write "Mg:a*".
    axes
        Where the file's axes 1 and 2 point in the specimen. By default that is "RD TD". A bar along 3 is "TD ND".
    """
    crystal = parse_phase(phase) if isinstance(phase, str) else phase
    with errors_about(path):
        text = read_text(Path(path)).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        if not (heads := list(_COUNT_LINE.finditer(text))):
            raise GrainKGError("it has no line such as 'B 500', with the convention of its angles and their number")
        if len(heads) > 1:
            notify(path, f"it has {len(heads)} textures, and the last was read")
        first_line = text.count("\n", 0, heads[-1].end()) + 1
        rows = _rows(text[heads[-1].end() :].split("\n"), first_line)
        if len(rows) != int(heads[-1][2]) or not len(rows):
            raise GrainKGError(f"it states {counted(int(heads[-1][2]), 'orientation')}, and has {len(rows):,}")
        if (rows[:, 3] < 0).any() or not rows[:, 3].any():
            raise GrainKGError("its weights must not be negative, or all zero")
        if len(rows) > 3 and (np.diff(rows[:, 0]) == 1).all() and rows[0, 0] in (0, 1):
            raise GrainKGError("its first column counts the rows. Each row must start with the three angles")
        if len(rows) > 3 and 0 < np.abs(rows[:, :3]).max() <= 2 * np.pi + 0.01:
            raise GrainKGError("all its angles are under 2π, so they look like radians. They must be in degrees")
    if axes is None:
        notify(path, "its axes 1, 2 and 3 are taken as RD, TD and ND", "For a bar along 3, set `map_axes` to 'TD ND'")
    first, tilt, last, weights = rows.T
    convention = heads[-1][1].upper()
    if convention != "B":
        first, last = first + 90, last - 90 if convention == "R" else 90 - last
    euler = np.radians(np.column_stack([first, tilt, last]))
    orientations = rotations.from_euler(crystal.from_oxford_frame(euler) if crystal.given_x == "a*" else euler)
    orientations = rotations.multiply(
        rotations.from_matrix(Frame(map_axes=axes or "RD TD").map_to_specimen), orientations
    )
    return Texture(orientations, weights / weights.sum(), (crystal,), np.zeros(len(rows), int))


def _rows(lines: list[str], first_line: int) -> np.ndarray:
    """Return the first four numbers of each line that is not blank. VPSC's own output has more."""
    rows = []
    for number, line in enumerate(lines, first_line):
        if not (line := line.replace('"', "").strip(" \t,;")):
            continue
        # Commas are decimal marks where something else parts the numbers.
        cells = re.split(r"\s*;\s*|\s+", line)
        decimal_commas = len(cells) >= 4 and not any(cell.endswith(",") for cell in cells)
        cells = [cell.replace(",", ".") for cell in cells] if decimal_commas else re.split(r"\s*,\s*", line)
        try:
            values = [float(cell.lower().replace("d", "e")) for cell in cells[:4]]
        except ValueError:
            values = []
        if len(values) < 4 or not all(abs(value) < 1e12 for value in values):
            raise GrainKGError(f"line {number} is not three angles and a weight: {line[:60]!r}")
        rows.append(values)
    return np.array(rows).reshape(-1, 4)


def plain_name(name: str) -> str:
    """Return a name that Fortran programs can take, with _ for all but ASCII letters and digits."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100] or "unnamed"


def write_textures(folder: Path, name: str, texture: Texture) -> list[Path]:
    """Write NAME.tex or, as VPSC wants for several phases, NAME_PHASE.tex for each. Return the files."""
    written, shares = [], texture.phase_shares
    for number in np.flatnonzero(shares):
        phase, rows = texture.phases[number], texture.phase_numbers == number
        angles = np.degrees(rotations.to_euler(texture.orientations[rows]))
        table = np.column_stack([angles, texture.weights[rows] / shares[number]])
        title = " ".join(f"Texture of {name}: {phase.name}, with {shares[number]:.4f} of the volume".split())
        lines = [title, "Axes 1, 2, 3 are RD, TD, ND", "The crystal's x is along a", f"B {len(table)}"]
        lines += [f"{first:10.3f}{tilt:10.3f}{last:10.3f}{weight:16.7E}" for first, tilt, last, weight in table]
        stem = name if np.count_nonzero(shares) == 1 else f"{name}_{number + 1}_{phase.name}"
        written.append(folder / f"{plain_name(stem)}.tex")
        write_text(written[-1], "\n".join(lines) + "\n")
    return written
