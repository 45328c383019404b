"""Options with which Neo4j starts sooner. The tests start it about twenty times, mostly for a few seconds each."""

import subprocess

import pytest
from filelock import FileLock

import grainkg
from grainkg_kg._runtime.files import digest
from grainkg_kg.graph.local.distribution import fetch_neo4j, find_java
from grainkg_kg.graph.local.keeper import STOP_ON_INPUT
from tests import made

# Optimising the code of a server that lives for seconds would take a third of its time.
_QUICK_COMPILER = "-XX:TieredStopAtLevel=1"


def quick_start_options(cache, scratch):
    """Return a value for JAVA_TOOL_OPTIONS. Raise GrainKGError if Neo4j cannot be had.

    Much of a start goes on loading classes from the jars. So one server leaves those that it used in an archive in
    `cache`, and the others map that file.
    """
    jars, java = fetch_neo4j(), find_java()
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    if "sharing" not in banner:  # this Java cannot use archives
        return _QUICK_COMPILER
    archive = cache / f"{digest([(str(path), path.stat().st_mtime_ns) for path in (jars, STOP_ON_INPUT)], banner)}.jsa"
    with FileLock(cache / "lock"):
        if not archive.exists():
            _write_archive(archive, scratch)
    return f'{_QUICK_COMPILER} "-XX:SharedArchiveFile={archive}"'


def _write_archive(archive, scratch):
    study, unfinished = grainkg.Study.create(scratch / "study"), archive.with_suffix(".partial")
    lab = made.lab(scratch / "lab", conditions=2, maps=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", f'{_QUICK_COMPILER} "-XX:ArchiveClassesAtExit={unfinished}"')
        try:
            study.ingest(lab.maps, sheet=lab.sheet)
            study.query("samples")
        finally:
            study.graph.stop()
    unfinished.replace(archive)
