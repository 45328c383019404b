"""The manual's examples are run, and its links are followed."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import typer

import grainkg
from grainkg.cli import app
from grainkg.demo.formability import simulated_table
from grainkg.demo.lab import write_lab
from tests import made, vendors

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# These run until stopped or need a cluster, so only their options are checked. Other tests start them.
NOT_RUN = re.compile(r"grainkg dashboard|--cron|--scheduler|--graph bolt|^torchrun|dask_jobqueue", re.M)


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """Simulated files, under the names that the manual uses."""
    lab = made.lab(folder := tmp_path_factory.mktemp("manual"), conditions=4, maps=1)
    (lab.maps / "c0_0.ctf").rename(lab.maps / "z1_250_a.ctf")
    tests = pd.read_csv(lab.sheet).replace("c0_0", "z1_250_a")
    tests.to_excel(folder / "tests.xlsx", index=False)
    tests.iloc[:1, 2:6].to_csv(folder / "new_alloy.csv", index=False)
    for name in ("map.ctf", "new_map.ctf", "inbox/late.ctf", "sections/1.ctf", "sections/2.ctf"):
        made.map_file(folder / name, seed=100)
    vendors.cpr(folder / "map.cpr")
    vendors.table(folder / "points.txt")
    alloys = simulated_table()
    alloys[:60].to_csv(folder / "alloys.csv", index=False)
    alloys[60:63].to_csv(folder / "new.csv", index=False)
    study = grainkg.Study.create(folder / "az31", "off", simulated=True)
    study.ingest(lab.maps, sheet=folder / "tests.xlsx")
    study.train("yield_MPa", model="ridge")
    return folder


@pytest.fixture
def reader(page, readers_files, tmp_path, monkeypatch, server, address):
    """In a copy of those files. The page on the graph needs a local server, so its az31 is the study that has one."""
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    if page == "tutorial.md":
        shutil.rmtree("maps")
        write_lab(Path(), fields=1)
    if page != "graph.md":
        monkeypatch.setenv("GRAINKG_GRAPH", address)
        yield
        return
    shutil.rmtree("az31")
    Path("az31").symlink_to(server.host.path)
    added = server.host.ingest("new_map.ctf").added
    yield
    server.host.remove(*added)


def check_options(words):
    typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])


@pytest.mark.neo4j
@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if "grainkg" in repr(examples(path))])
def test_the_examples_run(page, reader, cli):
    checked = 0
    for language, block in examples(PAGES[page]):
        commands = [line for line in block.splitlines() if re.match(r"(torchrun .* )?grainkg ", line)]
        for text in commands if language == "sh" else [block]:
            runs = not NOT_RUN.search(text)
            if runs and re.search(r'init az31|create\("az31"', text):
                shutil.rmtree("az31")
            if language == "python":
                code = compile(text, page, "exec")
                exec(code, {}) if runs else None
            else:
                words = shlex.split(text.partition("grainkg ")[2], comments=True)
                check_options(words)
                assert not runs or (result := cli(*words)).code == 0, f"{text}\n{result.err}"
            checked += 1
    assert checked


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", PAGES[page].read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / (file or page)
        assert target.exists(), link
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings], link


def test_the_manual_names_every_page_command_and_public_name():
    readme, reference = (PAGES[name].read_text(encoding="utf-8") for name in ("README.md", "reference.md"))
    assert [name for name in PAGES if name != "README.md" and f"(docs/{name})" not in readme] == []
    names = [*typer.main.get_command(app).commands, *grainkg.__all__, *dir(grainkg.Study), *dir(grainkg.Model)]
    assert [name for name in names if name[0] != "_" and not re.search(rf"[`.]{name}\b", reference)] == []
