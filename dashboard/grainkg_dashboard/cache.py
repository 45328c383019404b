"""What the pages keep between clicks. It is all in memory, and is made again when the study changes."""

import os
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import streamlit as st

import grainkg
from grainkg_dashboard.server import STUDY_VARIABLE
from grainkg_dashboard.services.state import StudyState, change_stamp

_Value = TypeVar("_Value")


def study() -> grainkg.Study:
    """Open the study that is being served."""
    return grainkg.Study(os.environ[STUDY_VARIABLE])


def state() -> StudyState:
    """Return the study's state, which is read again only if its folder has changed."""
    return _state(change_stamp(study().path))


def microstructure(state: StudyState, sample: str) -> grainkg.Microstructure:
    """Return a sample with its map."""
    return large((state.records[sample].fingerprint,), lambda: state.study.microstructure(sample))


def small(key: tuple[Hashable, ...], make: Callable[[], _Value]) -> _Value:
    """Return what `make` gives, and keep it. `key` must name everything that it depends on."""
    return cast(_Value, _small(repr(key), make))


def large(key: tuple[Hashable, ...], make: Callable[[], _Value]) -> _Value:
    """Do as `small` does, for a value that holds a whole map. Only a few of these are kept."""
    return cast(_Value, _large(repr(key), make))


@st.cache_resource(max_entries=2, show_spinner="Reading the study")
def _state(stamp: str) -> StudyState:
    return StudyState(study())


@st.cache_resource(max_entries=200, show_spinner="Working", show_time=True)
def _small(key: str, _make: Callable[[], Any]) -> Any:
    return _make()


@st.cache_resource(max_entries=4, show_spinner="Working", show_time=True)
def _large(key: str, _make: Callable[[], Any]) -> Any:
    return _make()
