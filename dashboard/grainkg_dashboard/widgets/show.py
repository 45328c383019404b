"""Text, tables and figures on a page. Streamlit reads most text as Markdown, so users' text goes through here."""

import io
import re
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import pandas as pd
import streamlit as st
from matplotlib.figure import Figure
from PIL import Image

from grainkg.model import Model
from grainkg.report.blocks import split_code
from grainkg_dashboard import cache
from grainkg_dashboard.services import listening
from grainkg_dashboard.services.uploads import without_folders
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.writing import csv_bytes
from grainkg_kg.plotting.files import figure_bytes
from grainkg_kg.plotting.labels import column_format, column_heading, format_number
from grainkg_kg.results import safe_file_name

_DPI, _PIXELS_PER_INCH = 200, 135
_MOST_INLINE, _MOST_ROWS = 4, 18
# Emoji codes, bare links and arrows are found after escapes are read. An invisible joiner breaks them up.
_LIVE = re.compile(r"[:@](?=\S)|www(?=\.)|[-<>~](?=[-=>])", re.IGNORECASE)


def literal(text: object) -> str:
    """Return Markdown that shows exactly this text, on one line."""
    return _escape(" ".join(str(text).split()))


def message(text: object) -> str:
    """Return Markdown that shows an error or a notice as a sentence, with each `name` in backticks as code."""
    sentence = " ".join(without_folders(cache.study_path(), str(text)).split()).rstrip(".") + "."
    # Any other first word may be the name of a file or a column, whose case matters.
    if re.match(r"(the|this|these|it|its|a|no|none|nothing|there|two|choose|you|another) ", sentence):
        sentence = sentence[0].upper() + sentence[1:]
    return "".join(f"`{piece}`" if is_code else _escape(piece) for piece, is_code in split_code(sentence))


def _escape(text: str) -> str:
    broken_up = _LIVE.sub("\\g<0>\N{WORD JOINER}", text)
    return re.sub(r"[!-$&'*+\-./:-@\[-`{-~]", r"\\\g<0>", broken_up)


@contextmanager
def user_errors() -> Iterator[None]:
    """Show an error that the user can mend, and go on with the rest of the page."""
    try:
        yield
    except GrainKGError as error:
        for line in str(error).splitlines():
            st.error(message(line))
    except OSError as error:
        st.error(message(f"{error.filename or 'A file'}: {error.strerror or error}"))


@contextmanager
def warnings_on_top() -> Iterator[None]:
    """Show at the top of the page every warning that is logged meanwhile, and that nothing else listens for."""
    top, page_thread, waiting = st.container(), threading.current_thread(), list[str]()

    def hear(text: str | None = None) -> None:
        waiting.extend(filter(None, [text]))
        while waiting and threading.current_thread() is page_thread:  # no other may write to the page
            top.warning(message(waiting.pop(0)))

    with listening.listen(hear):
        yield
    hear()


@contextmanager
def working(what: str) -> Iterator[None]:
    """Show the progress of work that is done while the page waits. Any click ends it at its next step."""
    place, page_thread = st.empty(), threading.current_thread()
    with place.container(horizontal=True, vertical_alignment="center"):
        bar = st.progress(0.0, what)
        st.button("Stop", key=f"stop {what}")

    def advance(step: str, share: float) -> None:
        if threading.current_thread() is page_thread:
            bar.progress(min(share, 1.0), literal(step))

    try:
        with listening.follow(advance):
            yield
    finally:
        place.empty()


def warnings(texts: Iterable[str]) -> None:
    """Show each of these warnings."""
    for text in texts:
        st.warning(message(text))


def whole_list(label: str, names: Sequence[str], with_count: bool = True) -> None:
    """Show a list of names, folded away if it is long, and never cut."""
    if len(names) > _MOST_INLINE:
        st.expander(literal(f"{label} ({len(names):,})" if with_count else label)).text(", ".join(names))
    elif names:
        st.text(f"{label}: {', '.join(names)}")


def doubts(model: Model) -> None:
    """Warn of each reason to distrust a model's scores."""
    warnings(model.card.doubts)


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


def table(
    rows: pd.DataFrame, download: str | None = None, about: Mapping[str, Any] | None = None, headings: bool = True
) -> None:
    """Show a table, with the button of `save_table` if `download` names a file. `headings` rewords its columns."""
    columns: dict[Any, Any] = {}
    whole = rows
    for name, values in rows.items():
        label = column_heading(str(name)) if headings else str(name)
        pattern = column_format(values) if values.dtype == float else None
        if pattern and pattern.endswith("g"):  # it would be written as 3.68e+13
            rows, pattern = rows.assign(**{str(name): values.map(format_number)}), None
        columns[name] = st.column_config.NumberColumn(label, format=pattern) if pattern else label
    height: Any = "content" if len(rows) <= _MOST_ROWS else 35 * _MOST_ROWS + 18
    st.dataframe(rows, hide_index=True, column_config=columns, placeholder="–", height=height)
    if len(rows) > _MOST_ROWS:
        st.caption(f"{len(rows):,} rows. Scroll inside the table for the rest.")
    if download:
        save_table(whole, download, about)


def wide_table(rows: pd.DataFrame) -> None:
    """Show a table of many columns. If it has few rows its headings are wrapped, so that all of it fits the page."""
    if len(rows) > 2 * _MOST_ROWS:
        table(rows)
    else:
        text_table(rows.astype(object).map(lambda value: format_number(value, 3)).rename(columns=column_heading))


def text_table(rows: pd.DataFrame, with_header: bool = True) -> None:
    """Show a small table of text whole, with its cells wrapped."""
    cells = rows.map(literal).rename(columns=literal)
    st.table(cells, border="horizontal", hide_index=True, hide_header=not with_header)


def save_table(rows: pd.DataFrame, name: str, about: Mapping[str, Any] | None = None, label: str = "CSV") -> None:
    """Offer a table as a CSV file. It gains columns that say what it is `about`, and whether it is simulated."""
    marks = {key: value for key, value in (about or {}).items() if key not in rows}
    marks |= {"simulated": True} if cache.state().simulated else {}
    download(label, lambda: csv_bytes(rows.assign(**marks)), f"{name}.csv")


def figure(key: tuple[Hashable, ...], make: Callable[[], Figure], name: str, of: str) -> None:
    """Show a figure `of` something, with buttons to save it. `key` must name everything that it depends on."""
    with user_errors():
        with st.spinner("Drawing"):
            png = cache.small((name, of, *key), lambda: on_screen(make()))
        picture(png, name)
        save_figure(make, f"{of} {name}")


def on_screen(drawing: Figure) -> bytes:
    """Return a figure as a PNG file that is sharp on a screen."""
    return figure_bytes(drawing, dpi=_DPI)


def picture(png: bytes, name: str) -> None:
    """Show a figure's PNG file, so that the text of every figure has one size."""
    image = Image.open(io.BytesIO(png))
    width = round(image.width / image.info["dpi"][0] * _PIXELS_PER_INCH)
    st.image(png, width=width, output_format="PNG", alt=name)


def save_figure(make: Callable[[], Figure], name: str) -> None:
    """Offer a figure as a PNG and a PDF file."""
    with st.container(horizontal=True, width="content"):
        download("PNG", lambda: figure_bytes(make(), "png"), f"{name}.png")
        download("PDF", lambda: figure_bytes(make(), "pdf"), f"{name}.pdf")


def download(label: str, content: Callable[[], bytes], file: str, is_main: bool = False) -> None:
    """Offer a file, whose content is made only when the button is pressed."""
    stem, _, ending = file.rpartition(".")
    name = f"{re.sub(r'[ _,]+', '_', safe_file_name(stem))[:120]}.{ending}"
    options: dict[str, Any] = {"on_click": "ignore", "type": "secondary" if is_main else "tertiary"}
    st.download_button(label, content, name, key=f"save {file} {label}", icon=":material/download:", **options)


@contextmanager
def tabs(*names: str, key: str) -> Iterator[str]:
    """Yield the name of the open tab, with that tab as the place to write. The others cost nothing."""
    if key not in st.session_state and (last := st.session_state.get(f"last {key}")) in names:
        st.session_state[key] = last  # the page was left, and opens as it was
    containers = dict(zip(names, st.tabs(names, key=key, on_change="rerun"), strict=True))
    open_name = next((name for name, tab in containers.items() if tab.open), names[0])
    st.session_state[f"last {key}"] = open_name
    with containers[open_name]:
        yield open_name
