"""The manual says what the product does, and all of it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from lorelog.cli import build
from lorelog.core.settings import Settings
from peers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = {page: page.read_text(encoding="utf-8") for page in PAGES}
MANUAL = "\n".join(TEXT.values())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXT[page], re.MULTILINE | re.DOTALL)


def commands(app, prefix="lorelog"):
    for name in app:
        if not name.startswith("-"):
            if app[name].default_command:
                yield f"{prefix} {name}", app[name]
            yield from commands(app[name], f"{prefix} {name}")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("LORELOG_HOME", str(tmp_path / "store"))
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)


def test_the_session_in_the_readme_is_real(cli):
    """Ids differ from run to run, so each is matched to the one printed in its place."""
    (session,) = blocks(ROOT / "README.md", "console")
    an_id, real = re.compile(r"\b[0-9a-f]{8}\b"), {}
    for command, expected in re.findall(r"^\$ lorelog (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        printed = cli(*shlex.split(an_id.sub(lambda found: real[found[0]], command)))
        assert an_id.sub("ID", printed) == an_id.sub("ID", expected)
        real.update(zip(an_id.findall(expected), an_id.findall(printed), strict=True))
    assert real


def test_every_command_is_documented_and_has_an_example():
    found = dict(commands(build()))
    assert [name for name in found if f"`{name}" not in TEXT[ROOT / "docs/cli.md"]] == []
    assert [name for name, app in found.items() if "Example" not in app.help] == []


def test_every_setting_is_documented():
    names = [field.name for table in attrs.fields(Settings) for field in attrs.fields(table.type)]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
    assert [t.name for t in attrs.fields(Settings) if f"`[{t.name}]`" not in TEXT[ROOT / "docs/settings.md"]] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_settings_examples_are_valid(page, store, configure):
    for example in blocks(page, "toml"):
        configure(example)
        assert store.settings != Settings()


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", TEXT[page])}
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
    assert {ROOT / Path(link) for page, link in links if page.name == "README.md"} >= set(PAGES[1:])
