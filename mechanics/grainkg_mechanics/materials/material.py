"""A material: the constants of one phase's crystal plasticity."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.recipe import StrictSettings
from grainkg_kg.errors import GrainKGError, listed
from grainkg_mechanics.materials.lattices import FAMILIES, Lattice, is_twin

# The upper limits catch values in Pa.
_Stiffness = Annotated[float, Field(gt=-2000, lt=2000)]
_Strength = Annotated[float, Field(ge=0.05, le=20_000)]
_Slope = Annotated[float, Field(ge=0, le=200_000)]
_Exponent = Annotated[float, Field(ge=0, le=20)]

InteractionKind = Literal["slip_by_slip", "slip_by_twins", "twins_by_slip", "twins_by_twins"]


class _Part(BaseModel):
    """A table of a material's file. `Material` reports its faults, with their whole path."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Elasticity(_Part):
    """The single crystal's stiffnesses in GPa, and their `source`. Only a hexagonal one has `C13` and `C33`."""

    C11: _Stiffness
    C12: _Stiffness
    C44: _Stiffness
    C13: _Stiffness | None = None
    C33: _Stiffness | None = None
    source: str = ""

    def matrix_MPa(self) -> Array:
        """Return the 6×6 stiffness in crystal axes, in Mandel's notation."""
        c11, c12, c44 = self.C11, self.C12, self.C44
        c13, c33, c66 = (c12, c11, c44) if self.C33 is None else (self.C13, self.C33, (c11 - c12) / 2)
        matrix = np.diag([0, 0, 0, 2 * c44, 2 * c44, 2 * c66])
        matrix[:3, :3] = [[c11, c12, c13], [c12, c11, c13], [c13, c13, c33]]
        return np.asarray(1000 * matrix)


class Family(_Part):
    """How the systems of one slip or twin family flow and harden.

    A system shears at `reference_rate` × (resolved stress / strength) ^ `rate_exponent`, per second.

    Attributes
    ----------
    crss_MPa, crss_range_MPa
        The strength at the start, and the range that is plausible for metals of this kind.
    hardening_MPa
        The first slope of the strength against the sum of the shears of its own kind: slip for slip, twins for twins.
    saturation_MPa, hardening_exponent
        For slip, that slope falls as (1 - strength / saturation) ^ exponent. With no saturation it stays.
    cross_hardening_MPa
        The slope against the shears of the other kind.
    slip_exponent, twin_exponent
        For twins, the slopes against slip and twinning grow as these powers of the slip and the twinned share so far.
    twin_factor, saturation_by_twins_MPa
        For slip, a twinned share f multiplies the slope by 1 + factor × f ^ `twin_exponent`, and adds √f times the
        second to the saturation.
    source
        Where the values come from.
    """

    crss_MPa: _Strength
    crss_range_MPa: tuple[_Strength, _Strength] | None = None
    rate_exponent: float = Field(default=20, ge=2, le=200)
    reference_rate: float = Field(default=1e-3, ge=1e-9, le=1e9)
    hardening_MPa: _Slope = 0
    saturation_MPa: _Strength | None = None
    hardening_exponent: _Exponent = 2.25
    cross_hardening_MPa: _Slope = 0
    slip_exponent: _Exponent = 0
    twin_exponent: _Exponent = 0
    twin_factor: float = Field(default=0, ge=0, le=1000)
    saturation_by_twins_MPa: _Slope = 0
    source: str = ""


class Material(StrictSettings):
    """The constants of one phase's crystal plasticity. `read_material` gives the library's, or reads a file.

    Parameters
    ----------
    name
        What results call it.
    lattice, c_over_a
        "hcp", "fcc" or "bcc", and for the first its axial ratio.
    elastic_GPa
        `C11`, `C12` and `C44`, and for hcp also `C13` and `C33`.
    families
        The slip and twin families that can act, by name, each with at least `crss_MPa`. With none, it is elastic.
    latent_ratio
        How much a system is hardened by shear on another plane, beside shear on its own.
    interactions
        In place of that ratio, a list of coefficients for each kind of hardening, in the order of DAMASK's files.
    basis
        "library" for values from the literature, "calibrated" for ones fitted to a study's tests, or "given".

    Examples
    --------
    >>> import grainkg
    >>> harder = grainkg.read_material("AZ31").with_strengths(basal=30)
    >>> harder.families["basal"].crss_MPa, harder.basis
    (30.0, 'given')
    """

    name: str = Field(min_length=1, max_length=200)
    lattice: Lattice
    c_over_a: float | None = Field(default=None, gt=1.5, lt=2)
    elastic_GPa: Elasticity
    families: dict[str, Family] = Field(default_factory=dict)
    latent_ratio: float = Field(default=1, ge=0, le=20)
    interactions: dict[InteractionKind, list[float]] = Field(default_factory=dict)
    basis: Literal["library", "calibrated", "given"] = "given"

    @model_validator(mode="after")
    def _check(self) -> Self:
        hexagonal, elastic = self.lattice == "hcp", self.elastic_GPa
        for name, value in {"c_over_a": self.c_over_a, "C13": elastic.C13, "C33": elastic.C33}.items():
            if (value is None) == hexagonal:
                raise GrainKGError(f"a material that is {self.lattice} {'needs' if hexagonal else 'has no'} {name}")
        if np.linalg.eigvalsh(elastic.matrix_MPa())[0] < 100:
            raise GrainKGError("no stable crystal has these elastic constants. They are in GPa")
        if unknown := [name for name in self.families if name not in FAMILIES[self.lattice]]:
            known = listed(FAMILIES[self.lattice])
            raise GrainKGError(f"{self.lattice} has no family {unknown[0]!r}. Its families are: {known}")
        for name, family in self.families.items():
            unused = (
                {"saturation_MPa", "twin_factor", "saturation_by_twins_MPa"} if is_twin(name) else {"slip_exponent"}
            )
            if given := [key for key in sorted(unused) if getattr(family, key)]:
                raise GrainKGError(f"families.{name}: {given[0]} does not apply to this kind of family")
        return self

    @property
    def family_names(self) -> list[str]:
        """The names of its families, with slip before twins."""
        return [name for name in FAMILIES[self.lattice] if name in self.families]

    def with_strengths(self, **crss_MPa: float) -> Self:
        """Return a copy in which the named families have these strengths in MPa. Their saturations move in step."""
        families: dict[str, Any] = {name: family.model_dump() for name, family in self.families.items()}
        for name, strength in crss_MPa.items():
            if name not in families:
                raise GrainKGError(f"{self.name} has no family {name!r}. Its families are: {listed(families)}")
            if saturation := families[name]["saturation_MPa"]:
                families[name]["saturation_MPa"] = saturation * strength / families[name]["crss_MPa"]
            families[name] |= {"crss_MPa": strength, "source": ""}
        return self.with_changes(families=families, basis="given")
