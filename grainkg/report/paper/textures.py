"""The paper set's pole figures, inverse pole figures, ODF sections and texture components."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import pandas as pd

from grainkg.report.paper.data import PaperData, PhaseGrains, Plate, Plates
from grainkg.report.paper.microstructures import fractions
from grainkg_kg.errors import counted
from grainkg_kg.grains.textures import component_texts, texture_of
from grainkg_kg.plotting import densities
from grainkg_kg.plotting.densities import Density
from grainkg_kg.plotting.page import Page, axis_names
from grainkg_kg.texture.components import share_name
from grainkg_kg.texture.odf import odf_of_grains
from grainkg_kg.texture.poles import usual_planes

_HALF_WIDTH_DEG = 10


def plates(paper: PaperData) -> Plates:
    """Yield the name and the maker of each figure, for each of the study's chief phases."""
    for part in paper.by_phase():
        yield from ((name + part.suffix, make) for name, make in _plates_of_phase(paper, part))


def _plates_of_phase(paper: PaperData, part: PhaseGrains) -> Plates:
    phase, first = part.phase, next(iter(part.grains.values()))
    names, textures = axis_names(first.frame), {name: texture_of(grains) for name, grains in part.grains.items()}
    odfs = cache(lambda: {name: odf_of_grains(texture, _HALF_WIDTH_DEG) for name, texture in textures.items()})
    method = (
        f" All are of {part.name}, on one scale in multiples of a random distribution (mrd). Each pools the maps of a "
        f"condition by area, with a de la Vallée Poussin kernel of {_HALF_WIDTH_DEG}° half-width."
    )

    counts = {name: counted(len(texture.weights), "grain") for name, texture in textures.items()}

    def plate(panels: Mapping[str, Sequence[Density]], label: str, caption: str, notes: Mapping[str, str]) -> Plate:
        make_page = partial(Page, None, notes=[], title=None, simulated=paper.simulated)
        table = pd.concat(panel.table().assign(condition=name) for name, row in panels.items() for panel in row)
        table = table[["condition", *table.columns[:-1]]]
        return Plate(
            densities.density_grid(panels, label, make_page, notes), table, caption + method + paper.scope(panels)
        )

    def pole_figures() -> Plate:
        panels = {
            name: [
                densities.pole_panel(texture.density(plane, _HALF_WIDTH_DEG), names, 60)
                for plane in usual_planes(phase)[:2]
            ]
            for name, texture in textures.items()
        }
        return plate(panels, "Pole density (mrd)", "Pole figures in equal-area projection, seen from ND.", counts)

    def inverse_pole_figures() -> Plate:
        panels = {name: densities.inverse_pole_panels(odf, names) for name, odf in odfs().items()}
        return plate(panels, "Density (mrd)", "Inverse pole figures in stereographic projection.", counts)

    def sections() -> Plate:
        panels = {name: densities.section_panels(odf) for name, odf in odfs().items()}
        caption = (
            "Sections of the ODF in Bunge angles, with x ∥ a and orthorhombic specimen symmetry imposed. J is the "
            "texture index, without that symmetry."
        )
        return plate(
            panels, "ODF (mrd)", caption, {name: f"J = {odf.texture_index:.2f}" for name, odf in odfs().items()}
        )

    yield "pole_figures", pole_figures
    yield "inverse_pole_figures", inverse_pole_figures
    yield "odf_sections", sections
    texts = component_texts(first, phase)
    if texts:
        defined = "; ".join(f"{name}, {text}" for name, text in texts.items())
        caption = f"Texture components of {part.name}, within 15° unless stated: {defined}."
        caption += " Fibres may overlap other components."
        titles = {share_name(name): f"{name} (%)" for name in texts}
        yield "texture_components", partial(fractions, paper, titles, caption, part)
