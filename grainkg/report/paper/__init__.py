"""The paper set: the figures of a study's conditions side by side, each with its table and its caption."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from grainkg.report.methods import method_paragraphs
from grainkg.report.paper import microstructures, properties, textures
from grainkg.report.paper.data import PaperData, Plate
from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import errors_about, listed
from grainkg_kg.formats.tables.writing import write_table, write_workbook
from grainkg_kg.notices import notify
from grainkg_kg.plotting import save
from grainkg_kg.progress import progress
from grainkg_kg.results import FIGURE_FORMATS, mark_simulated, safe_file_name
from grainkg_kg.study.redoing import HOW_TO_REDO, outdated_samples


def plates(paper: PaperData) -> dict[str, Callable[[], Plate]]:
    """Return what makes each figure that applies to this study, by the name of its files."""
    makers: dict[str, Callable[[], Plate]] = {}
    for kind in (microstructures, textures, properties):
        makers |= {name: partial(_captioned, paper, make) for name, make in kind.plates(paper)}
    return makers


def write_paper(paper: PaperData, out: Path, formats: Sequence[str]) -> list[Path]:
    """Write the tables, their workbook and the methods and, if a format is one of figures, each figure and its CSV.

    The figures are PDF too unless SVG is asked for, so that there is always a vector file.
    """
    endings = [ending for ending in formats if ending in FIGURE_FORMATS]
    endings += ["pdf"] if endings == ["png"] else []
    if stale := outdated_samples(paper.snapshot.records, paper.snapshot.settings, paper.snapshot.sheet):
        notify(listed(stale), "shown as stored, which is not by today's settings or analysis", HOW_TO_REDO.rstrip("."))
    files = list(_write_tables(paper, out, formats))
    captions, makers = [], plates(paper) if endings else {}
    with progress("Drawing the conditions side by side", len(makers)) as advance:
        for name, make in makers.items():
            figure, table, caption = make()
            stem = f"figure_{safe_file_name(name)}"
            files += [save(figure, out / f"{stem}.{ending}", dpi=600 if ending != "png" else 300) for ending in endings]
            files.append(out / f"{stem}.csv")
            write_table(files[-1], table.assign(simulated=paper.simulated))
            captions.append(f"{stem}\n{caption}")
            advance()
    texts = {"methods": method_paragraphs(paper.snapshot, paper.models, paper.conditions), "captions": captions}
    for name, paragraphs in texts.items():
        if paragraphs:
            files.append(out / f"{name}.txt")
            with errors_about(files[-1]):
                write_text(files[-1], "\n\n".join(paragraphs) + "\n")
    if left := sorted({path.name for path in out.glob("figure_*")} - {path.name for path in files}):
        notify(out, f"these are of an earlier export, and may no longer be true: {listed(left, 6)}", "Delete them")
    return files


def _write_tables(paper: PaperData, out: Path, formats: Sequence[str]) -> Iterator[Path]:
    tables = mark_simulated(paper.tables(), paper.simulated)
    for name, table in tables.items():
        for ending in ["csv", *(["parquet"] if "parquet" in formats else [])]:
            write_table(out / f"{name}.{ending}", table)
            yield out / f"{name}.{ending}"
    write_workbook(out / "tables.xlsx", tables)
    yield out / "tables.xlsx"


def _captioned(paper: PaperData, make: Callable[[], Plate]) -> Plate:
    plate = make()
    simulated = ["The data are simulated."] if paper.simulated else []
    return plate._replace(caption=" ".join([plate.caption, *simulated]))
