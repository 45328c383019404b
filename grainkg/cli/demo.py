import logging
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from grainkg.cli.options import AsJson
from grainkg.cli.output import print_json, print_line, print_table
from grainkg.cli.predict import print_predictions
from grainkg.cli.train import print_training, training_report

TARGETS = ("yield_MPa", "stress_at_2pct_MPa")
QUESTION = """\
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM]-(s:Sample)-[:HAS_GRAIN]->(g:Grain)
WITH c, count(g) AS grains, sum(g.diameter_um * g.area_um2) / sum(g.area_um2) AS diameter
MATCH (c)-[:MEASURED]->(m:Measurement {property: 'yield_MPa'})
RETURN c.texture AS texture, count(c) AS sheets, sum(grains) AS grains,
       avg(diameter) AS diameter_um, avg(m.value) AS yield_MPa
ORDER BY yield_MPa DESC"""


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    graph: Annotated[str, typer.Option(metavar="local|off|URI", help="Where its Neo4j runs.")] = "local",
    as_json: AsJson = False,
) -> None:
    """Build a study from simulated magnesium sheet, then query, train and predict."""
    from grainkg.demo import formability, open_demo_study, open_formability_study, write_demo_files
    from grainkg.demo.lab import write_lab
    from grainkg_kg.graph.local.server import GraphUnavailable

    log = logging.getLogger("grainkg")

    def heading(text: str) -> None:
        if as_json:
            log.info(text)
        else:
            print_line(f"\n{text}")

    study = open_demo_study(folder, graph)
    study.graph.launch()
    heading("1. Writing simulated magnesium sheet as .ctf and .ang maps, with a sheet of simulated tensile tests")
    files = write_demo_files(study.path / "inputs")
    try:
        if not study.graph.off:
            study.graph.sync()
    except GraphUnavailable as error:
        log.warning("%s. The demo carries on with the graph off.", error)
        study.graph.use("off")

    heading("2. Reconstructing the grains" + ("" if study.graph.off else ", and loading them into Neo4j"))
    if study.ingest(files.maps, sheet=files.sheet).failed:
        raise typer.Exit(1)
    status = study.status()
    heading(f"{status['samples']} samples, {status['grains']:,} grains, {status['pairs']:,} boundaries (simulated)")

    answer: list[dict[Any, Any]] = []
    if study.graph.off:
        heading("3. No Cypher query: the graph is off")
    else:
        heading(f"3. Asking the graph which texture is strongest (simulated)\n\n{QUESTION}\n")
        answer = study.query(QUESTION).to_dict("records")
        if not as_json:
            print_table(answer)

    heading("4. Training the graph network hggat-sym, beside its baselines")
    model = study.train(*TARGETS, model="hggat-sym", ensemble=1)
    if not as_json:
        print_training(model)

    heading("5. Predicting for simulated maps that were kept out of the study")
    predictions = model.predict(files.new_maps).merge(files.truth, on=["sample", "target"]).to_dict("records")
    if not as_json:
        print_predictions(predictions)

    heading("6. A study with only a sheet: simulated Erichsen tests of 45 alloys, and what matters for them")
    table_model = open_formability_study(folder / "formability").train(formability.TARGET)
    ranking = table_model.explain()[0].ranking.to_dict("records")
    if not as_json:
        print_training(table_model)
        print_table(ranking[:5])

    heading("7. Writing a simulated lab to practise the tutorial on: 30 maps of 6 conditions, and a workbook")
    write_lab(folder / "practice")
    if as_json:
        report = training_report(model) | {"status": study.status(), "query": answer, "predictions": predictions}
        print_json(report | {"formability": training_report(table_model) | {"ranking": ranking}})
    else:
        heading("Try next:")
        for command in _next_commands(folder, formability.TARGET, has_graph=not study.graph.off):
            print_line(f"  grainkg {command}")


def _next_commands(folder: Path, table_target: str, has_graph: bool) -> list[str]:
    def quoted(path: str) -> str:
        return shlex.quote(str(folder / path))

    practice = quoted("practice/az31")
    on_maps = ["predict YOUR_MAP.ctf", "explain --sample mg001 --out why", "train --target r_value"]
    if has_graph:
        on_maps = ["query", "query worst_predictions", *on_maps]
    on_table = [
        "explain --out why",
        f"compare --target {table_target} --out comparison",
        f"suggest --target {table_target} --limit yield_MPa=150: --bound Gd=0",
    ]
    return [
        f"init {practice} --simulated",
        f"ingest {quoted('practice/maps')} --sheet {quoted('practice/tests.xlsx')} --study {practice}",
        f"conditions --study {practice}",
        *(f"{command} --study {quoted('.')}" for command in ["status", *on_maps]),
        *(f"{command} --study {quoted('formability')}" for command in on_table),
    ]
