"""Writing a figure to a file."""

import base64
import io
import threading
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from grainkg_kg._runtime.files import write_bytes
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.plotting.fonts import east_asian_texts

# No dates, so that the same figure is the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_EDITABLE_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "grainkg", "pdf.fonttype": 42}
_LARGEST_PNG = 600_000
_saving = threading.Lock()


def save(figure: Figure, path: str | Path, dpi: int = 400) -> Path:
    """Write a figure to a file, whole or not at all.

    Parameters
    ----------
    figure
        Any matplotlib figure.
    path
        A name that ends in .png, .svg or .pdf. Missing folders are made. In SVG and PDF the text can be edited.
    dpi
        Dots per inch of a PNG, and of the parts of an SVG or PDF that are pictures.

    Returns
    -------
    path
        The file that was written.
    """
    path = Path(path)
    kind = path.suffix.lower().removeprefix(".")
    with errors_about(path):
        if kind not in _METADATA:
            raise GrainKGError("a figure's name must end in .png, .svg or .pdf")
        write_bytes(path, figure_bytes(figure, kind, dpi))
    return path


def figure_bytes(figure: Figure, kind: str = "png", dpi: int = 400, compress: bool = True) -> bytes:
    """Return the content of a "png", "svg" or "pdf" file of the figure. Only a PNG can do without `compress`."""
    content = io.BytesIO()
    options: dict[str, Any] = {} if compress else {"pil_kwargs": {"compress_level": 0}}
    # matplotlib takes these only as global settings, so they are set for one save at a time and put back.
    with _saving:
        before = {name: matplotlib.rcParams[name] for name in _EDITABLE_TEXT}
        matplotlib.rcParams.update(_EDITABLE_TEXT)
        if kind == "pdf" and east_asian_texts(figure):  # their font is not TrueType, so it cannot be embedded as that
            matplotlib.rcParams["pdf.fonttype"] = 3
        try:
            figure.savefig(content, format=kind, dpi=dpi, metadata=_METADATA[kind], **options)
        finally:
            matplotlib.rcParams.update(before)
    return content.getvalue()


def data_url(png: bytes) -> str:
    """Return a PNG as a data URL for a web page. A large one becomes a JPEG, which is several times smaller."""
    content, kind = png, "png"
    if len(png) > _LARGEST_PNG:
        Image.open(io.BytesIO(png)).convert("RGB").save(smaller := io.BytesIO(), "jpeg", quality=88)
        content, kind = smaller.getvalue(), "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
