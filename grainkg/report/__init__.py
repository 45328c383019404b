"""A study as one HTML file, with no scripts and nothing to fetch. The dashboard shows many of the same parts."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path

import jinja2

from grainkg.report import sections
from grainkg.report.blocks import Block, split_code
from grainkg.report.methods import method_paragraphs
from grainkg.report.paper.data import PaperData
from grainkg.report.snapshot import Snapshot
from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.progress import progress
from grainkg_kg.study.folder import StudyFolder


def write_report(
    folder: StudyFolder,
    path: Path,
    version: int | None,
    samples: Sequence[str],
    conditions: Sequence[str],
    subset: str | None,
) -> Path:
    """Write a study's report to `path`, and return that path."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise GrainKGError(f"{path}: the report's name must end in .html")
    html = report_html(Snapshot(folder), version, samples, conditions, subset)
    with errors_about(path):
        write_text(path, html)
    return path


def report_html(
    snapshot: Snapshot,
    version: int | None = None,
    samples: Sequence[str] = (),
    conditions: Sequence[str] = (),
    subset: str | None = None,
) -> str:
    """Return the report on one version of the model, by default the current one, with these samples in detail."""
    if snapshot.is_empty:
        raise GrainKGError("the study is empty, so there is nothing to report. Add maps or a sheet first")
    model = snapshot.versions.get(version) if snapshot.models or version is not None else None
    detailed = sections.detailed_samples(snapshot, samples)
    paper = PaperData(snapshot, conditions, subset, version)
    with progress("Writing the report"):
        parts = {
            "Data": list(sections.data(paper)),
            "Conditions": list(sections.conditions(paper)),
            "Microstructure": list(sections.microstructure(paper, detailed)),
            "Model": list(sections.validation(snapshot, model)) if model else [],
            "Explanations": list(sections.explanations(model, detailed)) if model else [],
            "Methods": [
                Block("text", paragraph) for paragraph in method_paragraphs(snapshot, paper.models, paper.conditions)
            ],
        }
    template = files(__name__).joinpath("report.html").read_text(encoding="utf-8")
    engine = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return engine.from_string(template).render(
        name=snapshot.folder.path.name,
        status=snapshot.status,
        simulated=snapshot.simulated or bool(model and model.card.simulated),
        today=date.today().isoformat(),
        parts={title: blocks for title, blocks in parts.items() if blocks},
        split_code=split_code,
    )
