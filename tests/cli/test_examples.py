import pytest

import fomaj
from tests.workbench.samples import MAJORITY


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_example_has_a_description_and_can_be_printed(cli):
    listed = cli("examples", "--json").json
    assert {"dyck1.fom", "parity.json"} <= {line["name"] for line in listed}
    assert all(line["description"] for line in listed)
    assert "accept" in cli("examples", "dyck1").out


def test_an_example_is_named_without_a_path(cli):
    found = cli("check", "dyck1", "(())")
    assert (found.status, found.err) == (0, "")
    assert cli("compare", "dyck1", "dyck1.json", "--up-to", 3, "--json").json[0]["names"] == [
        "dyck1.fom",
        "dyck1.json (--exact)",
    ]


def test_a_file_of_the_same_name_comes_first_and_its_absence_is_said(cli, tmp_path):
    assert "this is the example" in cli("check", "dyck1.fom", "()").err
    (tmp_path / "dyck1.fom").write_text(MAJORITY)
    assert cli("check", "dyck1.fom", "a").status == 0
    assert "not the file dyck1.fom" in cli("check", "dyck1", "()").err
    assert cli("check", "./dyck1", "()").status == 2


def test_a_near_miss_is_named(cli, tmp_path):
    (tmp_path / "mine.fom").write_text(MAJORITY)
    assert "did you mean `dyck1`" in cli("check", "dyk1", "()").err
    assert "did you mean `mine.fom`" in cli("check", "mine", "a").err


def test_python_takes_the_same_names_but_never_in_place_of_a_file():
    assert fomaj.load("dyck1").accepts("()") and fomaj.Transformer.load("dyck1").accepts("()")
    with pytest.raises(fomaj.FomajError, match=r"cannot read dyck1\.fom"):
        fomaj.load("dyck1.fom")
