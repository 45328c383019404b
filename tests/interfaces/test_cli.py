import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pytest

import grainkg
from grainkg.workflows.retraining import RetrainReport
from tests import made, vendors


def test_help_imports_nothing_heavy():
    script = "import sys, grainkg.cli; print({'torch', 'pandas', 'numpy', 'neo4j'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_one_map_is_analysed_without_the_slow_imports(lab):
    command = [sys.executable, "-X", "importtime", "-m", "grainkg", "grains", lab.maps / "c0_0.ctf"]
    _, compiled = (subprocess.run(command, capture_output=True, text=True, check=True).stderr for _ in range(2))
    imported = {line.rsplit("|")[-1].strip() for line in compiled.splitlines()}
    assert imported & {"numba", "pandas", "matplotlib", "h5py"} == {"numba"}


def test_a_map_is_summarised_from_python_without_the_slow_imports(lab):
    script = "import sys, grainkg as g; g.summarise(g.reconstruct(g.read(sys.argv[1]))); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script, lab.maps / "c0_0.ctf"], text=True).split()
    assert not {"pandas", "matplotlib", "torch"} & set(imported)


def test_every_public_name_can_be_imported(cli):
    assert all(getattr(grainkg, name) for name in grainkg.__all__)
    assert cli("--version").out.strip() == version("grainkg")


def test_only_learning_imports_torch(lab, tmp_path):
    ingest = "grainkg.Study.create(sys.argv[1], 'off').ingest(sys.argv[2])"
    script = f"import sys, grainkg; {ingest}; print('torch' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "s", lab.maps], text=True).strip() == "False"
    )


def test_the_journey_in_json(cli, lab, tmp_path, monkeypatch):
    keys = {"points", "indexed", "grains", "pairs", "diameter_area_weighted_um", "twin_boundary_share"}
    assert keys <= set(cli("grains", lab.maps / "c0_0.ctf", "--raw", "--json").json)
    assert cli("init", tmp_path / "s", "--graph", "off").code == 0
    monkeypatch.chdir(tmp_path / "s")
    assert len(cli("ingest", lab.maps, "--sheet", lab.sheet, "--json").json["added"]) == 6
    trained = cli("train", "--target", "yield_MPa", "--target", "elongation_pct", "--epochs", 2, "--json").json
    scored = [(row["model"], row["target"]) for row in trained["scores"]]
    assert len(scored) == len(set(scored))
    assert {(m, t) for t in ("yield_MPa", "elongation_pct") for m in (trained["model"], "auto", "mean")} < set(scored)
    assert {"split", "r2", "mae", "rmse", "mape_pct"} <= set(trained["scores"][0])
    _, first = cli("predict", lab.maps / "c0_1.ang", "--json").json
    assert (first["sample"], first["target"], first["low"], first["high"]) == ("c0_1", "elongation_pct", None, None)
    status = cli("status", "--json").json
    assert (status["samples"], status["models"]) == (6, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["status", "--study", "nowhere"], "is not a study"),
        (["init", "."], "a study already"),
        (["demo", "."], "not empty"),
        (["grains", "absent.ctf"], "absent.ctf: No such file"),
        (["grains", "absent.ctf", "--threshold", "-1"], "threshold_deg"),
        (["ingest", "--sheet", "absent.csv"], "absent.csv: No such file"),
        (["query", "RETURN 1"], "graph is off"),
        (["query", "smaples"], "no query named"),
        (["query", "samples", "--param", "x"], "NAME=VALUE"),
        (["train", "--target", "ys"], "no sheet"),
        (["predict"], "no model yet"),
    ],
)
def test_a_mistake_gives_one_message(cli, study, monkeypatch, arguments, cause):
    monkeypatch.chdir(study.path)
    result = cli(*arguments)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert cause in result.err


def test_scans_and_folders_do_not_overwrite_each_other_s_results(cli, tmp_path):
    for number in (1, 2):
        vendors.edax_h5(tmp_path / "a.h5", f"Scan {number}")
    for number in (1, 2):
        for z in range(2):
            made.map_file(tmp_path / f"Zn0.{number}" / f"{z}.ctf")
        for source in ([tmp_path / "a.h5", "--scan", f"Scan {number}"], [tmp_path / f"Zn0.{number}"]):
            cli("grains", *source, "--out", tmp_path / "out", "--format", "csv")
    names = sorted(path.name.removesuffix("_grains.csv") for path in (tmp_path / "out").glob("*_grains.csv"))
    assert names == ["Zn0.1", "Zn0.2", "a_Scan 1", "a_Scan 2"]


@pytest.mark.parametrize("option", [["--raw"], ["--threshold", 5], ["--min-points", 9], []])
def test_options_that_a_grain_table_cannot_follow_are_said(cli, tmp_path, option):
    result = cli("grains", vendors.write_as(tmp_path, "type2.txt"), *option)
    assert ("have no effect" in result.err) == bool(option)
    assert "threshold_deg" not in result.out


def test_scattered_points_have_no_results_to_write(cli, tmp_path):
    vendors.table(tmp_path / "a.csv", columns=[vendors.X**1.5 + vendors.EDAX[:, 0], vendors.Y**1.3, vendors.EDAX])
    result = cli("grains", tmp_path / "a.csv", "--phase", "Cu", "--out", tmp_path / "out")
    assert result.code == 1
    assert "no grains to write" in result.err


def test_names_are_printed_as_they_are(cli, study, tmp_path):
    result = cli("ingest", made.map_file(tmp_path / "[bold]x\x1b.ctf"), "--study", study.path)
    assert "Added (1): [bold]x?" in result.out


@pytest.mark.neo4j
def test_the_demo(cli, address, tmp_path, monkeypatch):
    train = grainkg.Study.train
    monkeypatch.setattr(grainkg.Study, "train", lambda *given, **options: train(*given, **options, epochs=3))
    result = cli("demo", tmp_path / "demo", "--graph", address, "--json").json
    score = next(row for row in result["scores"] if (row["model"], row["target"]) == (result["model"], "yield_MPa"))
    assert score["r2"] > 0.7
    assert result["simulated"]
    assert sum(row["grains"] for row in result["query"]) == result["status"]["grains"]
    assert not {row["sample"] for row in result["predictions"]} & set(grainkg.Study(tmp_path / "demo").samples().index)
    assert [row["value"] for row in result["predictions"]] == pytest.approx(
        [row["simulation"] for row in result["predictions"]], rel=0.25
    )


def test_a_schedule_stops_even_if_the_signal_lands_in_a_finaliser(cli, study, monkeypatch):
    runs, usual = [], signal.getsignal(signal.SIGTERM)

    def run(*_, **__):
        runs.append(len(runs))
        if runs[1:]:
            raise KeyboardInterrupt
        with suppress(SystemExit):  # as Python does in __del__
            signal.raise_signal(signal.SIGTERM)
        return RetrainReport()

    monkeypatch.setattr(grainkg.Study, "retrain", run)
    code = cli("retrain", "--cron", "* * * * * *", "--study", study.path).code
    signal.signal(signal.SIGTERM, usual)
    assert (code, runs) == (0, [0])
