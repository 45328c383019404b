import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import grainkg
from grainkg.cli import map_options as of_maps
from grainkg.cli.options import AsJson, Formats, Out, PhaseName, Samples, Scheduler, SliceSpacing
from grainkg.cli.output import print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError

if TYPE_CHECKING:
    from grainkg_mechanics.simulation import Simulation

Materials = Annotated[
    list[str] | None,
    typer.Option(
        "--material",
        metavar="FILE|NAME",
        help="A name from `grainkg materials`, a TOML file, or a DAMASK YAML file. Repeat it for several phases, if "
        "need be as PHASE=FILE. By default each phase gets a study's calibrated one, or else the library's.",
    ),
]
_LOADS = "Such as RD, 45, 'ND compression' or biaxial."
Load = Annotated[str, typer.Option(metavar="DIR", help=_LOADS)]
Rate = Annotated[float, typer.Option(metavar="PER_S", help="The strain rate.")]
Periodic = Annotated[
    bool, typer.Option("--periodic", help="Take the map's very grid, as it is, with opposite edges joined.")
]
Coarsen = Annotated[int, typer.Option(metavar="N", help="Take only every Nth point along each axis.")]


def simulate(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Maps, grain tables or VPSC textures.")
    ] = None,
    material: Materials = None,
    load: Annotated[
        str | None, typer.Option(metavar="DIR", help=f"{_LOADS} By default RD, or the study's own load.")
    ] = None,
    strain: Annotated[float, typer.Option(metavar="X", help="The strain at the end, up to 0.05.")] = 0.02,
    rate: Rate = 1e-3,
    angles: Annotated[bool, typer.Option("--angles", help="Add the properties against the angle from RD.")] = False,
    locus: Annotated[bool, typer.Option("--locus", help="Add the yield locus.")] = False,
    periodic: Periodic = False,
    coarsen: Coarsen = 1,
    threshold: of_maps.Threshold = 10,
    raw: of_maps.Raw = False,
    min_points: of_maps.MinPoints = None,
    merge_twins: of_maps.MergeTwins = False,
    no_edge_grains: of_maps.NoEdgeGrains = False,
    map_axes: of_maps.MapAxes = "auto",
    euler_axes: of_maps.EulerAxes = "auto",
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    scan: of_maps.Scan = None,
    study: Annotated[
        Path | None,
        typer.Option(
            "--study", metavar="DIR", help="The study to simulate or, with a PATH, to take calibrated strengths from."
        ),
    ] = None,
    alloy: Annotated[
        str | None, typer.Option(metavar="NAME", help="With a PATH and --study: which of its alloys.")
    ] = None,
    sample: Samples = None,
    scheduler: Scheduler = None,
    out: Out = None,
    formats: Formats = "csv,png",
    as_json: AsJson = False,
) -> None:
    """Simulate a mechanical test by crystal plasticity.

    It gives the curve, yield, r-value and slip activity, and the strain and stress at each point of a map. With no PATH
    it simulates a study's maps and conditions, and puts the grains' results in the graph.
    """
    from grainkg.workflows.simulating import find_specimens
    from grainkg_kg.results import safe_file_name

    recipe = of_maps.recipe_from(threshold, raw, min_points, merge_twins, no_edge_grains)
    frame = grainkg.Frame(map_axes=map_axes, euler_axes=euler_axes)
    test: dict[str, Any] = {"strain": strain, "rate": rate, "angles": angles, "locus": locus, "formats": formats}
    test |= {"periodic": periodic, "coarsen": coarsen}
    if not paths:
        of_maps.refuse_for_a_study(recipe, frame, phase, slice_um, scan)
        with grainkg.cluster(scheduler):
            _simulate_study(study or Path(), material, load, as_json, samples=sample, out=out, **test)
        return
    if sample or scheduler:
        raise GrainKGError("--sample and --scheduler are for a study's maps. Give those or a PATH, not both")
    if (study and material) or (alloy and not study):
        raise GrainKGError("with a PATH, --study and --alloy give calibrated strengths, in place of a --material")
    model = grainkg.Study(study).calibrated_model() if study else None

    specimens, results = find_specimens(paths, material, recipe, frame, phase, slice_um, scan), []
    for name, read in specimens.items():
        folder = out and (out if len(specimens) == 1 else out / safe_file_name(name))
        try:
            specimen = read()
            chosen = model.materials(specimen, alloy) if model else material
            results.append(grainkg.simulate(specimen, chosen, load or "RD", name=name, out=folder, **test).summary())
        except GrainKGError as error:
            if len(specimens) == 1:
                raise
            logging.getLogger("grainkg").error("%s", error)  # one bad file does not stop the rest
    if as_json:
        print_json(results[0] if len(specimens) == 1 else results)
    elif results:
        for summary in results:
            _print_simulation(summary)
        print_line(f"Tables and figures are in {out}." if out else "For tables and figures, give --out DIR.")
    if len(results) < len(specimens):
        raise typer.Exit(1)


def _print_simulation(summary: dict[str, Any]) -> None:
    materials = ", ".join(f"{phase} as {material}" for phase, material in summary["materials"].items())
    print_line(f"Simulated {summary['load']} of {summary['sample']} to {100 * summary['strain'][-1]:.2g}%: {materials}")
    columns = {summary["specimen"]: summary} | ({"bulk": summary["bulk"]} if summary["bulk"] else {})
    names = [name for name in summary if name.endswith(("_GPa", "yield_MPa", "last_stress_MPa", "_value", "_factor"))]
    names += [name for name in summary if name.startswith("share_")]
    print_table([{"": name} | {key: _rounded(of.get(name)) for key, of in columns.items()} for name in names])
    if summary["bulk"]:
        print_line("A section's grains are columns. Hold real tests against the bulk, a 3D aggregate of its texture.")
    if summary["r_value"] is not None:
        print_line(
            "The r-value is that at the last strain. In magnesium it grows with strain, and labs read it at 8% or more."
        )
    for table in ("by_angle", "locus"):
        if table in summary:
            print_line()
            print_table([{key: _rounded(value) for key, value in row.items()} for row in summary[table]])
    print_line()


def _rounded(value: Any) -> Any:
    return round(value, 3) + 0.0 if isinstance(value, float) else value


def _simulate_study(path: Path, material: list[str] | None, load: str | None, as_json: bool, **options: Any) -> None:
    result = grainkg.Study(path).simulate(material, load, **options)
    conditions: dict[str, Simulation] = result.conditions
    if as_json:
        rows = [{"condition": name} | simulation.summary() for name, simulation in conditions.items()]
        document: dict[str, Any] = {
            "conditions": [{key: value for key, value in row.items() if key != "sample"} for row in rows]
        }
        document |= {"samples": result.samples.to_dict("records"), "notes": result.notes, "failed": result.failed}
        print_json({"simulated": True} | document)
    else:
        if conditions:
            print_line(f"Simulated {next(iter(conditions.values())).load} of each condition's pooled texture, in 3D:")
            table = result.tables()["conditions"].drop(
                columns=["specimen", "notes", *next(iter(conditions.values())).settings]
            )
            print_table([{key: _rounded(value) for key, value in row.items()} for row in table.to_dict("records")])
        if len(result.samples):
            print_line(
                f"\nThe grains of {len(result.samples)} of the maps have results. Try `grainkg query hot_grains`."
            )
        out = options["out"]
        print_line(f"Tables and figures are in {out}." if out else "For tables and figures, give --out DIR.")
    if result.failed:
        raise typer.Exit(1)
