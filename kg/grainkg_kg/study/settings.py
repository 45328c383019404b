"""`grainkg.toml`: the settings of a study."""

import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tomlkit
from pydantic import Field, field_validator

from grainkg_kg._runtime.device import Device
from grainkg_kg._runtime.files import write_text
from grainkg_kg.ebsd.frame import Frame, migrate_format_1_frame
from grainkg_kg.ebsd.recipe import Recipe, StrictSettings
from grainkg_kg.ebsd.regions import Region
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.sheet.tables.roles import Role

STUDY_FORMAT = 3
_WHOLE_MAP = Region()
_SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")


def check_format(what: str, version: object, newest: int) -> None:
    """Refuse a study, graph or model whose format is newer than this code can read."""
    if not isinstance(version, int) or isinstance(version, bool):
        raise GrainKGError(f"the {what}'s format must be a whole number with no quotes, not {version!r}")
    if version > newest:
        raise GrainKGError(f"this {what} has format {version}, and this grainkg reads up to {newest}. Upgrade grainkg")


class Settings(StrictSettings):
    """The contents of `grainkg.toml`."""

    format: int = STUDY_FORMAT
    id: str = Field(pattern=r"^[\w-]+$", description="Marks this study's nodes in a shared database")
    graph: str = Field(default="local", description="local, off, or an address such as bolt://localhost:7687")
    idle_minutes: float = Field(default=15, gt=0, description="A local Neo4j stops after this long unused")
    device: Device = Field(default="auto", description="Where networks run: auto (a GPU if one works), cpu or cuda")
    keep_unpromoted: int = Field(default=10, ge=1, description="How many of a job's rejected retrained models are kept")
    simulated: bool = Field(default=False, description="If true, every result says that its data are simulated")
    recipe: Recipe = Field(default=Recipe(), description="After a change here, the next ingest redoes every sample")
    frame: Frame = Field(default=Frame(), description="A sheet's columns map_axes and euler_axes overrule these")
    columns: dict[str, Role] = Field(default={}, description='Corrects the role of a column, as in "Ag" = "measured"')
    maps: dict[str, str] = Field(default={}, description='Points a row at its map, as in "scan 7" = "AZ31_1"')
    regions: dict[str, Region] = Field(default={}, description="What `grainkg crop` keeps of each sample, in µm")

    def region_of(self, sample: str) -> Region:
        """Return the part of a sample's map that is analysed."""
        found = (region for name, region in self.regions.items() if sample_key(name) == sample_key(sample))
        return next(found, _WHOLE_MAP)

    @field_validator("graph")
    @classmethod
    def _validate_graph(cls, graph: str) -> str:
        if graph.strip().lower() in ("local", "off"):
            return graph.strip().lower()
        if "@" in graph:
            raise GrainKGError("the graph's address must hold no password. Set NEO4J_USERNAME and NEO4J_PASSWORD")
        try:
            address = urlsplit(graph.strip())
            if address.scheme in _SCHEMES and address.hostname and address.port != 0:
                return graph.strip()
        except ValueError:
            pass
        raise GrainKGError(f"the graph must be local, off, or a bolt:// or neo4j+s:// address, not {graph!r}")


def read_settings(path: Path) -> Settings:
    """Read and validate a settings file of any released format."""
    with errors_about(path):
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise GrainKGError(str(error)) from error
        check_format("study", values.get("format", STUDY_FORMAT), STUDY_FORMAT)
        if values.get("format") == 1 and isinstance(frame := values.get("frame"), dict):
            values["frame"] = migrate_format_1_frame(frame)
        return Settings(**values)


def write_settings(path: Path, settings: Settings) -> None:
    """Write a new settings file, with each setting's description as its comment."""
    write_text(path, tomlkit.dumps(_fill_table(settings, tomlkit.document())))


def change_settings(path: Path, **changes: Any) -> None:
    """Change some settings, in today's format, and keep the user's comments."""
    checked = read_settings(path).with_changes(**changes, format=STUDY_FORMAT)
    values = checked.model_dump(mode="json", include={*changes, "format", "frame"}, exclude_none=True)
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    _update_table(document, values)
    write_text(path, tomlkit.dumps(document))


def _update_table(table: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, dict) and isinstance(table.get(name), dict):
            for gone in set(table[name]) - set(value):
                del table[name][gone]
            _update_table(table[name], value)
        elif table.get(name) != value:
            table[name] = value


def _fill_table(settings: StrictSettings, table: Any) -> Any:
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        entry = _fill_table(value, tomlkit.table()) if isinstance(value, StrictSettings) else tomlkit.item(value)
        table[name] = entry.comment(field.description) if field.description else entry
    return table
