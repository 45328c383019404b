"""Every choice that turns a map into a grain graph. It is stored with each sample and each model."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from grainkg_kg.crystal.load import AnyLoad, parse_load
from grainkg_kg.errors import GrainKGError
from grainkg_kg.texture.components import check_definitions

_Bins = Annotated[int, Field(ge=1, le=36)]


class StrictSettings(BaseModel):
    """Immutable settings that refuse an unknown name or a bad value with a plain message."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            raise GrainKGError(f"{'.'.join(map(str, fault['loc']))}: {cause}") from None

    def with_changes(self, **changes: Any) -> Self:
        """Return a copy in which the settings named by the keywords have these values."""
        return type(self)(**self.model_dump() | changes)


class Recipe(StrictSettings):
    """The settings that turn a map into grains, boundaries and classes.

    Parameters
    ----------
    threshold_deg
        Neighbouring points with a larger misorientation, in degrees, lie in two grains.
    min_confidence
        A grain needs one point with at least this confidence index.
    max_mad_deg, min_contrast
        Points with a larger mean angular deviation, in degrees, or a lower band contrast or image quality are dropped.
    remove_spikes, denoise_rounds
        Whether the map first goes through `remove_spikes`, and through how many rounds of `denoise`.
    min_points
        Grains with fewer points count as unindexed.
    fill_steps
        Gaps up to twice this many points wide are filled.
    edge_grains, merge_twins
        Whether the grain size counts the grains on the map's edge, and whether it counts twins with their parent.
    recrystallised_spread_deg
        A grain with less orientation spread, in degrees, is recrystallised.
    load
        The load for Schmid factors and slip transfer, such as "TD", "45" or "ND compression".
    strong_share
        A boundary is strong if it takes at least this share of the grain's perimeter.
    size_class_um, size_classes
        The width in µm and the number of the size classes. The last class is open-ended.
    orientation_classes
        The numbers of bins of φ1, Φ and φ2.
    components
        Your own texture components by name, such as {"tilted": "<0001> 20 to 40 from ND towards TD"}.

    Examples
    --------
    >>> Recipe(threshold_deg=5).min_points
    5
    """

    threshold_deg: float = Field(
        default=10.0, gt=0, le=60, description="Neighbouring points further apart are in two grains"
    )
    min_confidence: float = Field(default=0.1, ge=0, description="A grain needs a point with this confidence index")
    max_mad_deg: float = Field(default=1.5, gt=0, description="Points with a larger angular deviation are dropped")
    min_contrast: float = Field(default=0.0, ge=0, description="And so are those below this band contrast or IQ")
    remove_spikes: bool = Field(default=False, description="If true, a lone wrong point takes its neighbours' mean")
    denoise_rounds: int = Field(default=0, ge=0, le=20, description="Rounds of smoothing. 3 suits KAM and GND density")
    min_points: int = Field(default=5, ge=1, description="Smaller grains count as unindexed")
    fill_steps: int = Field(default=2, ge=0, le=20, description="Gaps up to twice this many points wide are filled")
    edge_grains: Literal["keep", "exclude"] = Field(default="keep", description="keep or exclude, in the grain size")
    merge_twins: bool = Field(default=False, description="If true, the grain size counts twins with their parent")
    recrystallised_spread_deg: float = Field(default=2.0, gt=0, description="Less orientation spread is recrystallised")
    load: str = Field(default="RD", description='For Schmid factors and slip transfer: "TD", "45", "ND compression"')
    strong_share: float = Field(
        default=0.3, gt=0, le=1, description="A boundary is strong from this share of the perimeter"
    )
    size_class_um: float = Field(default=3.0, gt=0, description="The width of a size class")
    size_classes: int = Field(default=31, ge=1, le=200, description="The last class is open-ended")
    orientation_classes: tuple[_Bins, _Bins, _Bins] = Field(default=(8, 6, 2), description="Bins of phi1, Phi and phi2")
    components: dict[str, str] = Field(default={}, description='Your own, as in "shear" = "{001}<110> within 10"')

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"components"}))

    def finds_same_grains(self, other: "Recipe") -> bool:
        """Tell whether two recipes differ at most in their named components, which no model learns from."""
        return self.model_copy(update={"components": other.components}) == other

    @field_validator("components")
    @classmethod
    def _known_components(cls, components: dict[str, str]) -> dict[str, str]:
        check_definitions(components)
        return components

    @field_validator("load", mode="before")
    @classmethod
    def _known_load(cls, load: AnyLoad) -> str:
        text = " ".join(map(str, np.ravel(load)))
        parse_load(text)
        return text

    @classmethod
    def raw(cls, threshold_deg: float = 10.0, **others: Any) -> "Recipe":
        """Return a recipe with no quality cut, no filling and no minimum size. `others` are further settings."""
        uncleaned = cls(threshold_deg=threshold_deg, min_confidence=0, max_mad_deg=1e9, min_points=1, fill_steps=0)
        return uncleaned.with_changes(**others)
