"""The library of materials, and users' own files, which have the same form."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, get_args

import tomlkit

from grainkg_kg.errors import GrainKGError, listed
from grainkg_mechanics.materials.lattices import FAMILIES
from grainkg_mechanics.materials.material import Elasticity, Family, InteractionKind, Material

LIBRARY = ("Mg", "AZ31", "Ti", "Zr", "Al", "Cu", "Ni", "ferrite", "austenite")
_SPELLINGS = {"magnesium": "Mg", "az31b": "AZ31", "titanium": "Ti", "zirconium": "Zr", "aluminium": "Al"}
_SPELLINGS |= {"aluminum": "Al", "copper": "Cu", "nickel": "Ni", "iron": "ferrite", "fe": "ferrite"}
_SPELLINGS |= {name.lower(): name for name in LIBRARY}
_KEYS = [*Material.model_fields, *Elasticity.model_fields, *Family.model_fields, *get_args(InteractionKind)]
_KEYS += ["based_on", *(name for families in FAMILIES.values() for name in families)]


_DECIMAL_COMMA = re.compile(r"""^([^#\n"']*= *)(\d+,\d+)(?= *(#.*)?\r?$)""", re.M)


def with_decimal_point(number: str) -> str:
    """Return a number with a point for its decimal comma. One such as 1,400 could be either, and is refused."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number.strip()):
        raise GrainKGError(
            f"{number} could be {number.replace(',', '')} or {number.replace(',', '.')}. Write one of those"
        )
    return number.replace(",", ".")


def library_name(text: str) -> str | None:
    """Return the library's name for a symbol or a metal's name, if it has that material."""
    return _SPELLINGS.get(text.strip().lower())


@cache
def from_library(name: str) -> Material:
    """Return a material of the library, by its exact name."""
    text = (files(__package__) / "library" / f"{name}.toml").read_text(encoding="utf-8")
    return Material(**tomllib.loads(text), basis="library")


def from_toml(text: str, name: str) -> Material:
    """Read a user's file, which may be `based_on` one of the library's and give only what differs."""
    text = _DECIMAL_COMMA.sub(lambda line: line[1] + with_decimal_point(line[2]), text)
    try:
        values = _with_usual_case(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GrainKGError(f"it is not a material's TOML file: {error}") from None
    if unknown := set(values) - {*Material.model_fields, "based_on"} | set(values) & {"basis"}:
        raise GrainKGError(f"{listed(sorted(unknown))}: no such setting")
    if "lattice" in values:
        values["lattice"] = str(values["lattice"]).lower()
    values.setdefault("name", name)
    if "based_on" in values:
        if not (base := library_name(str(values.pop("based_on")))):
            raise GrainKGError(f"`based_on` must be one of: {listed(LIBRARY)}")
        values = _changed(from_library(base).model_dump(exclude={"basis"}), values)
    material = Material(**values)
    for family, law in material.families.items():
        if law.saturation_MPa and law.saturation_MPa < law.crss_MPa:
            raise GrainKGError(f"families.{family}: saturation_MPa is under crss_MPa, so it would soften. Raise it too")
    return material


def to_toml(material: Material) -> str:
    """Return the text of a file that gives this material."""
    return tomlkit.dumps(material.model_dump(exclude_defaults=True, exclude={"basis"}))


def _with_usual_case(table: dict[str, Any]) -> dict[str, Any]:
    usual, spelled = {key.lower(): key for key in _KEYS}, {}
    for key, value in table.items():
        if (name := usual.get(key.lower(), key)) in spelled:
            raise GrainKGError(f"it gives {name} twice")
        spelled[name] = _with_usual_case(value) if isinstance(value, dict) else value
    return spelled


def _changed(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Lay the changes over the base. A changed table loses its source, and its saturation follows its strength."""
    merged = base | ({"source": ""} if "source" in base else {})
    if base.get("saturation_MPa") and isinstance(changes.get("crss_MPa"), int | float):
        merged["saturation_MPa"] *= changes["crss_MPa"] / base["crss_MPa"]
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _changed(base[key], value) if both_tables else value
    return merged
