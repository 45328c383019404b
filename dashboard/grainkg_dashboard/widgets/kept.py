"""Fields that keep what was typed in them, whichever tab or page is opened meanwhile. Each needs a `key`."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import streamlit as st

_MOST_ANSWERS = 4


def _kept(widget: Callable[..., Any]) -> Callable[..., Any]:
    return partial(widget, persist_state="session")


selectbox, multiselect, radio = _kept(st.selectbox), _kept(st.multiselect), _kept(st.radio)
text_input, text_area, number_input = _kept(st.text_input), _kept(st.text_area), _kept(st.number_input)
checkbox, toggle, select_slider = _kept(st.checkbox), _kept(st.toggle), _kept(st.select_slider)


def answer_to(page: str, question: tuple[Hashable, ...]) -> Any:
    """Return this visitor's answer to this very question, or None. No answer is ever shown under another question."""
    return st.session_state.get(f"answers of {page}", {}).get(repr(question))


def keep_answer(page: str, question: tuple[Hashable, ...], answer: Any) -> None:
    """Keep an answer, with the last few of its page."""
    answers = st.session_state.get(f"answers of {page}", {})
    answers.pop(repr(question), None)
    st.session_state[f"answers of {page}"] = dict([*answers.items(), (repr(question), answer)][-_MOST_ANSWERS:])
