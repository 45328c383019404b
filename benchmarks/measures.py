"""KAM and the ODF of a million points, beside mtex. Run as `python -m benchmarks.measures MTEX_PYTHON [MAP...]`.

For each further map, it also prints both programs' mean KAM and texture index.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.reading import report, run, simulate

_TIMED = """
import json, sys, time, numpy as np
{prepare}
results = dict()
for name, work in dict(kam=lambda: {kam}, index=lambda: {index}).items():
    seconds = []
    for _ in range(int(sys.argv[2])):
        start = time.process_time(), time.perf_counter()
        value = float(work())
        seconds.append([time.process_time() - start[0], time.perf_counter() - start[1]])
    results[name] = [value, *min(seconds)]
print(json.dumps(results))
"""
MTEX = _TIMED.format(
    prepare="from mtex import calcDensity, degree, loadEBSD, textureIndex\n"
    "whole = loadEBSD(sys.argv[1]); ebsd = whole['indexed']\n"
    "main = ebsd[ebsd.phaseId == np.bincount(ebsd.phaseId).argmax()].orientations",
    kam="np.nanmean(np.asarray(whole.KAM(threshold=5 * degree))) / degree",
    index="textureIndex(calcDensity(main, halfwidth=10 * degree))",
)
OURS = _TIMED.format(
    prepare="import grainkg; ebsd = grainkg.read_map(sys.argv[1])",
    kam="np.nanmean(grainkg.kam(ebsd))",
    index="grainkg.odf(ebsd).texture_index",
)


def both(mtex_python, path, repeats):
    return [
        run(python, "-c", script, path, repeats).output
        for python, script in ((sys.executable, OURS), (mtex_python, MTEX))
    ]


def main(mtex_python, *maps):
    with tempfile.TemporaryDirectory() as scratch:
        simulate(million := Path(scratch) / "million.ctf", 1000, 10_000)
        ours, theirs = both(mtex_python, million, 6)
        for name, title in (("kam", "KAM"), ("index", "ODF")):
            print(f"{title} of a simulated million points: {ours[name][0]:.4f}, and by mtex {theirs[name][0]:.4f}")
            report("  CPU ms", 1000 * ours[name][1], 1000 * theirs[name][1])
            report("  Wall ms", 1000 * ours[name][2], 1000 * theirs[name][2])
    for path in maps:
        ours, theirs = both(mtex_python, path, 1)
        print(Path(path).name, *(f"{name} {ours[name][0]:.4f}, mtex {theirs[name][0]:.4f};" for name in ours))


if __name__ == "__main__":
    main(*sys.argv[1:])
