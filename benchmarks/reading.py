"""From a .ctf file to grains and neighbours, beside mtex, each in processes of its own.

Run as `python -m benchmarks.reading MTEX_PYTHON`, naming the Python of an environment that has `mtex[numba]`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

REPEATS = 5

_TIMED = """
import json, sys, time
{imports}
seconds = []
for path in sys.argv[1:]:
    start = time.process_time(), time.perf_counter()
    {work}
    seconds.append([time.process_time() - start[0], time.perf_counter() - start[1]])
print(json.dumps(dict(grains=len(grains), pairs=len(pairs), seconds=seconds)))
"""
MTEX = _TIMED.format(
    imports="from mtex import calcGrains, degree, loadEBSD",
    work="grains = calcGrains(loadEBSD(path)['indexed'], angle=10 * degree); pairs = grains.neighbors()",
)
OURS = _TIMED.format(
    imports="import grainkg",
    work="microstructure = grainkg.reconstruct(grainkg.read_map(path), grainkg.Recipe.raw()); "
    "grains, pairs = microstructure.grains, microstructure.boundaries",
)


class Run(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: dict


def run(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024, json.loads(output))


def simulate(path, side, grains):
    """Write the map in a separate process, since a child starts with its parent's peak memory."""
    script = f"from benchmarks.simulated import *; write_map(Path({str(path)!r}), {side}, {grains})"
    subprocess.run([sys.executable, "-c", script], check=True)


def warm(python, script, *paths):
    """Return the best CPU and wall seconds for each file, in a process that has read them all before."""
    seconds = run(python, "-c", script, *paths * (1 + REPEATS)).output["seconds"][len(paths) :]
    return [min(seconds[number :: len(paths)]) for number in range(len(paths))]


def report(what, ours, theirs):
    print(f"{what:<28} grainkg {ours:7.2f}   mtex {theirs:7.2f}   ratio {theirs / ours:5.1f}")


def main(mtex_python):
    with tempfile.TemporaryDirectory() as scratch:
        simulate(path := Path(scratch) / "million.ctf", 1000, 10_000)
        simulate(large := Path(scratch) / "ten_million.ctf", 3163, 100_000)
        commands = [sys.executable, "-m", "grainkg", "grains", path, "--raw", "--json"], [mtex_python, "-c", MTEX, path]
        # In turns, so that both meet the same machine. The first round fills both compilers' caches.
        rounds = [[run(*command) for command in commands] for _ in range(1 + REPEATS)][1:]
        ours, theirs = (min(runs, key=lambda attempt: attempt.cpu) for runs in zip(*rounds, strict=True))
        counts = [(result.output["grains"], result.output["pairs"]) for result in (ours, theirs)]
        assert counts[0] == counts[1], counts
        print("A simulated map of a million points: both find {:,} grains and {:,} pairs".format(*counts[0]))
        report("Whole process, CPU s", ours.cpu, theirs.cpu)
        report("Whole process, wall s", ours.wall, theirs.wall)
        report("Peak memory, MB", ours.megabytes, theirs.megabytes)
        (ours_warm, ours_large), (theirs_warm,) = warm(sys.executable, OURS, path, large), warm(mtex_python, MTEX, path)
        report("Warm, CPU s", ours_warm[0], theirs_warm[0])
        report("Warm, wall s", ours_warm[1], theirs_warm[1])
        large_run = run(*commands[0][:4], large, "--raw", "--json")
        warm_cpu, cpu = ours_large[0], large_run.cpu
        print(f"Ten million points, warm: {warm_cpu:.2f} CPU s, {warm_cpu / ours_warm[0]:.1f} times one million")
        print(f"Whole process: {cpu:.2f} CPU s, {cpu / ours.cpu:.1f} times; {large_run.megabytes:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
