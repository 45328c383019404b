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

TIMEOUT_S = 30.0
MEMORY_LIMIT_BYTES = 2_000_000_000

_SLOWEST_BYTES_PER_S = 100_000


def read_in_subprocess(script: Path, path: Path, read_bytes: int = 0) -> Any:
    """Run a script on a file in a subprocess, and return the JSON that it prints.

    The limits on time and memory grow with `read_bytes`, which is how much of the file the script has to read.
    """
    seconds, most_bytes = TIMEOUT_S + read_bytes / _SLOWEST_BYTES_PER_S, MEMORY_LIMIT_BYTES + 20 * read_bytes
    # -P keeps the modules beside the script from shadowing those of the standard library.
    command = [sys.executable, "-P", str(script), str(path)]
    deadline = time.monotonic() + seconds
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while (output := _poll_output(process)) is None:
                if time.monotonic() > deadline:
                    raise GrainKGError(f"it is damaged: it could not be read in {seconds:.0f} s")
                if _resident_bytes(process.pid) > most_bytes:
                    raise GrainKGError(f"reading it takes more than the limit of {most_bytes / 1e9:.2g} GB of memory")
        finally:
            process.kill()
    if process.returncode:
        error_lines = [line for line in output[1].decode(errors="replace").splitlines() if "BACKTRACE" not in line]
        cause = "".join(error_lines[-1:])[:200] or "the library that reads it stopped"
        raise GrainKGError(f"it is damaged or cut short ({cause})")
    return json.loads(output[0])


def _poll_output(process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes] | None:
    with suppress(subprocess.TimeoutExpired):
        return process.communicate(timeout=0.05)
    return None


def _resident_bytes(pid: int) -> int:
    """Return the memory of a process and its children: on Windows, a venv's Python starts the real one."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(member.memory_info().rss for member in (process, *process.children()))
    return 0
