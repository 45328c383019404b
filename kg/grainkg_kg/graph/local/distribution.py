"""Getting Neo4j Community and a Java to run it. Neo4j is GPL-3, so it is fetched and never bundled."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from grainkg_kg._runtime.files import cache_folder, digest, file_digest
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import progress

NEO4J_VERSION = "5.26.30"
JAVA_VERSIONS = (17, 21)


def fetch_neo4j() -> Path:
    """Return the folder of Neo4j's jars, fetching any that are missing and checking them against pinned hashes."""
    lines = files(__package__).joinpath("jars.txt").read_text(encoding="utf-8").splitlines()
    pinned = dict(line.split() for line in lines if not line.startswith("#"))
    folder = cache_folder() / f"neo4j-{NEO4J_VERSION}-{digest(pinned)[:8]}"
    folder.mkdir(parents=True, exist_ok=True)

    def jar_path(coordinates: str) -> Path:
        return folder / f"{coordinates.replace(':', '-')}.jar"

    if all(jar_path(coordinates).exists() for coordinates in pinned):
        return folder
    from jgo.maven import MavenContext

    mirror = os.environ.get("GRAINKG_MAVEN_MIRROR")
    with (
        progress(f"Fetching Neo4j {NEO4J_VERSION}, once (125 MB)", len(pinned)) as advance,
        FileLock(folder / "lock"),
        tempfile.TemporaryDirectory(dir=folder) as scratch,
    ):
        remote = {"mirror": mirror.rstrip("/")} if mirror else None
        maven = MavenContext(repo_cache=Path(scratch), local_repos=[], remote_repos=remote, timeout=60)

        def fetch(coordinates: str) -> None:
            if not jar_path(coordinates).exists():
                group, artifact, version, *classifier = coordinates.split(":")
                try:
                    jar = maven.project(group, artifact).at_version(version).artifact(*classifier).resolve()
                except (OSError, RuntimeError) as error:
                    cause = "it is not there" if isinstance(error, RuntimeError) else type(error).__name__
                    origin = "GRAINKG_MAVEN_MIRROR" if mirror else "Maven Central"
                    raise GrainKGError(f"{artifact} could not be fetched from {origin} ({cause})") from error
                if file_digest(jar) != pinned[coordinates]:
                    raise GrainKGError(f"the download of {artifact} does not match its pinned checksum")
                jar.replace(jar_path(coordinates))
            advance()

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(fetch, pinned))
    return folder


def find_java() -> Path:
    """Return GRAINKG_JAVA, or the system's Java if Neo4j supports it, or else one fetched for the purpose."""
    if chosen := os.environ.get("GRAINKG_JAVA"):
        if _java_version(chosen) not in JAVA_VERSIONS:
            raise GrainKGError(f"GRAINKG_JAVA is {chosen}, which is not Java 17 or 21")
        return Path(shutil.which(chosen) or chosen).absolute()
    home = os.environ.get("JAVA_HOME")
    for java in (home and shutil.which("java", path=Path(home) / "bin"), shutil.which("java")):
        if java and _java_version(java) in JAVA_VERSIONS:
            return Path(java).absolute()
    import cjdk

    try:
        return cjdk.java_home(vendor="temurin-jre", version="21", cache_dir=cache_folder() / "java") / "bin" / "java"
    except (cjdk.CjdkError, OSError) as error:
        raise GrainKGError("Java 17 or 21 is not installed, and fetching it failed") from error


def _java_version(java: str) -> int | None:
    try:
        banner = subprocess.run(
            [java, "-version"], capture_output=True, errors="replace", timeout=30, check=True
        ).stderr
    except (OSError, subprocess.SubprocessError):
        return None
    match = re.search(r'version "(\d+)', banner)
    return int(match[1]) if match else None
