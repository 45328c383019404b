"""A figure that can draw Chinese, Japanese and Korean, which matplotlib's own font lacks."""

import unicodedata
from functools import cache

from matplotlib import font_manager
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text


class AnyScriptFigure(Figure):
    """A figure whose texts fall back on Noto Sans CJK. It changes none of matplotlib's global settings."""

    def draw(self, renderer: RendererBase) -> None:
        """Give each text that needs it the second font, and draw."""
        for text in east_asian_texts(self):
            if _cjk_family() not in (families := text.get_fontfamily()):
                text.set_fontfamily([*families, _cjk_family()])
        super().draw(renderer)


def east_asian_texts(figure: Figure) -> list[Text]:
    """Return those of a figure's texts that have East Asian letters."""
    texts = list(figure.texts)
    for axes in figure.axes:  # not `findobj`, which would make every tick
        legend = axes.get_legend()
        texts += [child for child in axes.get_children() if isinstance(child, Text)]
        texts += legend.get_texts() if legend else []
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            texts += [axis.label, *axis.get_majorticklabels()]
    return [text for text in texts if any(map(is_wide, text.get_text()))]


def is_wide(letter: str) -> bool:
    """Tell whether a letter is East Asian, and so about twice as wide as a Latin one."""
    return unicodedata.east_asian_width(letter) in "WF"


@cache
def _cjk_family() -> str:
    from noto_cjk_sans_otc import FONT_PATH

    font_manager.fontManager.addfont(str(FONT_PATH))
    names = [font.name for font in font_manager.fontManager.ttflist if font.fname == str(FONT_PATH)]
    return next((name for name in names if name.endswith("Sans CJK SC")), names[0])
