"""What can be known of the containers with no Docker."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml

import grainkg
from grainkg_kg.graph.local import keeper
from tests.faults import free_port, wait_until

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def expanded(text, **settings):
    """Compose's defaults are written as the shell's are."""
    return subprocess.check_output(["sh", "-c", f'printf %s "{text}"'], env=settings, text=True, stderr=subprocess.PIPE)


def test_by_default_only_neo4j_runs_all_keeps_to_loopback_and_no_password_is_set():
    assert [name for name, service in SERVICES.items() if "profiles" not in service] == ["neo4j"]
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {expanded(port).split(":")[0] for port in ports} == {"127.0.0.1"}
    assert expanded(SERVICES["dashboard"]["environment"]["GRAINKG_DASHBOARD_PASSWORD"]) == ""
    with pytest.raises(subprocess.CalledProcessError):
        expanded(SERVICES["neo4j"]["environment"]["NEO4J_AUTH"])


def test_the_image_gets_what_the_wheel_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], *project["project"]["license-files"]]
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    allowed = {rule[1:] for rule in rules if rule.startswith("!")}
    assert "*" in rules
    assert allowed == {*needed, project["project"]["readme"], "pyproject.toml"}


@pytest.mark.neo4j
def test_the_services_take_in_maps_retrain_and_ask_for_the_password(study, lab, server):
    study.ingest(*lab.maps.glob("*.ctf"), sheet=lab.sheet)
    study.train("yield_MPa", model="mean")
    settings = {"NEO4J_PASSWORD": server.password, "GRAINKG_DASHBOARD_PASSWORD": "a long password"}
    settings |= {"GRAINKG_CRON": "* * * * * *", "GRAINKG_SHEET": lab.sheet.name}

    @contextmanager
    def service(name, more):
        variables = {key: expanded(value, **settings) for key, value in SERVICES[name]["environment"].items()}
        variables["GRAINKG_GRAPH"] = variables["GRAINKG_GRAPH"].replace("bolt://neo4j:7687", server.address)
        command = SERVICES[name]["command"].replace("/inbox", str(lab.sheet.parent)).replace("0.0.0.0", "127.0.0.1")
        shell = ["sh", "-c", f'exec "$0" -m grainkg {command} {more}', sys.executable]
        with subprocess.Popen(shell, cwd=study.path, env=os.environ | settings | variables) as process:
            try:
                yield process
            finally:
                process.kill()

    def http_status():
        assert dashboard.poll() is None
        with suppress(ConnectionError):
            (connection := HTTPConnection("127.0.0.1", port)).request("GET", "/")
            return connection.getresponse().status

    def has_logged():
        assert retrain.poll() is None
        return log.exists() and log.read_text()

    log, port = study.path / "retrain.log", free_port()
    with service("retrain", "--settle 0") as retrain, service("dashboard", f"--port {port}") as dashboard:
        status = wait_until(http_status, pause=0.1)
        wait_until(has_logged, pause=0.1)
        models = "MATCH (m:Model {study: $id}) RETURN m", {"id": study.graph.status()["study_id"]}
        wait_until(lambda: len(server.host.query(*models)) == 2, pause=0.1)  # the graph follows the log
    run = json.loads(log.read_text().splitlines()[0])
    assert (status, len(run["ingested"]), run["trained"], run["failed"]) == (401, 3, True, [])
    assert grainkg.Study(study.path).graph.off


def test_its_neo4j_fixes_no_heap_and_has_the_local_servers_guards():
    given = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): str(value)
        for name, value in SERVICES["neo4j"]["environment"].items()
    }
    local = dict(line.split("=") for line in keeper._CONFIGURATION.splitlines())
    guards = [name for name in local if "blocklist" in name or "csv" in name]
    assert len(guards) == 2 and all(given[name] == local[name] for name in guards)
    assert not [name for name in given if "heap" in name]
