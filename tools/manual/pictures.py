"""Draw the manual's pictures by running its examples on the practice lab. Run as `python -m tools.manual.pictures`.

Name pages, such as docs/twins.md, to redraw only theirs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import grainkg
from grainkg.demo.lab import write_lab
from tools.manual.examples import PAGES, examples, pictures

WIDTH_PIXELS = 1000


def redraw(page: Path, lab: Path) -> None:
    """Run the page's examples in the lab's folder, and keep a small copy of each picture."""
    for example in examples(page):
        if example.can_run and not example.makes_study:
            arguments = ["-c", example.text] if example.words is None else ["-m", "grainkg", *example.words]
            subprocess.run([sys.executable, *arguments], cwd=lab, check=True)
    for picture, pattern in pictures(page).items():
        image = Image.open(min(lab.glob(pattern))).convert("RGB")
        image.thumbnail((WIDTH_PIXELS, WIDTH_PIXELS), Image.Resampling.LANCZOS)
        image.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(picture, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_lab(lab := Path(folder))
        study = grainkg.Study.create(lab / "az31", simulated=True)
        try:
            study.ingest(lab / "maps", sheet=lab / "tests.xlsx")
            for name in sys.argv[1:] or PAGES:
                if pictures(PAGES[name]):
                    redraw(PAGES[name], lab)
        finally:
            study.graph.stop()
