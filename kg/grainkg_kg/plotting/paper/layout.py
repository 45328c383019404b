"""What the figures of conditions share: the page, its grid of panels, and each condition's colour and marker."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from string import ascii_lowercase
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from grainkg_kg.plotting.page import (
    COLUMN_WIDTH,
    FULL_WIDTH,
    LINE,
    SMALL_PT,
    TYPE_PT,
    Page,
    text_style,
    text_width,
    wrap_text,
)
from grainkg_kg.plotting.plots import PALETTE

Style = dict[str, Any]  # keywords of a matplotlib line

MARKERS = "osD^v<>ph"

_DASHES = ("-", "--", ":", "-.")
_LEFT, _RIGHT, _BELOW, _SAMPLE = 0.5, 0.08, 0.42, 0.34


class Panels(NamedTuple):
    """A page and its axes, by the title of each."""

    page: Page
    axes: dict[str, Axes]


def condition_styles(alloy_of: Mapping[str, str | None]) -> dict[str, Style]:
    """Give each alloy a colour and each of its conditions a dash and a marker or, failing that, each one a colour."""
    counts = Counter(alloy_of.values())
    by_alloy = 1 < len(counts) <= len(PALETTE) and max(counts.values()) <= len(_DASHES)
    styles, seen = {}, Counter[str | None]()
    for number, (name, alloy) in enumerate(alloy_of.items()):
        colour, dash = (list(counts).index(alloy), seen[alloy]) if by_alloy else divmod(number, len(PALETTE))[::-1]
        styles[name] = {"color": PALETTE[colour], "linestyle": _DASHES[dash % len(_DASHES)]}
        seen[alloy] += 1
    return styles


def marker_styles(names: Sequence[str]) -> dict[str, Style]:
    """Give each name a colour and a marker, so that they can be told apart in grey too."""
    kinds = zip(names, cycle(PALETTE), cycle(MARKERS))
    return {name: {"color": colour, "marker": marker, "ms": 3.5, "linestyle": "none"} for name, colour, marker in kinds}


def panels(
    titles: Sequence[str],
    labels: tuple[str, str],
    key: Mapping[str, Style],
    simulated: bool,
    notes: Sequence[str] = (),
    aspect: float = 0.72,
) -> Panels:
    """Make a page with a panel for each title, and a key under them. One panel is a column wide, and more are two."""
    across = 1 if len(titles) == 1 else 2 if len(titles) in (2, 4) else 3
    page_width = COLUMN_WIDTH if across == 1 else FULL_WIDTH
    pitch = page_width / across
    width = pitch - _LEFT - _RIGHT
    headings = panel_headings(titles, pitch - 0.15)
    x_label, y_label = wrap_text(labels[0], width + 0.3, TYPE_PT), wrap_text(labels[1], width * aspect + 0.4, TYPE_PT)
    above = LINE * max(map(len, headings)) + 0.07
    row = above + width * aspect + _BELOW + LINE * (len(x_label) - 1)
    height = row * math.ceil(len(titles) / across)
    page = Page(None, (page_width, height + key_height(key, page_width)), notes, None, simulated)
    axes, inset = {}, 0.12 * (len(y_label) - 1)
    for number, (title, heading) in enumerate(zip(titles, headings, strict=True)):
        x, y = number % across * pitch, number // across * row
        page.text(x + 0.1, y, "\n".join(heading), va="top")
        axes[title] = page.axes(x + _LEFT + inset, y + above, width - inset, width * aspect)
        axes[title].set_xlabel("\n".join(x_label), labelpad=2, **text_style())
        axes[title].set_ylabel("\n".join(y_label), labelpad=2, **text_style())
        axes[title].spines[["top", "right"]].set_visible(False)
    draw_key(page, key, height, page_width)
    return Panels(page, axes)


def panel_headings(titles: Sequence[str], width: float) -> list[list[str]]:
    """Return the lines of each title, whole, after a letter if there are several."""
    letters = [f"({letter}) " for letter in ascii_lowercase] if 1 < len(titles) <= 26 else [""] * len(titles)
    return [wrap_text(letter + title, width, TYPE_PT) for letter, title in zip(letters, titles, strict=False)]


def key_height(key: Mapping[str, Style], width: float) -> float:
    """Return the height that `draw_key` needs."""
    _, rows, row_height = _key_grid(key, width)
    return rows * row_height + 0.04 if key else 0.0


def draw_key(page: Page, key: Mapping[str, Style], top: float, width: float) -> None:
    """Draw a sample of each line or marker beside its whole name, in as many columns as fit."""
    if not key:
        return
    pitch, rows, row_height = _key_grid(key, width)
    canvas, left = page.canvas(0, top, width, key_height(key, width)), (width - pitch * math.ceil(len(key) / rows)) / 2
    for number, (name, style) in enumerate(key.items()):
        x, y = left + number // rows * pitch, 0.04 + (number % rows + 0.5) * row_height
        canvas.plot([x + 0.02, x + 0.15, x + 0.28], [y] * 3, **{"linewidth": 1.1, "markevery": [1], **style})
        lines = wrap_text(name, pitch - _SAMPLE, SMALL_PT)
        canvas.text(x + _SAMPLE, y, "\n".join(lines), **text_style(size=SMALL_PT, va="center"))


def _key_grid(key: Mapping[str, Style], width: float) -> tuple[float, int, float]:
    pitch = min(max((text_width(name, SMALL_PT) for name in key), default=0) + _SAMPLE + 0.15, width)
    lines = max((len(wrap_text(name, pitch - _SAMPLE, SMALL_PT)) for name in key), default=1)
    return pitch, max(math.ceil(len(key) / int(width / pitch)), 1), 0.02 + 0.12 * lines
