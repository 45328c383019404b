"""The conditions side by side: the paper's figures and tables, and which of their rankings hold."""

from functools import partial

import pandas as pd
import streamlit as st

from grainkg.report import tables
from grainkg.report.paper import plates
from grainkg.report.paper.data import PaperData
from grainkg_dashboard import cache
from grainkg_dashboard.services.state import StudyState
from grainkg_dashboard.widgets import choose, job_panel, kept, show
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.results import split_intervals


def figure_name(stem: str) -> str:
    kinds = {"hall_petch_": "Hall-Petch: ", "anisotropy_": "Anisotropy: ", "parity_": "Parity: ", "schmid_": "Schmid "}
    for start, words in kinds.items():
        if stem.startswith(start):
            return words + stem.removeprefix(start).replace("_", " ")
    return column_heading(stem)


def figures(state: StudyState, paper: PaperData, key: tuple[str | None, ...]) -> None:
    makers = cache.small(("plates", *key), partial(plates, paper))
    if not makers:
        st.info("There is nothing to draw yet. Add maps, or test results.")
        return
    name = kept.selectbox("Figure", list(makers), format_func=figure_name, key="paper figure", width=520)

    def render() -> tuple[bytes, pd.DataFrame, str]:
        plate = makers[name]()
        return show.on_screen(plate.figure), plate.table, plate.caption

    with show.user_errors():
        with st.spinner("Drawing"):
            png, table, caption = cache.small(("plate", name, *key), render)
        show.picture(png, figure_name(name))
        st.caption(show.literal(caption))
        file = " ".join(filter(None, [name, paper.subset]))
        with st.container(horizontal=True, vertical_alignment="center"):
            show.save_figure(lambda: makers[name]().figure, file)
            show.save_table(table, file, {"subset": paper.subset} if paper.subset else None)
            st.page_link("views/report.py", label="All the figures at once", icon=":material/description:")


def numbers(state: StudyState, paper: PaperData, key: tuple[str | None, ...]) -> None:
    def of_chosen(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["condition"].isin(paper.everyone)] if "condition" in table else table

    about = {"subset": paper.subset} if paper.subset else None
    if state.records and state.sheet.roles:
        st.subheader("Microstructure" + (f" of the subset {show.literal(paper.subset)}" if paper.subset else ""))
        show.wide_table(of_chosen(tables.condition_table(paper.conditions)))
        every = of_chosen(paper.conditions.tables()["conditions"])
        show.save_table(every, "conditions", about, "CSV, with every measure and its interval")
    if state.measured_columns:
        st.subheader("Tests")
        show.table(of_chosen(state.cached(tables.result_table)), "results")
    if lines := paper.conditions.hall_petch_lines:
        st.subheader("Hall-Petch lines, each through all the conditions of its alloy")
        shown = pd.DataFrame(map(split_intervals, lines)).drop(columns="members").dropna(axis="columns", how="all")
        show.table(shown, "Hall-Petch lines", about)
    if not state.sheet.roles:
        show.stop_and_refer("Add a sheet first, which says what the conditions are.", "Study")


def robustness(state: StudyState, paper: PaperData, key: tuple[str | None, ...]) -> None:
    st.caption(
        "Every condition, chosen above or not, is redone under other thresholds and cleaning. Nothing is stored."
    )
    title = "Which rankings of all the conditions hold" + (f", for the subset {paper.subset}" if paper.subset else "")
    if not (job := job_panel.ask(state, "robustness", "Test the rankings", title, {"subset": paper.subset})):
        return
    if (rankings := job_panel.table(job, "rankings")) is not None:
        st.caption("“>” stands between conditions whose order holds under every variant, and “≈” elsewhere.")
        shown = rankings.assign(descriptor=rankings["descriptor"].map(column_heading))[["descriptor", "ranking"]]
        show.text_table(shown.rename(columns=str.capitalize))
    job_panel.figure(job, "values")
    with st.container(horizontal=True):
        labels = {"rankings": "Rankings", "pairs": "Pairs", "values": "Values", "hall_petch": "Hall-Petch lines"}
        for name, label in labels.items():
            if (table := job_panel.table(job, name)) is not None:
                show.save_table(table, f"robustness {name}", job.request, f"{label} (CSV)")
    job_panel.notes(job)


state = cache.state()
show.heading("Conditions", "Set the conditions side by side, in figures that are ready for a paper.")
if state.is_empty:
    show.stop_and_refer("There is nothing to compare yet. Add maps or a sheet first.", "Study")
names, subset = choose.conditions(state)
key = (state.stamp, subset, *names)
paper = cache.large(("paper", *key), lambda: PaperData(state, names, subset))
tabs = {"Figures": figures, "Tables": numbers} | ({"What holds": robustness} if state.records else {})
with show.tabs(*tabs, key="conditions tab") as tab:
    tabs[tab](state, paper, key)
