"""Explaining a model's predictions."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grainkg_kg.errors import counted
from grainkg_kg.progress import progress
from grainkg_kg.results import save_result
from grainkg_learning.data.rows import GrainRows, Rows, TableRows
from grainkg_learning.explanation.grains import explain_grains
from grainkg_learning.explanation.tables import explain_table
from grainkg_learning.per_grain.shap_values import explain_each_grain
from grainkg_learning.store.fitted import FittedModel


def explain(model: FittedModel, rows: Rows, out: Path | None = None, formats: Sequence[str] = ()) -> list[Any]:
    """Explain a table by its inputs, or else each row by its grains. With `out`, write the results there."""
    explanations: list[Any]
    if isinstance(rows, TableRows):
        explanations, keys = list(explain_table(model, rows)), []
    elif model.card.kind == "per-grain" and isinstance(rows, GrainRows):
        explanations, keys = list(explain_each_grain(model, rows)), ["sample"]
    else:
        assert isinstance(rows, GrainRows)
        explanations, keys = list(explain_grains(model, rows)), ["sample", *model.card.tests]
    if out:
        seen = Counter[str]()
        with progress(f"Writing {counted(len(explanations), 'explanation')}", len(explanations)) as advance:
            for explanation in explanations:
                name = "_".join([*(str(explanation.given[key]) for key in keys), explanation.target[:80]])
                seen[name] += 1
                save_result(explanation, out, name if seen[name] == 1 else f"{name}_{seen[name]}", formats)
                advance()
    return explanations
