"""A study as one HTML file, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path

import jinja2

from grainkg.overview import Overview
from grainkg.report import sections
from grainkg.report.methods import methods
from grainkg.study import Study
from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import GrainKGError, naming
from grainkg_kg.progress import progress


def write_report(study: Study, path: Path, version: int | None, samples: Sequence[str]) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise GrainKGError(f"{path}: the report's name must end in .html")
    text = report_html(study, version, samples)
    with naming(path):
        write_text(path, text)
    return path


def report_html(study: Study, version: int | None = None, samples: Sequence[str] = ()) -> str:
    view = Overview(study)
    if not (view.records or view.sheet.roles):
        raise GrainKGError("the study is empty, so there is nothing to report. Add maps or a sheet first")
    model = study.model(version) if view.models or version is not None else None
    detailed = sections.in_detail(view, samples)
    with progress("Writing the report"):
        parts = {
            "Data": list(sections.data(view)),
            "Microstructure": list(sections.microstructure(view, detailed, model)),
            "Model": list(sections.validation(view, model)) if model else [],
            "Explanations": list(sections.explanations(view, detailed, model)) if model else [],
            "Methods": [sections.Block("text", own) for own in methods(view.records, model, view.simulated)],
        }
    template = files(__name__).joinpath("report.html").read_text(encoding="utf-8")
    engine = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return engine.from_string(template).render(
        name=study.path.name,
        status=view.status,
        simulated=view.simulated or bool(model and model.card["simulated"]),
        today=date.today().isoformat(),
        parts={name: blocks for name, blocks in parts.items() if blocks},
    )
