"""Simulating a microstructure or a texture, and all that comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Columns, Microstructure
from grainkg_kg.notices import collecting_notices, notify
from grainkg_mechanics.materials.choosing import AnyMaterials
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.results import anisotropy, fields
from grainkg_mechanics.results.response import DEFAULT_RATE, DEFAULT_STRAIN, OFFSET, Response, check_test, run_test
from grainkg_mechanics.specimens.aggregates import aggregate
from grainkg_mechanics.specimens.loads import Loading
from grainkg_mechanics.specimens.maps import map_cells
from grainkg_mechanics.specimens.phases import basis_note, phase_materials
from grainkg_mechanics.specimens.texture import Texture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_GRAINS = 50


@dataclass(frozen=True)
class Request:
    """The test to simulate, and what is wanted of it. `grainkg.simulate` describes these."""

    loading: Loading
    strain: float = DEFAULT_STRAIN
    rate: float = DEFAULT_RATE
    periodic: bool = False
    coarsen: int = 1
    angles: bool = False
    locus: bool = False
    bulk: bool = True

    def __post_init__(self) -> None:
        check_test(self.strain, self.rate)
        if not (isinstance(self.coarsen, int | np.integer) and 1 <= self.coarsen <= 1000):
            raise GrainKGError(f"`coarsen` must be a whole number from 1 to 1,000, and is {self.coarsen}")


@dataclass(eq=False)
class Simulation:
    """A simulated test of one microstructure or texture.

    Attributes
    ----------
    name, request, materials
        What was tested; the `strain`, `rate` and other settings of the test; and each phase's material, by its name.
    specimen
        "section" for a 2D map, whose grains are columns through it, "volume" for a 3D map, or "aggregate".
    response
        That specimen's curve and properties.
    bulk
        For a section, those of a 3D aggregate with its texture, which are the ones to hold against a real test.
    by_angle, locus
        If they were asked for: the properties against the angle from RD, and the yield locus. Both are an aggregate's.
    microstructure
        The grains, if there were any.
    notes
        What was assumed, and whether the strengths are calibrated.
    """

    name: str
    request: Request
    materials: dict[str, Material]
    specimen: str
    response: Response
    bulk: Response | None = None
    by_angle: pd.DataFrame | None = None
    locus: pd.DataFrame | None = None
    microstructure: Microstructure | None = None
    notes: list[str] = field(default_factory=list)
    point_columns: Columns = field(default_factory=dict)
    grain_columns: Columns = field(default_factory=dict)
    boundary_columns: Columns = field(default_factory=dict)

    @property
    def load(self) -> str:
        """The test in words, such as "TD compression"."""
        return self.request.loading.name

    @property
    def settings(self) -> dict[str, Any]:
        """The `load`, `last_strain`, `rate`, `periodic` and `coarsen` that it was run with."""
        asked = self.request
        return {
            "load": self.load,
            "last_strain": asked.strain,
            "rate": asked.rate,
            "periodic": asked.periodic,
            "coarsen": int(asked.coarsen),
        }

    @property
    def curve(self) -> pd.DataFrame:
        """The `strain`, `stress_MPa`, `plastic_strain` and each family's shear, with a row for each step."""
        return _curve_table(self.response)

    @property
    def points(self) -> pd.DataFrame:
        """A row for each point of the map: its place and `grain`, and its results at the end of the test."""
        ebsd, grain, _ = self._mapped().grain_map or (None, None, None)
        assert ebsd and ebsd.grid and grain is not None
        shown = np.flatnonzero(~np.isnan(self.point_columns["strain"]))
        layer, row, column = np.unravel_index(shown, ebsd.grid.shape)
        steps = [column + ebsd.grid.row_shifts[row % 2], row, layer][: ebsd.grid.dimensions]
        places = zip("xyz", ebsd.grid.origin_um, ebsd.grid.step_um, steps, strict=False)
        table = {f"{axis}_um": (origin + size * count).round(6) for axis, origin, size, count in places}
        return pd.DataFrame(
            table | {"grain": grain[shown]} | {name: v[shown] for name, v in self.point_columns.items()}
        )

    @property
    def grains(self) -> pd.DataFrame:
        """A row for each grain of the map, with the means of its points' results."""
        return pd.DataFrame({"grain": self._mapped().grain_columns["grain"]} | self.grain_columns)

    @property
    def boundaries(self) -> pd.DataFrame:
        """A row for each boundary of the map, with the step in strain across it and the stress along it."""
        pairs = {name: self._mapped().boundary_columns[name] for name in ("grain_a", "grain_b")}
        return pd.DataFrame(pairs | self.boundary_columns)

    def _mapped(self) -> Microstructure:
        if not (self.microstructure and self.point_columns):
            raise GrainKGError(f"{self.name} was simulated as an aggregate, which has no places. Give a map")
        return self.microstructure

    def summary(self) -> dict[str, Any]:
        """Return the results but for the fields, with the keys of `grainkg simulate --json`."""

        def of(response: Response) -> dict[str, Any]:
            return response.properties() | {
                "strain": response.strain.tolist(),
                "stress_MPa": response.stress_MPa.tolist(),
            }

        tables = {"by_angle": self.by_angle, "locus": self.locus}
        return {
            "sample": self.name,
            "simulated": True,
            "calibrated": all(material.basis == "calibrated" for material in self.materials.values()),
            **self.settings,
            "materials": {phase: material.name for phase, material in self.materials.items()},
            "specimen": self.specimen,
            **of(self.response),
            "bulk": self.bulk and of(self.bulk),
            **{name: table.to_dict("records") for name, table in tables.items() if table is not None},
            "notes": self.notes,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that apply of `summary`, `curve`, `bulk_curve`, `by_angle`, `locus` and the fields."""
        about = {"sample": self.name, **self.settings, "notes": " ".join(self.notes)}
        responses = {self.specimen: self.response} | ({"bulk": self.bulk} if self.bulk else {})
        rows = [{"specimen": specimen, **response.properties(), **about} for specimen, response in responses.items()]
        tables = {
            "summary": pd.DataFrame(rows),
            "curve": self.curve,
            "bulk_curve": _curve_table(self.bulk) if self.bulk else None,
        }
        tables |= {"by_angle": self.by_angle, "locus": self.locus}
        if self.point_columns:
            tables |= {"points": self.points, "grains": self.grains, "boundaries": self.boundaries}
        return {name: table for name, table in tables.items() if table is not None}

    def figures(self) -> dict[str, "Figure"]:
        """Draw those that apply of `curve`, `activity`, `by_angle`, `locus` and a map of each field."""
        from grainkg_mechanics import figures  # matplotlib is slow to import

        caption = figures.Caption(self.name, self.load, self.materials, self.request.coarsen)
        drawn = {"curve": figures.curves({self.specimen: self.response, "bulk": self.bulk or self.response}, caption)}
        if self.response.slip_shares:
            drawn["activity"] = figures.activity(self.response, caption)
        if self.by_angle is not None:
            drawn["by_angle"] = figures.by_angle({self.name: self.by_angle}, caption)
        if self.locus is not None:
            drawn["locus"] = figures.loci({self.name: self.locus}, caption)
        for name in figures.MAPPED if self.point_columns else ():
            if name in self.point_columns:
                values, strain = self.point_columns[name], self.response.strain[-1]
                drawn[f"{name.removesuffix('_MPa')}_map"] = figures.field_map(
                    self._mapped(), name, values, strain, caption
                )
        return drawn

    def __repr__(self) -> str:
        stress = self.response.yield_MPa
        return f"Simulated {self.load} of {self.name}" + (f": yield {stress:.4g} MPa" if stress else "")


def _curve_table(response: Response) -> pd.DataFrame:
    curve = {"strain": response.strain, "stress_MPa": response.stress_MPa, "plastic_strain": response.plastic_strain}
    return pd.DataFrame(curve | {f"shear_{name}": shear for name, shear in response.shears.items()})


def simulate(
    source: Microstructure | Texture,
    name: str,
    given: AnyMaterials,
    request: Request,
    threads: int = 1,
    advance: Callable[[float], None] | None = None,
) -> Simulation:
    """Simulate a map on its own grid, and anything else as an aggregate. `advance` is told the share that is done."""
    microstructure = source if isinstance(source, Microstructure) else None
    texture = source if isinstance(source, Texture) else Texture.pooled([source])
    loading, test = request.loading, (request.loading, request.strain, request.rate)
    with collecting_notices() as notices:
        materials = phase_materials(texture, given)
        by_name = {texture.phases[number].name: material for number, material in materials.items()}
        cube = aggregate(texture, list(materials))
        if microstructure and microstructure.grain_map:
            result = _on_its_grid(microstructure, name, materials, request, threads, advance)
            if request.bulk and result.specimen == "section" and not request.periodic:
                result.bulk = run_test(cube, materials, *test)[0]
        elif request.periodic or request.coarsen > 1:
            raise GrainKGError("`periodic` and `coarsen` are for a map's grid, and this has none")
        else:
            response = run_test(cube, materials, *test, advance=advance)[0]
            result = Simulation(name, request, by_name, "aggregate", response)
        if request.angles:
            result.by_angle = anisotropy.by_angle(cube, materials, loading.sense, request.strain, request.rate, threads)
        if request.locus:
            result.locus = anisotropy.yield_locus(cube, materials, request.rate, threads)
        if (grains := 1 / np.sum(texture.weights**2)) < _FEW_GRAINS and (result.bulk or result.specimen == "aggregate"):
            notify("", f"Its texture rests on {grains:.0f} grains' worth of area, too few to stand for the bulk")
        if result.response.yield_MPa is None:
            notify("", f"It has not reached {OFFSET:.1%} plastic strain, so it has no yield", "Raise `strain`")
    result.microstructure, result.notes = microstructure, [*filter(None, [basis_note(by_name)]), *map(str, notices)]
    return result


def _on_its_grid(
    microstructure: Microstructure,
    name: str,
    materials: dict[int, Material],
    request: Request,
    threads: int,
    advance: Callable[[float], None] | None,
) -> Simulation:
    cells, cell_of_point, stands_for = map_cells(microstructure, list(materials), request.periodic, request.coarsen)
    axes, test = microstructure.frame.map_to_specimen, (request.loading, request.strain, request.rate)
    response, grid = run_test(cells, materials, *test, grid_to_specimen=axes, threads=threads, advance=advance)
    by_name = {microstructure.phases[number].name: material for number, material in materials.items()}
    result = Simulation(name, request, by_name, "section" if cells.shape[0] == 1 else "volume", response)
    result.point_columns = points = fields.point_columns(grid, cell_of_point, materials, request.loading, axes)
    del cells, grid
    rows = fields.grain_rows(microstructure, points, stands_for)
    result.grain_columns = fields.grain_columns(microstructure, points, rows)
    result.boundary_columns = fields.boundary_columns(microstructure, points, rows, result.grain_columns)
    if missing := int(np.isnan(result.grain_columns["strain"]).sum()):
        notify("", f"{missing:,} of its grains had no cell of their own, and have no result")
    return result
