"""Writing a figure to a file."""

import threading
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from kg.errors import GrainKGError, naming
from kg.files import replacing

# No dates, so that the same figure is the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_EDITABLE_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "grainkg", "pdf.fonttype": 42}
_saving = threading.Lock()


def save(figure: Figure, path: str | Path, dpi: int = 400) -> Path:
    """Write a PNG, SVG or PDF file, whole or not at all. In SVG and PDF the text can be edited."""
    path = Path(path)
    kind = path.suffix.lower().removeprefix(".")
    with naming(path):
        if kind not in _METADATA:
            raise GrainKGError("a figure's name must end in .png, .svg or .pdf")
        # matplotlib takes these only as global settings, so they are set for one save at a time and put back.
        with replacing(path) as scratch, _saving:
            before = {name: matplotlib.rcParams[name] for name in _EDITABLE_TEXT}
            matplotlib.rcParams.update(_EDITABLE_TEXT)
            try:
                figure.savefig(scratch, format=kind, dpi=dpi, metadata=_METADATA[kind])
            finally:
                matplotlib.rcParams.update(before)
    return path
