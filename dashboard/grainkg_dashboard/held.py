"""What the pages keep between clicks. It is all in memory, and is made again when the study changes."""

import os
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import streamlit as st

import grainkg
from grainkg.overview import Overview, stamp
from grainkg_dashboard.server import STUDY

_Value = TypeVar("_Value")


def study() -> grainkg.Study:
    return grainkg.Study(os.environ[STUDY])


def overview() -> Overview:
    return _overview(stamp(study()))


def microstructure(view: Overview, sample: str) -> grainkg.Microstructure:
    return large((view.records[sample].fingerprint,), lambda: view.study.microstructure(sample))


def small(key: tuple[Hashable, ...], make: Callable[[], _Value]) -> _Value:
    """What `make` gives. `key` must name everything that it depends on."""
    return cast(_Value, _small(repr(key), make))


def large(key: tuple[Hashable, ...], make: Callable[[], _Value]) -> _Value:
    """The same for what holds a whole map, of which few are kept."""
    return cast(_Value, _large(repr(key), make))


@st.cache_resource(max_entries=2, show_spinner="Reading the study")
def _overview(stamp: str) -> Overview:
    return Overview(study())


@st.cache_resource(max_entries=200, show_spinner="Working", show_time=True)
def _small(key: str, _make: Callable[[], Any]) -> Any:
    return _make()


@st.cache_resource(max_entries=4, show_spinner="Working", show_time=True)
def _large(key: str, _make: Callable[[], Any]) -> Any:
    return _make()
