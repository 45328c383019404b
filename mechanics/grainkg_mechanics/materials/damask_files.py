"""Materials from and to DAMASK's YAML files, for its law `phenopowerlaw`. DAMASK's stresses are in Pa."""

from typing import Any

import yaml

from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.notices import notify
from grainkg_mechanics.materials.interactions import interaction_lists, interaction_matrix, longest_list
from grainkg_mechanics.materials.lattices import FAMILIES, Lattice, is_twin
from grainkg_mechanics.materials.material import InteractionKind, Material
from grainkg_mechanics.materials.toml_files import with_decimal_point

_LATTICES: dict[str, Lattice] = {"hP": "hcp", "cF": "fcc", "cI": "bcc"}
# For each field of a family: DAMASK's key, its unit in ours, and the value that it takes without the key.
_REQUIRED = None
_SLIP = {
    "crss_MPa": ("xi_0_sl", 1e-6, _REQUIRED),
    "saturation_MPa": ("xi_inf_sl", 1e-6, _REQUIRED),
    "hardening_MPa": ("h_0_sl-sl", 1e-6, _REQUIRED),
    "hardening_exponent": ("a_sl", 1, _REQUIRED),
    "rate_exponent": ("n_sl", 1, _REQUIRED),
    "reference_rate": ("dot_gamma_0_sl", 1, _REQUIRED),
    "saturation_by_twins_MPa": ("f_sat_sl-tw", 1e-6, 0),
    "twin_factor": ("c_1", 1, 0),
    "twin_exponent": ("c_2", 1, 1),
}
_TWIN = {
    "crss_MPa": ("xi_0_tw", 1e-6, _REQUIRED),
    "hardening_MPa": ("h_0_tw-tw", 1e-6, _REQUIRED),
    "cross_hardening_MPa": ("h_0_tw-sl", 1e-6, 0),
    "rate_exponent": ("n_tw", 1, _REQUIRED),
    "reference_rate": ("dot_gamma_0_tw", 1, _REQUIRED),
    "slip_exponent": ("c_3", 1, 1),
    "twin_exponent": ("c_4", 1, 0),
}
_INTERACTIONS: dict[InteractionKind, str] = {
    "slip_by_slip": "h_sl-sl",
    "slip_by_twins": "h_sl-tw",  # which is itself in Pa, with no factor in front
    "twins_by_slip": "h_tw-sl",
    "twins_by_twins": "h_tw-tw",
}
_KNOWN = {"type", "references", "output", "N_sl", "N_tw", *_INTERACTIONS.values()}
_KNOWN |= {key for key, _, _ in [*_SLIP.values(), *_TWIN.values()]}
# Early releases of DAMASK 3 had a third hexagonal family, of second-order prisms.
_EARLY_HEXAGONAL = {"basal": 3, "prismatic": 3, "": 0, "pyramidal_a": 6, "pyramidal_ca1": 12, "pyramidal_ca2": 6}
_NO_SATURATION_PA = 1e18


def from_damask(text: str, name: str, like: Material | None) -> list[Material]:
    """Read a whole material.yaml, its phases, one phase, or one phase's plasticity. `like` completes the last."""
    try:
        content = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise GrainKGError(f"it is not YAML: {' '.join(str(error).split())}") from None
    content = _table(content, "the file")
    if "type" in content:
        return [_completed(content, name, like)]
    materials = []
    phases = {name: content} if "lattice" in content else _table(content.get("phase", content), "phase")
    for label, phase in phases.items():
        with errors_about(f"phase {label}"):
            materials.append(_phase(_table(phase, "a phase"), str(label)))
    if not materials:
        raise GrainKGError("it has no phase")
    return materials


def _table(value: Any, what: str) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise GrainKGError(f"{what} must be a table of keys and values, as in DAMASK's material.yaml")
    return value


def _number(value: Any, key: str) -> float:
    try:
        return float(with_decimal_point(value) if isinstance(value, str) else value)  # YAML takes 1e9 for text
    except (TypeError, ValueError, OverflowError):
        raise GrainKGError(f"`{key}` is missing" if value is None else f"`{key}` must be numbers") from None


def _numbers(value: Any, key: str) -> list[float]:
    return [_number(item, key) for item in (value if isinstance(value, list) else [value])]


def _phase(phase: dict[Any, Any], name: str) -> Material:
    if not isinstance(symbol := phase.get("lattice"), str) or symbol not in _LATTICES:
        raise GrainKGError(f"its `lattice` must be one of {listed(_LATTICES)}")
    mechanical = _table(phase.get("mechanical"), "`mechanical`")
    elastic, hexagonal = _table(mechanical.get("elastic"), "`elastic`"), symbol == "hP"
    indices = ["11", "12", "44", "13", "33"][: 5 if hexagonal else 3]
    crystal = {
        "name": name,
        "lattice": _LATTICES[symbol],
        "c_over_a": _number(phase.get("c/a"), "c/a") if hexagonal else None,
        "elastic_GPa": {f"C{ij}": _number(elastic.get(f"C_{ij}"), f"C_{ij}") / 1e9 for ij in indices},
    }
    return _with_plasticity(crystal, _table(mechanical.get("plastic", {"type": "none"}), "`plastic`"))


def _completed(plastic: dict[Any, Any], name: str, like: Material | None) -> Material:
    if plastic["type"] != "phenopowerlaw":
        raise GrainKGError("it must be a phase, or a plasticity of the type phenopowerlaw")
    if like is None:
        raise GrainKGError("it has only a plasticity. Set `phase`, or put it in a phase with `mechanical.elastic`")
    notify(name, f"it has only a plasticity, so its lattice and elastic constants are those of {like.name}")
    return _with_plasticity(like.model_dump(include={"lattice", "c_over_a", "elastic_GPa"}) | {"name": name}, plastic)


def _with_plasticity(crystal: dict[str, Any], plastic: dict[Any, Any]) -> Material:
    if plastic.get("type") == "none":
        return Material(**crystal)
    if plastic.get("type") != "phenopowerlaw":
        raise GrainKGError("its plasticity must be of the type phenopowerlaw, or none")
    plastic = {str(key).replace("gamma_dot", "dot_gamma"): value for key, value in plastic.items()}
    if unknown := [key for key in plastic if key not in _KNOWN and not key.startswith("atol")]:
        raise GrainKGError(f"grainkg's law has nothing for {listed(unknown)}")
    sizes = {name: geometry.systems for name, geometry in FAMILIES[crystal["lattice"]].items()}
    slip_sizes = {name: size for name, size in sizes.items() if not is_twin(name)}
    counts = _numbers(plastic.get("N_sl", []), "N_sl")
    early = crystal["lattice"] == "hcp" and not _fits(counts, slip_sizes) and _fits(counts, _EARLY_HEXAGONAL)
    slip = _families(plastic, "N_sl", _EARLY_HEXAGONAL if early else slip_sizes, _SLIP)
    twins = _families(plastic, "N_tw", {name: size for name, size in sizes.items() if is_twin(name)}, _TWIN)
    for family in slip.values():
        family["cross_hardening_MPa"] = 1e-6
        if family["saturation_MPa"] > _NO_SATURATION_PA / 1e7:
            family["saturation_MPa"] = None

    interactions = {}
    for kind, key in _INTERACTIONS.items():
        if (slip or "slip" not in kind) and (twins or "twins" not in kind):
            values = _numbers(plastic.get(key), key)
            # Published lists mark unused entries with -1, and some stop short.
            if len(used := {value for value in values if value >= 0}) == 1:
                values = [*used] * longest_list(crystal["lattice"])
            elif early:
                raise GrainKGError(f"its families are in an early DAMASK's order, in which `{key}` cannot be read")
            interactions[kind] = values
    material = Material(**crystal, families=slip | twins, interactions=interactions)
    interaction_matrix(material)  # which refuses a list that is too short
    return material


def _fits(counts: list[float], sizes: dict[str, int]) -> bool:
    return len(counts) <= len(sizes) and all(n in (0, size) for n, size in zip(counts, sizes.values(), strict=False))


def _families(plastic: dict[str, Any], key: str, sizes: dict[str, int], fields: dict[str, Any]) -> dict[str, Any]:
    counts = _numbers(plastic.get(key, []), key)
    if not _fits(counts, sizes):
        raise GrainKGError(f"`{key}` must give each family all of its systems or none: {list(sizes.values())}")
    families: dict[str, Any] = {}
    for place, name in enumerate(sizes):
        if place < len(counts) and counts[place]:
            families[name] = {}
            for field, (given, unit, default) in fields.items():
                value = plastic.get(given, default)
                values = _numbers(value, given) * (1 if isinstance(value, list) else len(counts))
                if place >= len(values):
                    raise GrainKGError(f"`{given}` needs a value for each family of `{key}`")
                families[name][field] = values[place] * unit
    return families


def to_damask(material: Material) -> dict[str, Any]:
    """Return the material as a phase of DAMASK 3.1's material.yaml."""
    elastic = material.elastic_GPa.model_dump(exclude={"source"}, exclude_none=True)
    mechanical: dict[str, Any] = {"output": ["F", "P", "F_p", "O"]}
    mechanical["elastic"] = {"type": "Hooke"} | {f"C_{name[1:]}": value * 1e9 for name, value in elastic.items()}
    if material.families:
        mechanical["plastic"] = _plasticity(material)
    symbol = next(symbol for symbol, lattice in _LATTICES.items() if lattice == material.lattice)
    return {"lattice": symbol} | ({"c/a": material.c_over_a} if material.c_over_a else {}) | {"mechanical": mechanical}


def _plasticity(material: Material) -> dict[str, Any]:
    plastic: dict[str, Any] = {"type": "phenopowerlaw", "output": []}
    for ending, fields in {"sl": _SLIP, "tw": _TWIN}.items():
        sizes = {name: g.systems for name, g in FAMILIES[material.lattice].items() if is_twin(name) == (ending == "tw")}
        if not (present := [material.families[name] for name in sizes if name in material.families]):
            continue
        plastic["output"].append(f"gamma_{ending}")
        plastic[f"N_{ending}"] = [size * (name in material.families) for name, size in sizes.items()]
        for field, (key, unit, _) in fields.items():
            values = [getattr(material.families.get(name, present[0]), field) for name in sizes]
            plastic[key] = [_NO_SATURATION_PA if value is None else float(f"{value / unit:.9g}") for value in values]
    by_twins = {family.cross_hardening_MPa for name, family in material.families.items() if not is_twin(name)}
    if len(by_twins) > 1:
        raise GrainKGError(f"{material.name}: DAMASK needs one cross_hardening_MPa for all the slip families")
    for kind, values in interaction_lists(material).items():
        unit = 1e6 * max(by_twins, default=0) if kind == "slip_by_twins" else 1
        plastic[_INTERACTIONS[kind]] = [value * unit for value in values]
    return plastic
