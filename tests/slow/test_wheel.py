"""The built wheel, in the place of the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE_ROOTS = ["cypher", "kg", "learning", "dashboard"]
PACKAGES = [ROOT / "grainkg", *(ROOT / name / f"grainkg_{name}" for name in SOURCE_ROOTS)]

SCRIPT = """
import json, sys
import cypher, dashboard, kg, learning
import grainkg, grainkg_cypher, grainkg_dashboard

study = grainkg.Study.create("study", "off")
study.ingest("maps", sheet="tests.csv")
predictions = study.train("yield_MPa", model="hall-petch").predict("maps/c0_0.ctf")
print(json.dumps({
    "owners": [module.OWNER for module in (cypher, dashboard, kg, learning)],
    "files": [module.__file__ for name, module in sys.modules.items() if name.startswith("grainkg")],
    "values": predictions["value"].tolist(),
}))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder into which the wheel has been unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def files_in(package):
    paths = [path for path in package.rglob("[!.]*") if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(package) for path in paths}


def test_all_that_it_installs_bears_our_name(installed):
    assert [path.name for path in installed.iterdir() if not path.name.startswith("grainkg")] == []


def test_it_has_every_file_of_every_package(installed):
    for package in PACKAGES:
        assert files_in(installed / package.name) == files_in(package)
        assert (installed / package.name / "py.typed").exists()
    for name in ("*.cypher", "jars.txt", "report.html", "sign_in.html", "magnesium.npz", "properties.csv"):
        assert list(installed.rglob(name)), name


def borrow_compiled_kernels(installed):
    """Compiling would take half a minute. Numba accepts its cache for a source of the same size and time."""
    for package in PACKAGES:
        for source in package.rglob("*.py"):
            shutil.copystat(source, installed / source.relative_to(package.parent))
        for cached in package.rglob("__pycache__/*.nb[ic]"):
            (copy := installed / cached.relative_to(package.parent)).parent.mkdir(exist_ok=True)
            shutil.copy(cached, copy)


def test_it_works_beside_a_user_s_modules_that_are_named_like_our_folders(installed, lab):
    borrow_compiled_kernels(installed)
    folder = lab.sheet.parent
    for name in SOURCE_ROOTS:
        (folder / f"{name}.py").write_text("OWNER = 'user'\n")
    (folder / "script.py").write_text(SCRIPT)
    # With -S Python reads no .pth file, so the editable install is out of its reach and the libraries are not.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(installed), *site.getsitepackages()])}
    printed = subprocess.check_output([sys.executable, "-S", "script.py"], cwd=folder, env=environment)

    result = json.loads(printed)
    assert result["owners"] == ["user"] * 4
    assert all(Path(file).is_relative_to(installed) for file in result["files"])
    assert result["values"] == pytest.approx([60 + 100 / 0.6**0.5], rel=0.15)
