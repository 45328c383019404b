"""Validating a table model beside its baselines, and fitting it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import progress
from grainkg_learning.domain import Domain, KnownAlloys
from grainkg_learning.model import FittedModel
from grainkg_learning.regression import baselines
from grainkg_learning.selection import AUTO, MANY_CONDITIONS, combined
from grainkg_learning.tables.examples import Table
from grainkg_learning.tables.regressors import SIMPLE, STACK, table_models
from grainkg_learning.terms import HALL_PETCH
from grainkg_learning.training import judged, plan_for


def train(
    name: str, table: Table, seed: int, fingerprints: Mapping[str, str], **about: Any
) -> tuple[FittedModel, pd.DataFrame]:
    """The model, and its predictions for rows that it had not seen. `about` goes on its card."""
    examples, models = table.examples, table_models()
    plan = plan_for(examples, seed)
    rows, measured = table.rows(plan.fitted), examples.targets.to_numpy(float)
    simple = [own for own in SIMPLE if own != "hall-petch" or HALL_PETCH in rows.descriptors("terms")]
    if name in SIMPLE and name not in simple:
        raise GrainKGError("hall-petch needs the grain size among the inputs")
    if name == AUTO and len(np.unique(examples.condition[plan.fitted])) >= MANY_CONDITIONS:
        name = STACK  # it weighs the linear model against the others by itself
    candidates = simple if name == AUTO else [name]
    names = list(dict.fromkeys(candidates + simple))
    with threadpool_limits(1, "blas"), progress(f"Validating {name} and its baselines", len(names)) as advance:
        tried = {own: baselines.validate(models[own], rows, measured, plan, name == AUTO, advance) for own in names}
    about |= {"inputs": rows.inputs, "domain": Domain.of([]), "basis": table.basis}
    samples = {own: fingerprints.get(own, "") for own in np.unique(examples.sample[plan.fitted]).tolist()}
    samples |= {name: fingerprints.get(name, "") for name in table.maps if plan.fitted.all()}
    beside = table.about
    card, held_out = judged(name, candidates, tried, examples, plan, table.notes, beside, samples=samples, **about)
    return FittedModel(
        card, combined(tried, card.chosen), KnownAlloys.of(rows, plan.fitted, examples.condition)
    ), held_out
