import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
import grainkg_cypher as cypher
from grainkg.cli.options import AsJson, Parameters, StudyPath, parse_parameters
from grainkg.cli.output import SIMULATED, print_json, print_line, print_table
from grainkg_kg.errors import counted


def query(
    text: Annotated[
        str | None, typer.Argument(metavar="[CYPHER|NAME]", help="Cypher, or the name of a ready-made query.")
    ] = None,
    parameters: Parameters = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Stop the query after this long.")] = 30,
    max_rows: Annotated[int, typer.Option(metavar="N", help="Return at most this many rows.")] = 10_000,
    show: Annotated[bool, typer.Option("--show", help="Print it for Neo4j Browser, and do not run it.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write the rows to this CSV or Parquet file.")
    ] = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Ask the study's graph a question.

    Give the name of a ready-made query, or write one in Cypher, Neo4j's query language. A query can only read. With
    neither, the ready-made queries are listed.
    """
    rows: list[dict[Any, Any]]
    if show and text:
        print_line(grainkg.Study(study).graph.for_browser(text, parse_parameters(parameters, text)))
        return
    if text is None:
        rows = [
            {"name": name, "parameters": named.defaults, "description": named.description}
            for name, named in cypher.named_queries().items()
        ]
    else:
        opened = grainkg.Study(study)
        table = opened.query(text, parse_parameters(parameters, text), timeout=timeout, max_rows=max_rows)
        rows = table.to_dict("records")
        if out:
            from grainkg_kg.formats.tables.writing import write_table

            write_table(out, table.assign(simulated=True) if opened.simulated else table)
        if opened.simulated:
            logging.getLogger("grainkg").info(SIMULATED)
    if as_json:
        print_json(rows)
    elif out and text:
        print_line(f"Wrote {counted(len(rows), 'row')} to {out}.")
    elif rows:
        print_table(rows)
    else:
        print_line("No rows.")
