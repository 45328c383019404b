"""A study's graphs for PyG, made as they are for the networks that it trains."""

import pandas as pd
from torch_geometric.data import HeteroData

from grainkg.workflows.training import study_grains
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg.crystal.phase_matching import distinct_phases
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.graph import export
from grainkg_kg.graph.selection import Selection
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.data.examples import Columns
from grainkg_learning.data.rows import GrainRows
from grainkg_learning.features.hetero import add_labels
from grainkg_learning.features.sets import GRAPH_FEATURES, row_graphs


def study_graphs(
    folder: StudyFolder, chosen: Selection | None, columns: Columns, features: str
) -> dict[str, HeteroData]:
    """Return a graph for each sample or, with targets, a labelled one for each sample and test."""
    if features not in GRAPH_FEATURES:
        raise GrainKGError(f"there are no graph features {features!r}. There are: {listed(GRAPH_FEATURES)}")
    if columns.targets:
        return _labelled_graphs(folder, chosen, columns, features)
    if columns.inputs:
        raise GrainKGError("`inputs` are those of each test, so they need `targets`")
    with export.microstructures(folder, chosen) as exported:
        microstructures = SpillDict(exported)
    if not microstructures:
        return {}
    phases = distinct_phases(microstructure.phases for microstructure in microstructures.values())
    rows = GrainRows(pd.DataFrame(index=list(microstructures)), [], microstructures, phases)
    return dict(zip(microstructures, row_graphs(features, rows)[0].values(), strict=True))


def _labelled_graphs(
    folder: StudyFolder, chosen: Selection | None, columns: Columns, features: str
) -> dict[str, HeteroData]:
    dataset, _ = study_grains(folder, columns, chosen)
    rows, examples = dataset.rows(), dataset.examples
    assert isinstance(rows, GrainRows)
    shared, graph = row_graphs(features, rows)
    graphs, inputs = dict(shared), pd.concat([rows.encoded(), rows.encoded("load")], axis=1)
    # A key is the sample's name, and whatever tells its tests apart.
    varying = [name for name, values in rows.table.items() if (values.groupby(level=0).nunique(False) > 1).any()]
    labelled: dict[str, HeteroData] = {}
    for row, given in enumerate(rows.records()):
        key = ", ".join(str(given[str(name)]) for name in ("sample", *varying))
        if key in labelled:
            key = f"{key} (row {row + 1})"
        data = add_labels(graphs[graph[row]], dict(inputs.iloc[row]), dict(examples.targets.iloc[row]))
        data.sample, data.condition = given["sample"], int(examples.condition[row])
        labelled[key] = data
    return labelled
