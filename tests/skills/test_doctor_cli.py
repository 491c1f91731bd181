import json

import pytest

from lorelog.cli import main
from skill_samples import GOOD, put, sample


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    for name in ("DSH_HOME", "DSH_AGENTS_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)

    def run(*words):
        return main(["skill", "doctor", "--store", "store", *words]), capsys.readouterr().out

    return run


def test_a_skill_that_will_not_load_exits_one_until_it_is_repaired(doctor, tmp_path):
    put(tmp_path, "root/colon/SKILL.md", sample("colon"))
    code, shown = doctor("root")
    assert code == 1
    assert "will not load  dsh" in shown
    assert "line 3" in shown
    code, shown = doctor("root", "--fix")
    assert code == 0
    assert "repaired" in shown
    assert not (tmp_path / "store").exists()


def test_warnings_alone_exit_zero(doctor, tmp_path):
    put(tmp_path, "root/colon/SKILL.md", sample("colon"))
    code, shown = doctor("root", "--host", "hermes", "--json")
    [skill] = json.loads(shown)["skills"]
    assert (code, skill["loads"], skill["findings"][0]["severity"]) == (0, True, "warning")


def test_without_a_root_the_store_and_the_roots_of_the_host_are_scanned(doctor, tmp_path):
    assert doctor("--host", "dsh") == (0, "No skills found in the usual roots.\n")
    for folder in (".agents/skills/a", "home/.dsh/skills/b", "store/skills/c", "home/.hermes/skills/d"):
        put(tmp_path, f"{folder}/SKILL.md", GOOD)
    assert [skill["name"] for skill in json.loads(doctor("--host", "dsh", "--json")[1])["skills"]] == ["a", "b", "c"]


def test_a_missing_root_is_refused_and_an_unknown_host_is_wrong_usage(doctor):
    code, shown = doctor("nowhere", "--json")
    assert (code, json.loads(shown)["code"]) == (1, "not-found")
    assert doctor(".", "--host", "vim")[0] == 2
