"""Running a library that can crash, hang or fill the memory on a damaged file, in a process of its own."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from grainkg_kg.errors import GrainKGError

PATIENCE_S = 30.0
MOST_BYTES = 2_000_000_000

_SLOWEST_BYTES_PER_S = 100_000


def read_apart(script: Path, path: Path, read_bytes: int = 0) -> Any:
    """The JSON that a script prints about the file. `read_bytes` of it earn more time and memory."""
    seconds, most_bytes = PATIENCE_S + read_bytes / _SLOWEST_BYTES_PER_S, MOST_BYTES + 20 * read_bytes
    # -P keeps the modules beside the script from shadowing those of the standard library.
    command = [sys.executable, "-P", str(script), str(path)]
    deadline = time.monotonic() + seconds
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while (printed := _printed(process)) is None:
                if time.monotonic() > deadline:
                    raise GrainKGError(f"it is damaged: it could not be read in {seconds:.0f} s")
                if _bytes_held(process.pid) > most_bytes:
                    raise GrainKGError(f"reading it takes more than the limit of {most_bytes / 1e9:.2g} GB of memory")
        finally:
            process.kill()
    if process.returncode:
        complaints = [line for line in printed[1].decode(errors="replace").splitlines() if "BACKTRACE" not in line]
        cause = "".join(complaints[-1:])[:200] or "the library that reads it stopped"
        raise GrainKGError(f"it is damaged or cut short ({cause})")
    return json.loads(printed[0])


def _printed(process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes] | None:
    with suppress(subprocess.TimeoutExpired):
        return process.communicate(timeout=0.05)
    return None


def _bytes_held(pid: int) -> int:
    """With its children, since on Windows an environment's Python starts the real one."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(own.memory_info().rss for own in (process, *process.children()))
    return 0
