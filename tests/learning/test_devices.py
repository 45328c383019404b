"""One setting for the device, and a GPU that fails. The GPU here is feigned: only our own decisions are tested."""

import sys

import pytest
import torch

import grainkg
from grainkg_kg.notices import collecting_notices
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.models.networks import devices, fitting
from tests import made

NETWORK = {"model": "hggat-sym", "epochs": 2, "ensemble": 1, "baselines": "none"}


@pytest.fixture(scope="module")
def networked(tmp_path_factory):
    lab = made.lab(folder := tmp_path_factory.mktemp("devices"), conditions=4, maps=1)
    study = grainkg.Study.create(folder / "study", "off")
    study.ingest(lab.maps, sheet=lab.sheet)
    study.train("yield_MPa", **NETWORK, device="cpu")
    return study


@pytest.fixture
def card(monkeypatch):
    """A card that torch sees, and whose first kernel fails. It is the list of the times that it was tried."""
    tried = []
    monkeypatch.delenv("GRAINKG_DEVICE", raising=False)
    monkeypatch.setattr(devices.torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices.torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_fault_of", lambda gpu: tried.append(gpu) or "no kernel image is available")
    return tried


def test_each_way_of_asking_for_the_cpu_keeps_off_the_card(networked, card, cli, monkeypatch):
    for command in ("predict", "explain", "retrain"):
        assert cli(command, "--device", "cpu", "--study", networked.path).code == 0
    with monkeypatch.context() as patch:
        patch.setenv("GRAINKG_DEVICE", "cpu")
        networked.model().predict()
    StudyFolder(networked.path).change_settings(device="cpu")
    networked.model().predict()
    StudyFolder(networked.path).change_settings(device="auto")
    assert not card
    result = cli("predict", "--study", networked.path)
    assert card and result.code == 0 and "no kernel image" in result.err and "CPU" in result.err


def test_a_card_that_runs_out_of_memory_gives_way_to_the_cpu(networked, monkeypatch):
    expected, fit = networked.model(1).held_out["value"].tolist(), fitting._fit_members_here

    def on_a_small_card(*arguments):
        if arguments[-1].type == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return fit(*arguments)

    monkeypatch.setattr(fitting, "choose_device", lambda: torch.device("cuda", 0))
    monkeypatch.setattr(fitting, "_fit_members_here", on_a_small_card)
    with collecting_notices() as notices:
        model = networked.train("yield_MPa", **NETWORK, device="cpu")
    assert model.held_out["value"].tolist() == pytest.approx(expected)
    assert any("ran out of memory" in notice.cause for notice in notices)


def test_compare_goes_on_without_xgboost(networked, cli, monkeypatch):
    from grainkg_learning.design import comparison

    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.setattr(comparison, "FORMABILITY_MODELS", ["svr", "xgboost"])
    monkeypatch.setattr(comparison, "STACK", "svr")
    assert "libomp" in networked.compare("yield_MPa").notes[0]
    refused = cli("compare", "--target", "yield_MPa", "--models", "xgboost", "--study", networked.path)
    assert refused.code == 1 and "libomp" in refused.err
