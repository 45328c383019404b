"""The examples and pictures in the manual's pages."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {path.relative_to(ROOT).as_posix(): path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
# These run until stopped or need a cluster. Other tests start them.
_NOT_RUN = re.compile(r"grainkg dashboard|--cron|--scheduler|--graph bolt|^torchrun|dask_jobqueue", re.M)


class Example(NamedTuple):
    """One command or one block of Python. A command has the `words` that follow `grainkg`."""

    text: str
    words: list[str] | None

    @property
    def can_run(self) -> bool:
        """Whether it ends by itself, on one machine."""
        return not _NOT_RUN.search(self.text)

    @property
    def makes_study(self) -> bool:
        """Whether it makes the study `az31`, which other examples expect to find."""
        return self.can_run and bool(re.search(r'init az31|create\("az31"', self.text))


def examples(page: Path) -> Iterator[Example]:
    """Yield a page's grainkg commands and blocks of Python, in order."""
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if language == "python":
            yield Example(block, None)
            continue
        for line in block.splitlines():
            if re.match(r"(torchrun .* )?grainkg ", line):
                yield Example(line, shlex.split(line.partition("grainkg ")[2], comments=True))


def pictures(page: Path) -> dict[Path, str]:
    """Return each picture that the page's examples draw, with a pattern for the file that they write."""
    found = re.findall(r'!\[[^\]]*\]\((\S+) "([^"]+)"\)', page.read_text(encoding="utf-8"))
    return {page.parent / picture: pattern for picture, pattern in found}
