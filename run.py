"""Set up and run the project with nothing but Python: `python run.py demo`, `test`, `lint` or `install`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / os.environ.get("VENV", ".venv")
PROGRAMS = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = PROGRAMS / ("python.exe" if sys.platform == "win32" else "python")
SOURCES = ["cypher", "kg", "mechanics", "learning", "grainkg", "dashboard"]


def run(*command, **variables):
    if code := subprocess.run([str(word) for word in command], cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(code)


def install():
    """Make the environment, unless it is newer than the list of what it needs."""
    done = ENVIRONMENT / "installed"
    if done.exists() and done.stat().st_mtime >= (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    run(PYTHON, "-m", "pip", "install", "--quiet", "uv")  # it fetches torch several times faster than pip does
    run(PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON, "--compile-bytecode", "--editable", ".[dev]")
    done.touch()


def demo():
    run(PYTHON, "-m", "grainkg", "demo", "demo-study")


def test():
    # The tests start hundreds of processes, which would each compile the source where PYTHONDONTWRITEBYTECODE is set.
    run(PYTHON, "-m", "compileall", "-q", *SOURCES)
    # Each has one thread, since they already fill the cores. tests/conftest.py puts the longest files first.
    sharing = ["--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile", "--no-loadscope-reorder"]
    run(PYTHON, "-m", "pytest", *sharing, OMP_NUM_THREADS="1", PYTHONUTF8="1")


def lint():
    run(PYTHON, "-m", "ruff", "check", ".")
    run(PYTHON, "-m", "ruff", "format", "--check", ".")
    run(PYTHON, "-m", "mypy")
    run(PROGRAMS / "lint-imports")


TASKS = {"install": lambda: None, "demo": demo, "test": test, "lint": lint}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit("grainkg needs Python 3.11 to 3.14.")
    install()
    TASKS[sys.argv[1]]()
