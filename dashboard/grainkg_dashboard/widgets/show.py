"""Text, tables and figures on a page. Streamlit reads most text as Markdown, so users' text goes through here."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import pandas as pd
import streamlit as st
from matplotlib.figure import Figure

from grainkg.model import Model
from grainkg.report.blocks import split_code
from grainkg_dashboard import cache
from grainkg_dashboard.services.uploads import without_folders
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.writing import csv_bytes
from grainkg_kg.plotting.files import figure_bytes
from grainkg_kg.plotting.labels import column_format, column_heading
from grainkg_kg.results import safe_file_name

_DPI, _PIXELS_PER_INCH = 200, 135
# Emoji codes, bare links and arrows are found after escapes are read. An invisible joiner breaks them up.
_LIVE = re.compile(r"[:@](?=\S)|www(?=\.)|[-<>~](?=[-=>])", re.IGNORECASE)


def literal(text: object) -> str:
    """Return Markdown that shows exactly this text, on one line."""
    return _escape(" ".join(str(text).split()))


def message(text: object) -> str:
    """Return Markdown that shows an error or a notice as a sentence, with each `name` in backticks as code."""
    sentence = " ".join(without_folders(cache.study(), str(text)).split()).rstrip(".") + "."
    # Any other first word may be the name of a file or a column, whose case matters.
    if re.match(r"(the|this|these|it|its|a|no|none|nothing|there|two|choose|you) ", sentence):
        sentence = sentence[0].upper() + sentence[1:]
    return "".join(f"`{piece}`" if is_code else _escape(piece) for piece, is_code in split_code(sentence))


def _escape(text: str) -> str:
    broken_up = _LIVE.sub("\\g<0>\N{WORD JOINER}", text)
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", broken_up)


@contextmanager
def user_errors() -> Iterator[None]:
    """Show an error that the user can mend, and go on with the rest of the page."""
    try:
        yield
    except GrainKGError as error:
        for line in str(error).splitlines()[:10]:
            st.error(message(line))
    except OSError as error:
        st.error(message(f"{error.filename or 'A file'}: {error.strerror or error}"))


def doubts(model: Model) -> None:
    """Warn of each reason to distrust a model's scores."""
    for doubt in model.card.doubts:
        st.warning(message(doubt))


def out_of_range(reason: object) -> None:
    """Warn if a prediction has a reason to be out of range."""
    if isinstance(reason, str):
        st.warning(f"**Out of range: do not trust this prediction.** {message(reason)}")


def heading(title: str, purpose: str) -> None:
    """Show a page's title, and what it is for."""
    st.title(title)
    st.caption(purpose)


def stop_and_refer(advice: str, page: str) -> NoReturn:
    """End a page that cannot be used until something is done on another."""
    st.info(advice)
    st.page_link(f"views/{page.lower()}.py", label=f"Go to {page}", icon=":material/arrow_forward:")
    st.stop()


def table(rows: pd.DataFrame, download: str | None = None, headings: bool = True) -> None:
    """Show a table, with a button to save it if `download` names a file. `headings` rewords the columns' names."""
    columns: dict[Any, Any] = {}
    for name, values in rows.items():
        label = column_heading(str(name)) if headings else str(name)
        is_float = values.dtype == float
        columns[name] = st.column_config.NumberColumn(label, format=column_format(values)) if is_float else label
    st.dataframe(rows, hide_index=True, column_config=columns, placeholder="–")
    if download:
        save_table(rows, download)


def save_table(rows: pd.DataFrame, name: str) -> None:
    """Offer a table as a CSV file, marked if the study is simulated."""
    marked = rows.assign(simulated=True) if cache.state().simulated else rows
    _download_button("CSV", lambda: csv_bytes(marked), f"{name}.csv", name)


def figure(key: tuple[Hashable, ...], make: Callable[[], Figure], name: str) -> None:
    """Show a figure, with buttons to save it. `key` must name everything that it depends on."""

    def render() -> tuple[bytes, int]:
        drawing = make()
        return figure_bytes(drawing, dpi=_DPI), round(drawing.get_figwidth() * _PIXELS_PER_INCH)

    with user_errors():
        png, width = cache.small((name, *key), render)
        st.image(png, width=width, output_format="PNG", alt=name)
        save_figure(make, name)


def save_figure(make: Callable[[], Figure], name: str) -> None:
    """Offer a figure as a PNG and a PDF file."""
    with st.container(horizontal=True):
        _download_button("PNG", lambda: figure_bytes(make(), "png"), f"{name}.png", name)
        _download_button("PDF", lambda: figure_bytes(make(), "pdf"), f"{name}.pdf", name)


def _download_button(label: str, content: Callable[[], bytes], file: str, key: str) -> None:
    """Offer a file, whose content is made only when the button is pressed."""
    options: dict[str, Any] = {"on_click": "ignore", "type": "tertiary", "icon": ":material/download:"}
    st.download_button(label, content, safe_file_name(file).replace(" ", "_"), key=f"save {key} {label}", **options)


@contextmanager
def tabs(*names: str, key: str) -> Iterator[str]:
    """Yield the name of the open tab, with that tab as the place to write. The others cost nothing."""
    containers = dict(zip(names, st.tabs(names, key=key, on_change="rerun"), strict=True))
    open_name = next((name for name, tab in containers.items() if tab.open), names[0])
    with containers[open_name]:
        yield open_name
