"""Page times in a real Chromium, from a click until the page is drawn: `python -m benchmarks.dashboard`."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from playwright.sync_api import Page

import grainkg
from benchmarks.simulated import write_map
from tests.browser import PAUSE_SECONDS, browsing, go, pick, press, serving, settle

WARM_ROUNDS = 3
# For each map: the points along a side, and the grains.
STUDIES = {"29 maps, 77,000 grains": [(400, 2690)] * 29, "a million points": [(1000, 10_000), (100, 150), (100, 150)]}


def build(folder: Path, maps: list[tuple[int, int]]) -> grainkg.Study:
    (folder / "maps").mkdir()
    rows = ["sample,condition,yield_MPa"]
    for n, (side, grains) in enumerate(maps):
        step = 0.5 + 0.1 * (n % 8)
        write_map(folder / "maps" / f"map{n:02}.ctf", side, grains, n, step)
        rows.append(f"map{n:02},C{n % 8},{60 + 100 / step**0.5:.1f}")
    (folder / "tests.csv").write_text("\n".join(rows))
    study = grainkg.Study.create(folder / "study", simulated=True)
    study.ingest(folder / "maps", sheet=folder / "tests.csv")
    study.train("yield_MPa", model="ridge")
    return study


def steps(page: Page, repeat: int) -> dict[str, Callable[[], None]]:
    def pick_grain() -> None:
        page.get_by_role("spinbutton", name="Grain").fill(str(100 + repeat))
        page.keyboard.press("Enter")
        settle(page)

    def another_map() -> None:
        press(page, "Map", "tab")
        pick(page, "Colour by", ["KAM", "Grain size", "Twins", "along RD"][repeat])

    return {
        "Microstructure: the map": lambda: go(page, "Microstructure"),
        "Microstructure: another grain": pick_grain,
        "Microstructure: texture": lambda: press(page, "Texture", "tab"),
        "Microstructure: a colouring not yet seen": another_map,
        "Conditions": lambda: go(page, "Conditions"),
        "Cypher": lambda: go(page, "Cypher"),
        "Cypher: run largest_grains": lambda: press(page, "Run"),
        "Models": lambda: go(page, "Models"),
        "Predict": lambda: go(page, "Predict"),
        "Explain": lambda: go(page, "Explain"),
        "Study": lambda: go(page, "Study"),
    }


def measure(study: grainkg.Study) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    with serving(study.path) as address, browsing() as page:
        page.goto(address)
        settle(page)
        for repeat in range(1 + WARM_ROUNDS):
            for name, step in steps(page, repeat).items():
                start = time.perf_counter()
                step()
                times.setdefault(name, []).append(time.perf_counter() - start)
                assert not page.get_by_test_id("stAlertContentError").count(), name
    return times


def main() -> None:
    for name, maps in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            study = build(Path(folder), maps)
            try:
                times = measure(study)
            finally:
                study.graph.stop()
            load = f"{os.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}"
            print(f"\nSimulated, {name} ({study.status()['grains']:,} grains found); {load}")
        print(f"Each time includes up to {2 * PAUSE_SECONDS} s of waiting to see that the page has settled.")
        for step, (first, *warm) in times.items():
            print(f"{step:42} first {first:5.1f} s   warm {statistics.median(warm):4.1f} s", flush=True)


if __name__ == "__main__":
    main()
