"""The line by which a map that grainkg wrote says where the specimen's axes lie, since the formats cannot."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.frame import FileFrame, Frame, as_specimen_axes, map_matrix
from grainkg_kg.ebsd.map import ABSENT, Map
from grainkg_kg.notices import notify

CLEANED = "_cleaned"  # ends the name of an exported map
MASKED_ERROR, MASKED_CONFIDENCE = 5, -2  # Oxford's code for a point that was not analysed, and our own in an .ang

_NOTE = re.compile(r"grainkg map_axes: (.+)")


def frame_note(frame: Frame) -> str:
    """Return the text that `written_frame` reads."""
    return f"grainkg map_axes: {frame.map_axes}"


def written_frame(lines: Iterable[str], usual: FileFrame) -> FileFrame | None:
    """Return the frame of a file that has such a line. Its angles are in the axes that are `usual` for its format."""
    for match in filter(None, map(_NOTE.search, lines)):
        to_specimen = Frame(map_axes=match[1]).map_to_specimen @ map_matrix(usual.euler_axes)
        return FileFrame(usual.euler_axes, as_specimen_axes(to_specimen), stated=True)
    return None


def as_written(ebsd: Map, masked: Array) -> Map:
    """Give a map that grainkg wrote its masked points back, and say what else reading it again does not restore."""
    notify("", "it is a map that grainkg cleaned, so the points that were filled now count as measured")
    return replace(ebsd, phase=np.where(masked & (ebsd.phase < 0), np.int8(ABSENT), ebsd.phase))
