"""Text, tables and figures on a page. Streamlit reads most text as Markdown, so users' text goes through here."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import pandas as pd
import streamlit as st
from matplotlib.figure import Figure

from grainkg.model import Model
from grainkg_dashboard import held
from grainkg_dashboard.uploads import without_folders
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.writing import csv_bytes
from grainkg_kg.plotting.files import figure_bytes
from grainkg_kg.plotting.labels import column_format, labelled
from grainkg_kg.study.results import file_name

_DPI, _PIXELS_PER_INCH = 200, 135
# Messages are written for the command line.
_ON_A_PAGE = {
    "give --replace": "tick Replace",
    "Run `grainkg ingest`": "Press Redo on the Study page",
    "as `ingest --sheet FILE`": "as the sheet",
    "no --sheet gives": "nothing gives",
    "in a --sheet": "under Inputs",
    "--phase": "the phase",
    "--split": "the test-set column",
    "--group": "the grouping",
    " (--timeout)": "",
}
# Emoji codes, bare links and arrows are found after escapes are read. An invisible joiner breaks them up.
_LIVE = re.compile(r"[:@](?=\S)|www(?=\.)|[-<>~](?=[-=>])", re.IGNORECASE)


def inert(text: object) -> str:
    """Markdown that shows exactly this text."""
    parted = _LIVE.sub("\\g<0>\N{WORD JOINER}", " ".join(str(text).split()))
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", parted)


def message(text: object) -> str:
    words = without_folders(held.study(), str(text))
    for command, on_page in _ON_A_PAGE.items():
        words = words.replace(command, on_page)
    if re.match(r"(the|this|these|it|its|a|no|none|nothing|there|two|choose|you) ", words):
        words = words[0].upper() + words[1:]
    return inert(words.replace("`", "").rstrip(".") + ".")


@contextmanager
def mistakes() -> Iterator[None]:
    """Say what went wrong, and go on with the rest of the page."""
    try:
        yield
    except GrainKGError as error:
        for line in str(error).splitlines()[:10]:
            st.error(message(line))
    except OSError as error:
        st.error(message(f"{error.filename or 'A file'}: {error.strerror or error}"))


def doubts(model: Model) -> None:
    for doubt in model.card.get("doubts", []):
        st.warning(message(doubt))


def outside(reason: object) -> None:
    """Warn if a prediction has a reason to be out of range."""
    if isinstance(reason, str):
        st.warning(f"**Out of range: do not trust this prediction.** {message(reason)}")


def heading(title: str, purpose: str) -> None:
    st.title(title)
    st.caption(purpose)


def first(advice: str, page: str) -> NoReturn:
    """End a page that cannot be used until something is done on another."""
    st.info(advice)
    st.page_link(f"views/{page.lower()}.py", label=f"Go to {page}", icon=":material/arrow_forward:")
    st.stop()


def table(rows: pd.DataFrame, download: str | None = None, headings: bool = True) -> None:
    """`download` names the file. Without `headings`, columns keep their own names."""
    columns: dict[Any, Any] = {
        name: st.column_config.NumberColumn(label, format=column_format(own)) if own.dtype == float else label
        for name, own in rows.items()
        for label in [labelled(str(name)) if headings else str(name)]
    }
    st.dataframe(rows, hide_index=True, column_config=columns, placeholder="–")
    if download:
        save_table(rows, download)


def save_table(rows: pd.DataFrame, name: str) -> None:
    marked = rows.assign(simulated=True) if held.overview().simulated else rows
    save("CSV", lambda: csv_bytes(marked), f"{name}.csv", name)


def figure(key: tuple[Hashable, ...], make: Callable[[], Figure], name: str) -> None:
    """`key` names everything that the figure depends on."""

    def drawn() -> tuple[bytes, int]:
        return figure_bytes(own := make(), dpi=_DPI), round(own.get_figwidth() * _PIXELS_PER_INCH)

    with mistakes():
        png, width = held.small((name, *key), drawn)
        st.image(png, width=width, output_format="PNG", alt=name)
        save_figure(make, name)


def save_figure(make: Callable[[], Figure], name: str) -> None:
    with st.container(horizontal=True):
        save("PNG", lambda: figure_bytes(make(), "png"), f"{name}.png", name)
        save("PDF", lambda: figure_bytes(make(), "pdf"), f"{name}.pdf", name)


def save(label: str, content: Callable[[], bytes], file: str, key: str) -> None:
    """The content is made only when the button is pressed."""
    options: dict[str, Any] = {"on_click": "ignore", "type": "tertiary", "icon": ":material/download:"}
    st.download_button(label, content, file_name(file).replace(" ", "_"), key=f"save {key} {label}", **options)


@contextmanager
def tabs(*names: str, key: str) -> Iterator[str]:
    """Yields the name of the open tab, with that tab as the place to write. The others cost nothing."""
    made = dict(zip(names, st.tabs(names, key=key, on_change="rerun"), strict=True))
    with made[name := next((name for name, tab in made.items() if tab.open), names[0])]:
        yield name
