"""The manual says what the product does, and all of it."""

import json
import os
import re
import shlex
import subprocess
import sys

import attrs
import pytest

from hooked_clients import ClaudeCode
from lorelog.cli import build, main
from lorelog.core.settings import Settings
from peers import ROOT
from repositories import repository

README, DOCS = ROOT / "README.md", ROOT / "docs"
TEXT = {page: page.read_text(encoding="utf-8") for page in [README, *sorted(DOCS.rglob("*.md"))]}
AN_ID = r"\b[0-9a-f]{8,12}\b"
A_TIME = r"\d{4}-\d\d-\d\d|just now|\d+ \w+ ago"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXT[page], re.MULTILINE | re.DOTALL)


def each_page_with(language, folder=ROOT):
    pages = [page for page in TEXT if page.is_relative_to(folder) and blocks(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def commands(app, prefix="lorelog"):
    for name in app:
        if not name.startswith("-"):
            if app[name].default_command:
                yield f"{prefix} {name}", app[name]
            yield from commands(app[name], f"{prefix} {name}")


def match_output(shown, printed):
    """Each id that the manual shows, with the one printed in its place. A line of three dots stands for any lines."""
    pattern = ""
    for line in re.sub(A_TIME, "TIME", shown).splitlines():
        parts = map(re.escape, re.split(AN_ID, line))
        pattern += r"(?:.*\n)*?" if line.strip() == "..." else f"({AN_ID})".join(parts) + r" *\n"
    found = re.fullmatch(pattern, re.sub(A_TIME, "TIME", printed))
    assert found, f"The manual shows:\n{shown}\nThe command printed:\n{printed}"
    return dict(zip(re.findall(AN_ID, shown), found.groups(), strict=True))


def type_along(page, folder):
    """Runs a page's console blocks in a shell. Each command must succeed, and print what is shown, if anything is."""
    ids, exports = {}, []
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.MULTILINE):
        if command.startswith("export "):
            exports.append(command)
        script = "\n".join([*exports, re.sub(AN_ID, lambda found: ids[found[0]], command)])
        done = subprocess.run(["sh", "-c", script], cwd=folder, input="", capture_output=True, encoding="utf-8")
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        if shown:
            for example, real in match_output(shown, done.stdout).items():
                assert ids.setdefault(example, real) == real


def test_the_tutorial_can_be_typed_along(tmp_path):
    type_along(DOCS / "tutorial.md", tmp_path)
    assert (tmp_path / "practice/memories/MEMORY.md").read_text(encoding="utf-8").endswith("Docs live in site/.")


@each_page_with("console", DOCS / "how-to")
def test_a_how_to_can_be_typed_along(page, tmp_path, scratch_home, monkeypatch):
    """On the practice store, in a repository where Claude Code was used."""
    monkeypatch.setenv("LORELOG_HOME", str(tmp_path / "practice"))
    assert main(["demo", "--practice", os.environ["LORELOG_HOME"]]) == 0
    shop = repository(tmp_path / "shop", "https://example.com/acme/shop")
    (shop / "CLAUDE.md").write_text("- Indent with tabs.\n")
    old = ClaudeCode(None, shop, "old", deliver=lambda payload: {})
    old.transcript = scratch_home / ".claude/projects/shop/old.jsonl"
    old.transcript.parent.mkdir(parents=True)
    old.prompt("What is in the logo?")
    old.bash("xxd logo.png", "bash: xxd: command not found", code=127)
    old.bash("od -c logo.png", "211 P N G")
    type_along(page, shop)


def test_the_readme_shows_what_the_demo_prints(cli):
    (shown,) = blocks(README, "text")
    assert match_output(f"...\n{shown}...\n", cli("demo"))


@each_page_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("LORELOG_HOME", str(tmp_path / "store"))
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)


@each_page_with("toml")
def test_settings_examples_are_valid(page, store, configure):
    for example in blocks(page, "toml"):
        configure(example)
        assert store.settings != Settings()


def test_commands_that_cannot_be_run_here_are_at_least_well_formed():
    app = build()
    lines = [line for page in TEXT for line in re.findall(r"(?m)^lorelog (.*)", "".join(blocks(page, "sh")))]
    assert lines
    for line in lines:
        app.parse_args(shlex.split(line, comments=True), exit_on_error=False)


def test_every_command_is_documented_and_has_an_example():
    """A verb of a group, such as `lorelog note add`, is named in the group's bullet."""
    found, bullets = dict(commands(build())), TEXT[DOCS / "cli.md"].split("\n- ")
    for name in found:
        _, group, *verb = name.split()
        assert any(all(f"`{each}`" in bullet for each in [f"lorelog {group}", *verb]) for bullet in bullets), name
    assert [name for name, app in found.items() if "Example" not in app.help] == []


@pytest.mark.parametrize("table", attrs.fields(Settings), ids=lambda table: table.name)
def test_every_setting_is_documented_with_its_default(table):
    section = TEXT[DOCS / "settings.md"].partition(f"## `[{table.name}]`")[2].partition("\n## ")[0]
    for field in attrs.fields(table.type):
        default = "" if field.default in ("", ()) else f" ({json.dumps(field.default).removesuffix('.0')})"
        assert f"`{field.name}`{default}" in " ".join(section.split())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", TEXT.get(page, ""))
    return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}


def links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXT[page]):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = [(page, to, at) for page in TEXT for to, at in links(page) if not to.exists() or at not in anchors(to)]
    assert broken == []
    assert set(TEXT) - {target for target, _ in links(README)} == {README}


def test_the_code_names_only_pages_that_exist():
    sources = [path for top in ("eventlog", "projections", "tools") for path in (ROOT / top).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text(encoding="utf-8"))}
    assert named and [name for name in named if ROOT / name not in TEXT] == []
