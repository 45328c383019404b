"""The manual's examples are run, its links are followed, and its reference is that of the source."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pytest
import typer

import grainkg
from grainkg.cli import app
from grainkg.demo.formability import simulated_table
from grainkg.demo.lab import write_lab
from tests import made
from tools.manual import reference
from tools.manual.examples import PAGES, examples, pictures


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    """The practice lab with one field of each condition, and the study that the tutorial makes of it."""
    write_lab(folder := tmp_path_factory.mktemp("manual"), fields=1)
    simulated_table()[:60].to_csv(folder / "alloys.csv", index=False)  # fewer rows, for speed
    made.map_file(folder / "inbox/late.ctf", seed=100)
    study = grainkg.Study.create(folder / "az31", "off", simulated=True)
    study.ingest(folder / "maps", sheet=folder / "tests.xlsx")
    study.train("yield_MPa", model="ridge", baselines="none")
    return folder


@pytest.fixture
def in_practice(practice, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(practice, tmp_path / "reader"))


@pytest.fixture
def reader(page, in_practice, monkeypatch, server, address):
    """The page on the graph needs a local server, so its az31 is the study that has one."""
    if page != "docs/reference/graph.md":
        monkeypatch.setenv("GRAINKG_GRAPH", address)
        yield
        return
    shutil.rmtree("az31")
    Path("az31").symlink_to(server.host.path)
    added = server.host.ingest("new_map.ctf").added
    yield
    server.host.remove(*added)


@pytest.mark.neo4j
@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if any(examples(path))])
def test_the_examples_run_and_draw_the_pictures(page, reader, cli):
    for example in examples(PAGES[page]):
        if example.makes_study:
            shutil.rmtree("az31")
        if example.words is None:
            code = compile(example.text, page, "exec")
            if example.can_run:
                exec(code, {"__name__": "example"})
        elif example.can_run:
            result = cli(*example.words)
            assert result.code == 0, f"{example.text}\n{result.err}"
        else:
            command, *options = example.words
            typer.main.get_command(app).commands[command].make_context(command, options)
    assert [pattern for pattern in pictures(PAGES[page]).values() if not any(Path().glob(pattern))] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^) ]+)[^)]*\)", PAGES[page].read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), link
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], link


def test_the_readme_names_every_page():
    readme = PAGES["README.md"].read_text(encoding="utf-8")
    assert [name for name in PAGES if name != "README.md" and f"({name})" not in readme] == []


def test_the_reference_is_up_to_date():
    stale = [path.name for path, text in reference.pages().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run python -m tools.manual.reference"


def documented():
    for name, thing in reference.public_objects().items():
        yield name, reference.docstring(thing), thing
        for member_name, member in reference.members(thing).items() if inspect.isclass(thing) else ():
            yield f"{name}.{member_name}", reference.docstring(member), thing


def test_every_public_name_has_a_docstring():
    assert [name for name, text, _ in documented() if not text] == []


def test_the_docstrings_examples_hold(in_practice):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for name, text, thing in documented():
        names = vars(inspect.getmodule(thing)) | {"grainkg": grainkg}
        runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    assert runner.tries and not runner.failures
