"""Finding a material by name or file, and deciding which phase is made of which."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure, hexagonal_kind
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats.tables.cells import read_text
from grainkg_mechanics.materials.damask_files import from_damask
from grainkg_mechanics.materials.lattices import unit_cell
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.materials.toml_files import LIBRARY, from_library, from_toml, library_name

OneMaterial = Material | str | Path
AnyMaterials = OneMaterial | Sequence[OneMaterial] | Mapping[str, OneMaterial] | None

MOST_BYTES = 5_000_000
# How a phase's name shows each metal, and the lengths of its a axis in Å. An unknown name is judged by its cell.
_METALS = {
    "AZ31": (r"magnesium|mg|az\d+", 3.17, 3.25),
    "Ti": (r"titan\w*|ti", 2.89, 3.0),
    "Zr": (r"zirc\w*|zr", 3.21, 3.27),
    "Al": (r"alumin\w*|al", 4.03, 4.06),
    "Cu": (r"copper|cu", 3.61, 3.62),
    "Ni": (r"nickel|ni", 3.51, 3.56),
    "ferrite": (r"ferrit\w*|iron|fe|steel", 2.85, 2.89),
    "austenite": (r"austenit\w*|iron|fe|steel", 3.58, 3.6),
}


def read_material(source: str | Path) -> Material:
    """Return a material of the library, or read one from a file.

    Parameters
    ----------
    source
        "Mg", "AZ31", "Ti", "Zr", "Al", "Cu", "Ni", "ferrite" or "austenite"; a TOML file; or a YAML file of DAMASK's
        with one phase.
    """
    first, *others = _read(source, None)
    if others:
        raise GrainKGError(f"{source}: it has several phases. Give the file itself to `simulate`")
    return first


def _read(source: OneMaterial, like: Material | None) -> list[Material]:
    if isinstance(source, Material):
        return [source]
    if isinstance(source, str) and (name := library_name(source)):
        return [from_library(name)]
    if not (path := Path(source)).is_file():
        raise GrainKGError(f"the material {str(source)!r} is not a file, nor in the library: {listed(LIBRARY)}")
    with errors_about(path):
        if path.stat().st_size > MOST_BYTES:
            raise GrainKGError(f"a material's file may have {MOST_BYTES // 10**6} MB. Keep only its `phase`")
        text = read_text(path).removeprefix("\ufeff")
        if path.suffix.lower() in (".yaml", ".yml"):
            return from_damask(text, path.stem, like)
        return [from_toml(text, path.stem)]


def phase_of(given: AnyMaterials) -> Phase | None:
    """Return a phase of the lattice of the first material given, for a file that names none."""
    if not (labelled := _labelled(given)):
        return None
    name, material = labelled[0][0], _read(labelled[0][1], None)[0]
    centring = {"fcc": "F", "bcc": "I"}.get(material.lattice)
    return replace(unit_cell(material.c_over_a), name=name or material.name, centring=centring)


def fits(material: Material, phase: Phase) -> bool:
    """Tell whether a phase can have the material's lattice. A cubic one of unknown centring can have either."""
    if material.lattice == "hcp":
        return phase.laue == "6/mmm"
    return phase.laue == "m-3m" and cubic_structure(phase) in (material.lattice, None)


def usual_material(phase: Phase) -> Material | None:
    """Return the library's material for a phase, if its name or else its cell shows a metal of the library."""
    possible = [name for name in _METALS if fits(from_library(name), phase)]
    named = [name for name in possible if _is_named(phase, name)]
    if not named and phase.lattice and re.fullmatch(r"(phase|cubic|hex\w*|[fb]cc|hcp|[\W\d]|m)*", phase.name.lower()):
        named = [name for name in possible if _METALS[name][1] <= phase.lattice[0] <= _METALS[name][2]]
        if phase.laue == "6/mmm":  # magnesium and zirconium have much the same a
            named = [name for name in named if (name == "AZ31") == (hexagonal_kind(phase) == "magnesium")]
    return from_library(named[0]) if named else None


def _is_named(phase: Phase, metal: str) -> bool:
    """Tell whether the phase bears the metal's name, and is no compound of it with a far larger cell."""
    words, shortest, longest = _METALS[metal]
    if phase.lattice and not 0.97 * shortest < phase.lattice[0] < 1.03 * longest:
        return False
    return bool(re.search(rf"(?<![a-z\d])({words})(?![a-z\d])", phase.name.lower()))


def choose_materials(phases: Sequence[Phase], given: AnyMaterials) -> list[Material | None]:
    """Return each phase's material: one that is given for it, or else the library's. The largest phase comes first.

    A material is for the phase that is named with it, as in "Iron bcc=ferrite.toml", or else for the one whose lattice
    it fits.
    """
    chosen: dict[int, Material] = {}
    for phase_name, source in _labelled(given):
        wanted = [n for n, phase in enumerate(phases) if phase_name.casefold() in ("", phase.name.casefold())]
        wanted = wanted or [n for n, phase in enumerate(phases) if _is_called(phase, phase_name)]
        if not wanted:
            raise GrainKGError(f"it has no phase {phase_name!r}. Its phases are: {listed(p.name for p in phases)}")
        free = [number for number in wanted if number not in chosen] or wanted
        materials = _read(source, usual_material(phases[free[0]]))
        # Those with a phase's own name go first, so that no other takes their place.
        names = [phase.name.casefold() for phase in phases]
        placed = [
            _place(m, phases, wanted, chosen) for m in sorted(materials, key=lambda m: m.name.casefold() not in names)
        ]
        if not any(placed):
            described = listed(describe(phases[number]) for number in wanted)
            raise GrainKGError(
                f"the material {materials[0].name} is {materials[0].lattice}, and fits none of: {described}"
            )
    return [chosen.get(number) or usual_material(phase) for number, phase in enumerate(phases)]


def _is_called(phase: Phase, name: str) -> bool:
    """Tell whether a name is the phase's metal, as Mg is for "Magnesium" and ferrite for "Iron bcc"."""
    usual, meant = usual_material(phase), library_name(name)
    return usual is not None and usual.name == {"Mg": "AZ31"}.get(str(meant), meant)


def describe(phase: Phase) -> str:
    """Name a phase with its lattice."""
    lattice = {"m-3m": cubic_structure(phase), "6/mmm": "hcp"}.get(phase.laue)
    return f"{phase.name} ({lattice or phase.laue})"


def _place(material: Material, phases: Sequence[Phase], wanted: list[int], chosen: dict[int, Material]) -> bool:
    """Give the material to the phase of its name, or else to the largest that it fits. Say if there was one."""
    fitting = [number for number in wanted if fits(material, phases[number])]
    if fitting and all(number in chosen for number in fitting):
        taken = phases[fitting[0]].name
        raise GrainKGError(f"both {chosen[fitting[0]].name} and {material.name} fit the phase {taken}. Give only one")
    free = [number for number in fitting if number not in chosen]
    if free:
        chosen[min(free, key=lambda number: phases[number].name.casefold() != material.name.casefold())] = material
    return bool(free)


def _labelled(given: AnyMaterials) -> list[tuple[str, OneMaterial]]:
    """Return each source with the name of its phase, or with "". Those with a name come first."""
    if isinstance(given, Mapping):
        return list(given.items())
    labelled: list[tuple[str, OneMaterial]] = []
    for source in [given] if isinstance(given, Material | str | Path) else given or []:
        if isinstance(source, str) and "=" in source and not Path(source).is_file():
            phase, _, rest = source.partition("=")
            labelled.insert(0, (phase.strip(), rest.strip()))
        else:
            labelled.append(("", source))
    return labelled
