"""The sheet on which every figure is drawn, with its title and the caption that states the frame.

Lengths are in inches, from the top left of the content. Type has the size at which it is printed.
"""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.text import Text

from grainkg_kg.ebsd.frame import Frame, as_specimen_axes, split_axes
from grainkg_kg.ebsd.steps import describe_step
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting.fonts import AnyScriptFigure, is_wide

COLUMN_WIDTH, FULL_WIDTH = 3.3, 6.8  # with their margins, a journal's column of 90 mm and its page of 179 mm
TYPE_PT, SMALL_PT = 8.0, 7.0
LINE = 0.135

_MARGIN, _TITLE_PT, _CAPTION_PT = 0.12, 10.0, 6.0


class Page:
    """A figure with room for content of `size`, a title above it, and the notes as a caption below it."""

    def __init__(
        self,
        microstructure: Microstructure | None,
        size: tuple[float, float],
        notes: Sequence[str],
        title: str | None,
        simulated: bool,
    ) -> None:
        width, height = size
        heading = wrap_text(title or "", width - 0.9 if simulated else width, _TITLE_PT)
        caption = _caption(microstructure, notes, width)
        above = 0.18 * max(len(heading), 1) + 0.06 if heading or simulated else 0.0
        self._top = _MARGIN + above
        self._size = (width + 2 * _MARGIN, self._top + height + 0.1 + 0.105 * len(caption) + _MARGIN)
        self.figure = AnyScriptFigure(figsize=self._size, dpi=150, facecolor="white")
        self.figure.set_layout_engine("none")
        FigureCanvasAgg(self.figure)
        if heading:
            self.text(0, -above, "\n".join(heading), size=_TITLE_PT, va="top")
        if simulated:
            self.text(width, -above, "SIMULATED", ha="right", va="top", color="#b2182b", weight="bold")
        self.text(0, height + 0.1, "\n".join(caption), size=_CAPTION_PT, va="top", color="0.3", linespacing=1.25)

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        """Add axes with their top left corner at this place."""
        axes = self.figure.add_axes((*self._place(x, y + height), width / self._size[0], height / self._size[1]))
        axes.tick_params(labelsize=SMALL_PT, length=2.5, width=0.6, pad=2)
        axes.spines[:].set_linewidth(0.6)
        return axes

    def canvas(self, x: float, y: float, width: float, height: float) -> Axes:
        """Add invisible axes whose unit is the inch, with y downwards."""
        axes = self.axes(x, y, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        return axes

    def text(self, x: float, y: float, text: str, **style: Any) -> Text:
        """Add text at this place."""
        return self.figure.text(*self._place(x, y), text, **text_style(**style))

    def colour_bar(
        self, colours: ScalarMappable, box: tuple[float, float, float, float], label: str, **options: Any
    ) -> Colorbar:
        """Add a colour bar along the longer side of a `box` of x, y, width and height."""
        orientation = "horizontal" if box[2] > box[3] else "vertical"
        bar = self.figure.colorbar(colours, self.axes(*box), orientation=orientation, **options)
        bar.set_label("\n".join(wrap_text(label, max(box[2:]) + 0.3, TYPE_PT)), **text_style())
        bar.ax.spines["outline"].set_linewidth(0.6)
        return bar

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return (_MARGIN + x) / self._size[0], 1 - (self._top + y) / self._size[1]


def text_style(**style: Any) -> dict[str, Any]:
    """Return the style of all text, in which a name with a dollar sign is not taken for a formula."""
    return {"size": TYPE_PT, "parse_math": False, "usetex": False, **style}


def wrap_text(text: str, width: float, size_pt: float, max_lines: int | None = None) -> list[str]:
    """Wrap text into lines of about this width. Control characters, which would spoil an SVG, become spaces."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    letters = int(width * len(text) / (text_width(text, size_pt) or 1))
    text = re.sub(r" (?=\(\S{1,4}\))", "\N{NO-BREAK SPACE}", text)  # a unit stays with its quantity
    lines = textwrap.wrap(text, max(letters, 4), max_lines=max_lines, placeholder="…")
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines]


def text_width(text: str, size_pt: float) -> float:
    """Estimate the width of a line of text."""
    broad = sum(letter.isupper() or letter.isdigit() or letter in "mw_" for letter in text)
    return (0.53 * len(text) + 0.25 * broad + 0.5 * sum(map(is_wide, text))) * size_pt / 72


def shorten_text(text: str, width: float) -> str:
    """Return the text cut to one line of this width, with an ellipsis if it is too long."""
    return " ".join(wrap_text(text, width, TYPE_PT, max_lines=1))


def axis_names(frame: Frame) -> tuple[str, str, str]:
    """Return the names of the specimen's x, y and z axes."""
    return "ED" if "ED" in frame.map_axes else "RD", "TD", "ND"


def miller_formula(indices: Sequence[int]) -> str:
    """Return Miller indices as a formula with bars over the negative ones. A font's bar turns a 1 into a T."""
    texts = [rf"\overline{{{-index}}}" if index < 0 else str(index) for index in indices]
    return "$" + (r"\ " if max(map(abs, indices)) > 9 else "").join(texts) + "$"


def _caption(microstructure: Microstructure | None, notes: Sequence[str], width: float) -> list[str]:
    if microstructure is None:
        return wrap_text(" ".join(notes), width, _CAPTION_PT)
    frame, threshold_deg = microstructure.frame, microstructure.recipe.threshold_deg
    grains = f"Grain threshold {threshold_deg:g}°." if microstructure.scan else "Threshold unknown (grain table)."
    if microstructure.steps:
        grains += f" The map was {'; '.join(map(describe_step, microstructure.steps))}."
    if which := microstructure.scan.get("subset"):
        grains += f" Only the subset “{which}”."
    right, down = split_axes(frame.map_axes)
    euler = split_axes(as_specimen_axes(frame.euler_to_specimen, axis_names(frame)))
    axes = f"Euler axes: x ∥ {euler[0]}, y ∥ {euler[1]}. Map axes: {right} right, {down} down.".replace("-", "−")
    return [*wrap_text(" ".join([*notes, grains]), width, _CAPTION_PT), *wrap_text(axes, width, _CAPTION_PT)]
