"""A result that is not to be trusted says so, in every command that shows it."""

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg import GrainKGError
from grainkg_learning.data.examples import Examples
from grainkg_learning.data.folds import Folds
from grainkg_learning.evaluation.verdicts import weakness
from tests import made

NOISE = np.repeat([5.0, 9, 8, 3, 4, 6], 2)  # shared by the two maps of a condition


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """Six conditions, each tested along RD and TD."""
    folder = tmp_path_factory.mktemp("six")
    lab = made.lab(folder, conditions=6)
    rows = pd.read_csv(lab.sheet).assign(noise=NOISE)
    rows["by_zinc"] = 50 * rows["Zn (wt%)"] + NOISE / 10
    both = [rows.assign(direction=way, gap=NOISE + gap) for way, gap in (("RD", 0), ("TD", 40))]
    pd.concat(both).to_csv(lab.sheet, index=False)
    study = grainkg.Study.create(folder / "study", "off")
    study.ingest(lab.maps, sheet=lab.sheet)
    return study


@pytest.fixture(scope="module")
def ridge(six):
    return six.train("by_zinc", model="ridge")


@pytest.fixture
def new(tmp_path):
    return made.map_file(tmp_path / "new.ctf", seed=3, step=2)


@pytest.mark.parametrize("model", ["auto", "table"])
def test_a_gap_between_directions_does_not_make_noise_look_learnable(six, cli, new, model):
    trained = six.train("gap", model=model)
    assert trained.scores.set_index("model")["r2"]["auto"] > 0.9
    (doubt,) = trained.card["doubts"]
    assert "no better than the mean for each direction" in doubt
    for command in ("predict", "explain"):
        assert doubt in cli(command, new, "--study", six.path, "--json").err


def test_a_lead_that_rests_on_one_condition_may_be_chance():
    measured, rows = np.array([0.0, 1, 2, 3, 4, 30]), np.arange(6)
    examples = Examples(rows, rows, pd.DataFrame(index=rows), {}, pd.DataFrame({"y": measured}))
    plan, mean = Folds.of(examples, 0), (measured.sum() - measured) / 5
    assert "chance" in weakness(examples, plan, measured, np.where(rows == 5, measured, mean), plan.fitted)
    assert weakness(examples, plan, measured, (measured + mean - 1) / 2 * (rows == 5), plan.fitted) is None


def test_compare_warns_of_a_leak_and_of_noise(six):
    def notes(target, **options):
        return " ".join(six.compare(target, models=["ridge"], **options).notes)

    assert "cuts through 6 conditions" in notes("noise", group="sample")
    assert "Even the best" in notes("noise")
    assert not any(words in notes("by_zinc") for words in ("cuts through", "Even the best"))


def test_what_the_chosen_model_passes_over_is_named(six):
    card = six.train("yield_MPa", model="table").card
    assert any(note.startswith("hall-petch does not use Zn, anneal_temperature_C, texture") for note in card["notes"])
    assert not card["doubts"]


def test_the_balance_does_not_give_away_an_element(six):
    assert "Mg" not in [column["name"] for column in six.train("Zn (wt%)", model="table").card["inputs"]]


def test_fitted_values_are_not_passed_off_as_predictions(six, ridge, cli, new):
    options = ("--study", six.path, "--version", ridge.version)
    assert "fitted on c0_0" in cli("predict", "--sample", "c0_0", *options).err
    assert "fitted on" not in cli("predict", new, *options).err


@pytest.mark.parametrize(
    "row",
    [
        {"Zn": 2, "Mg": "Bal."},
        {"Zn": 2},
        {"sample": "new", "Zn (wt%)": 2},
        {"formula": "Mg-2Zn"},
        {"Zn (at%)": 0.753, "Mg (at%)": "Bal."},
    ],
)
def test_a_model_of_grains_reads_a_composition_however_it_is_written(ridge, new, row):
    (predicted,) = ridge.predict(new, sheet=row | {"anneal_temperature_C": 400, "direction": "RD"}).to_dict("records")
    assert (predicted["Mg"], predicted["Zn"], predicted["value"]) == pytest.approx((98, 2, 100), rel=0.05)


def test_a_model_of_grains_flags_or_refuses_a_sheet_that_it_cannot_follow(ridge, new):
    assert all("had Gd" in reasons for reasons in ridge.predict(new, sheet={"formula": "Mg-1.5Zn-0.1Gd"})["outside"])
    with pytest.raises(GrainKGError, match="takes wt%"):
        ridge.predict(new, sheet={"Zn (at%)": 1.5})
    with pytest.raises(GrainKGError, match="name their maps"):
        ridge.predict(sheet={"sample": "new", "Zn": 2})


def test_shap_flags_a_row_outside_the_training_data(six, cli, tmp_path):
    model = six.train("by_zinc", model="table")
    (tmp_path / "new.csv").write_text("Mg (wt%),Zn (wt%),direction\nBal.,9,RD\n")
    assert "Zn is 9" in cli("explain", "--sheet", tmp_path / "new.csv", "--study", six.path).out
    figure = model.explain(sheet=tmp_path / "new.csv")[0].waterfall()
    assert any(
        "outside the training data" in text.get_text() for text in figure.findobj(lambda a: hasattr(a, "get_text"))
    )


def test_one_is_counted_in_the_singular(study, cli, new):
    assert "Reading 1 sample\n" in cli("ingest", new, "--study", study.path).err


@pytest.mark.parametrize("kind", ["auto", "table"])
def test_each_target_gets_the_model_that_suits_it(study, tmp_path, kind):
    lab = made.lab(tmp_path, conditions=8)
    rows = pd.read_csv(lab.sheet)
    rows.assign(noise=np.repeat([5, 9, 4, 8, 3, 7, 9, 2], 2)).to_csv(lab.sheet, index=False)
    study.ingest(lab.maps, sheet=lab.sheet)
    both, alone = study.train("yield_MPa", "noise", model=kind), study.train("yield_MPa", model=kind)
    assert both.card["name"] == f"{alone.card['name']}+mean"
    predicted = both.predict().groupby("target")["value"]
    assert predicted.get_group("yield_MPa").tolist() == pytest.approx(alone.predict()["value"].tolist())
    assert predicted.get_group("noise").nunique() == 1
    assert [explanation.target for explanation in both.explain(samples="c0_0")] == ["yield_MPa", "noise"]


def test_a_change_in_what_never_varied_is_flagged(study, lab, new):
    pd.read_csv(lab.sheet).assign(**{"anneal time (min)": 30, "route": "rolled"}).to_csv(lab.sheet, index=False)
    study.ingest(lab.maps, sheet=lab.sheet)
    usual = {"Zn": 1, "anneal time (h)": 0.5, "route": "Rolled", "direction": "RD"}
    changes = {"anneal time (h)": 8, "route": "cast", "direction": "TD"}
    for name, flagged in (("mean", [False, True, True, True]), ("table", [False, True, True, False])):
        model = study.train("yield_MPa", model=name)
        rows = [usual, *(usual | {column: value} for column, value in changes.items())]
        assert ["was always" in str(model.predict(new, sheet=row)["outside"][0]) for row in rows] == flagged
