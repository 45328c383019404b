"""Settling a map's frame, and checking it against the map's own twins.

A coherent twin boundary lies along the trace of its twin plane. The boundary is measured in the map's axes and the
plane in those of the Euler angles, so the two agree only in the right frame.
"""

from typing import Any, NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.ebsd.frame import AUTO, FileFrame, Frame, as_map_axes, as_specimen_axes, map_matrix, specimen_matrix
from grainkg_kg.notices import Notice

FEWEST_STEPS = 8  # a shorter boundary has no direction that can be trusted

# A trace has no head or tail, so each of these stands also for its half-turn about z.
_FRAMES_IN_USE = ("x y", "-x y", "-y -x", "y -x")
_FLATTEST = 0.25  # a plane that is tilted by under 15° from the section has no sharp trace
_TRACE_SIGMA_DEG = 12.0
_FEWEST_TRACES = 8
_LEAST_FIT = 0.35  # the mean closeness of true twins is over 0.5, and that of chance 0.17
_SIGNIFICANT_Z = 3.0  # standard errors


class FrameOrigin(NamedTuple):
    """How a microstructure's frame was settled.

    Attributes
    ----------
    asked
        The frame that the user asked for, in which either setting may be "auto".
    of_file
        The frame that the file states or that its format implies.
    source
        Where the `euler_axes` in use are from: "user", "file", "vendor" (the format's usual rule) or "twins".
    twins_favour
        The `euler_axes` that the twin boundaries clearly favour over the user's, file's or vendor's, or else None.
    """

    asked: Frame
    of_file: FileFrame
    source: str
    twins_favour: str | None = None

    def as_json(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return self._asdict() | {"asked": self.asked.model_dump(), "of_file": self.of_file._asdict()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "FrameOrigin":
        """Read what `as_json` returned."""
        return cls(Frame(**values["asked"]), FileFrame(**values["of_file"]), values["source"], values["twins_favour"])

    def notice(self, subject: str) -> Notice | None:
        """Return a notice about `subject` if the twins favour another frame than the one given, or else None."""
        if not self.twins_favour:
            return None
        evidence = f"its twin boundaries lie along their planes with euler_axes {self.twins_favour!r}"
        if self.source == "twins":
            return Notice(
                subject,
                f"{evidence}, so that is used in place of the {self.of_file.euler_axes!r} that its format implies",
                "If maps with few twins have the same origin, set these euler_axes for them too",
            )
        if self.source == "user":
            cause = f"{evidence}, not with the {self.asked.euler_axes!r} that is set and used"
            return Notice(subject, cause, "Correct euler_axes, or set it to 'auto'")
        cause = f"{evidence}, not with the {self.of_file.euler_axes!r} that the file states and that is used"
        return Notice(subject, cause, "If the twins are right, set euler_axes")


def settle_frame(asked: Frame, of_file: FileFrame, planes: Array, normals: Array) -> tuple[Frame, FrameOrigin]:
    """Choose the frame, given the normals of twin planes in the Euler axes and of their boundaries in the map's."""
    to_grid = rotations.to_matrix(rotations.from_axis_angle([0, 0, 1], -np.radians(of_file.grid_turn_deg)))
    if asked.euler_axes != AUTO:
        source, euler_to_file = "user", map_matrix(asked.euler_axes)
    else:
        source, euler_to_file = "file" if of_file.stated else "vendor", map_matrix(of_file.euler_axes)
    favoured = _frame_favoured_by_twins(euler_to_file, planes, normals @ to_grid)
    if favoured is not None and source == "vendor":
        source, euler_to_file = "twins", favoured

    if asked.map_axes == AUTO:
        file_to_specimen = specimen_matrix(of_file.specimen_axes) @ euler_to_file.T
    else:
        file_to_specimen = asked.map_to_specimen
    names = ("ED" if "ED" in asked.map_axes else "RD", "TD", "ND")
    frame = Frame(
        map_axes=as_specimen_axes(file_to_specimen @ to_grid.T, names), euler_axes=as_map_axes(to_grid @ euler_to_file)
    )
    return frame, FrameOrigin(asked, of_file, source, None if favoured is None else as_map_axes(favoured))


def trace_errors_deg(planes: Array, normals: Array) -> Array:
    """Return the angle between each boundary and the trace of its plane, both in the map's axes, or NaN."""
    plane_in_section, normal_in_section = np.hypot(*planes.T[:2]), np.hypot(*normals.T[:2])
    sharp = np.minimum(plane_in_section, normal_in_section) > _FLATTEST
    product = np.abs(np.sum(planes[:, :2] * normals[:, :2], axis=1))
    cosine = product / np.where(sharp, plane_in_section * normal_in_section, 1)
    return np.where(sharp, np.degrees(np.arccos(np.minimum(cosine, 1))), np.nan)


def _frame_favoured_by_twins(euler_to_map: Array, planes: Array, normals: Array) -> Array | None:
    """Return another frame if it fits the traces clearly better than this one does, and than chance would."""

    def closeness(frame: Array, shift: int = 0) -> Array:
        """Score each boundary from 1, along its trace, to 0. With a `shift`, it gets another boundary's plane."""
        errors = trace_errors_deg(np.roll(planes, shift, axis=0) @ frame.T, normals)
        return np.asarray(np.nan_to_num(np.exp(-0.5 * (errors / _TRACE_SIGMA_DEG) ** 2)))

    if len(planes) < _FEWEST_TRACES:
        return None
    candidates = [map_matrix(axes) for axes in _FRAMES_IN_USE]
    candidates += [
        candidate @ euler_to_map for candidate in candidates
    ]  # for a file whose angles are turned out of the section
    best = max(candidates, key=lambda candidate: round(closeness(candidate).sum(), 6))
    # Texture lines up the planes and grain shape the boundaries, so each must fit its own plane better than others'.
    by_chance = np.mean([closeness(best, len(planes) * eighths // 8) for eighths in range(1, 8)], axis=0)
    gains = (closeness(best) - closeness(euler_to_map), closeness(best) - by_chance)
    # Under chance a closeness has a deviation of 0.3, which a handful of like boundaries would understate.
    significant = all(gain.mean() > _SIGNIFICANT_Z * max(gain.std(), 0.3) / np.sqrt(len(gain)) for gain in gains)
    fits_well = closeness(best).mean() > max(_LEAST_FIT, 1.5 * closeness(euler_to_map).mean())
    return best if significant and fits_well else None
