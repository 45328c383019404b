"""No rows go, or double, unless the user says so; and notices last."""

import shutil

import pytest

import grainkg
from grainkg import GrainKGError
from grainkg_kg.study import sheets
from tests import made

JANUARY = "alloy,anneal_C,YS\nX,300,170\nX,300,173\nX,400,141\nX,400,139\n"
FEBRUARY = "alloy,anneal_C,YS\nX,300,168\nX,300,173\nX,400,144\nX,400,137\n"
CORRECTED = JANUARY.replace("139", "193")


def write_sheet(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def values(study):
    return sorted(study.measurements()["value"])


def test_a_sheet_corrected_in_a_copied_project_replaces_its_old_self(tmp_path):
    grainkg.Study.create(tmp_path / "first" / "study", "off").ingest(
        sheet=write_sheet(tmp_path / "first" / "tests.csv", JANUARY)
    )
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    study = grainkg.Study(copy / "study")
    (outcome,) = study.ingest(sheet=write_sheet(copy / "tests.csv", CORRECTED)).sheets.values()
    assert outcome == "replaced its earlier self, with 1 result changed and 0 gone"
    assert (values(study), study.status()["sheets"]) == ([141, 170, 173, 193], [str(copy / "tests.csv")])


@pytest.mark.parametrize("name", ["elsewhere/tests.csv", "tests v2.csv"])
def test_a_corrected_copy_from_elsewhere_needs_the_users_word(study, tmp_path, name):
    study.ingest(sheet=write_sheet(tmp_path / "tests.csv", JANUARY))
    assert "`replace`" in study.ingest(sheet=write_sheet(tmp_path / name, CORRECTED)).failed[0]
    assert values(study) == [139, 141, 170, 173]
    assert not study.ingest(sheet=tmp_path / name, replace=True).failed
    assert values(study) == [141, 170, 173, 193]


@pytest.mark.parametrize(
    "other", ["alloy,anneal_C,YS\nY,300,90\nY,400,80\n", "alloy,anneal_C,HV\nX,300,60\nX,300,61\nX,400,55\n"]
)
def test_a_different_sheet_saved_over_the_first_does_not_erase_it(study, tmp_path, other):
    study.ingest(sheet=write_sheet(path := tmp_path / "tests.csv", JANUARY))
    assert "4 results would go" in study.ingest(sheet=write_sheet(path, other)).failed[0]
    assert len(values(study)) == 4
    study.ingest(sheet=path, replace=True)
    assert max(values(study)) < 100


@pytest.mark.parametrize("names", [("jan/tests.csv", "feb/tests.csv"), ("lab/tests.csv", "lab/Tests.csv")])
def test_namesakes_are_both_kept_and_told_apart(study, tmp_path, names):
    for name, text in zip(names, (JANUARY, FEBRUARY), strict=True):
        assert not study.ingest(sheet=write_sheet(tmp_path / name, text)).failed
    assert len(values(study)) == 8  # 173 is in both by chance
    with pytest.raises(GrainKGError, match="could be any of 2 sheets"):
        study.remove("TESTS.csv")
    study.remove(names[0])
    assert values(study) == [137, 144, 168, 173]


def test_a_sheet_that_carries_on_from_another_counts_its_rows_once(study, tmp_path):
    study.ingest(sheet=write_sheet(tmp_path / "jan.csv", JANUARY))
    report = study.ingest(sheet=write_sheet(tmp_path / "feb.csv", JANUARY + "X,400,141\n"))
    assert values(study) == [139, 141, 141, 170, 173]
    assert "4 rows repeat those of jan.csv" in report.warnings[0]
    study.ingest(sheet=write_sheet(tmp_path / "mar.csv", JANUARY.replace("\n", ",2\n").replace("YS,2", "YS,batch")))
    assert len(values(study)) == 9


def test_a_specimens_name_used_again_for_another_alloy_replaces_nothing(study, tmp_path):
    study.ingest(sheet=write_sheet(tmp_path / "jan.csv", "sample,alloy,YS\nS1,X,170\n"))
    study.ingest(sheet=write_sheet(tmp_path / "feb.csv", "sample,alloy,YS\nS1,Y,90\n"))
    assert study.conditions()["alloy"].tolist() == ["X", "Y"]


def test_a_stored_sheet_is_parsed_once(study, tmp_path, monkeypatch):
    study.ingest(sheet=[write_sheet(tmp_path / f"{n}.csv", JANUARY.replace("X", f"X{n}")) for n in range(5)])
    calls, parse_workbook = [], sheets.parse_workbook
    monkeypatch.setattr(
        sheets, "parse_workbook", lambda *arguments: calls.append(arguments) or parse_workbook(*arguments)
    )
    assert (grainkg.Study(study.path).status()["conditions"], len(calls)) == (10, 0)
    monkeypatch.setattr(sheets, "READING_VERSION", -1)
    grainkg.Study(study.path).ingest()
    assert (grainkg.Study(study.path).status()["conditions"], len(calls)) == (10, 5)


def test_notices_are_stored_shown_later_and_can_be_accepted(study, tmp_path, cli):
    cut = made.map_file(tmp_path / "cut.ctf")
    cut.write_text("".join(cut.read_text().splitlines(keepends=True)[:500]))
    study.ingest(cut, sheet=write_sheet(tmp_path / "tests.csv", "sample,YS\ncut,120\ncut,121\ncut,broke\n"))
    cut.unlink()
    settings = study.path / "grainkg.toml"
    settings.write_text(settings.read_text().replace("threshold_deg = 10.0", "threshold_deg = 12"))
    assert study.ingest().redone == ["cut"]
    notices = study.notices().set_index("id")["text"]
    of_map, of_sheet = (
        notices.index[notices.str.contains(words)].item() for words in ("cut: it holds 490 of", "tests.csv: .*'broke'")
    )
    page = study.report(tmp_path / "report.html").read_text("utf-8")
    assert all(
        words in text
        for words in ("it holds 490 of", "not a number")
        for text in (page, cli("status", "--study", study.path).out)
    )

    assert cli("notices", "accept", of_map, "--study", study.path).code == 0
    assert "it holds 490" not in cli("status", "--study", study.path).out + cli("ingest", "--study", study.path).err
    assert of_sheet in [notice["id"] for notice in study.status()["notices"]]
    assert "it holds 490" in study.report(tmp_path / "report.html").read_text("utf-8")
    study.accept("all", accepted=False)
    assert not study.notices()["accepted"].any()
    assert "has no notice nope" in cli("notices", "accept", "nope", "--study", study.path).err
