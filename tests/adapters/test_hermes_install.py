"""`lorelog install hermes` and `status` with the real Hermes, whose Python has no lorelog."""

import json
import sysconfig

import pytest

import releases
from acts import files_under
from hermes_home import HermesHome, call, long_lived, results
from model_server import ModelServer, text_of

pytestmark = pytest.mark.peer

SKILL = "---\nname: ship-docs\ndescription: Publish the site\n---\n\nRun make docs.\n"


@pytest.fixture
def home(store, tmp_path):
    with ModelServer() as server:
        yield HermesHome(tmp_path / "hermes", server, store.home)


def health(home):
    [attachment] = json.loads(home.lorelog("status", "--json"))["harnesses"]
    return attachment


def with_first_release(home, folder):
    """As `pip install` of 0.1 would leave Hermes's Python."""
    (metadata := folder / "site/lorelog-0.1.0.dist-info").mkdir(parents=True)
    releases.first(folder)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: lorelog\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text("[hermes_agent.plugins]\nlorelog = lorelog.adapters.hermes\n")
    paths = [str(folder / name) for name in releases.FOLDERS]
    code = f"import site, sys\nsys.path += {paths}\nsite.addsitedir({sysconfig.get_path('purelib')!r})\n"
    (folder / "site/sitecustomize.py").write_text(code)
    return home.env | {"PYTHONPATH": str(folder / "site")}


def test_an_install_by_the_first_release_is_moved_over_and_only_one_plugin_works(home, store, tmp_path):
    config, plain = (home.path / "config.yaml").read_bytes(), home.env
    home.env = old = with_first_release(home, tmp_path / "first")
    assert "handshake passed" in home.run("python", "-P", "-m", "lorelog", "--store", store.home, "install", "hermes")
    home.env = plain
    store.lessons.add(
        title="Stale cache", mistake="Built stale.", prevention="Clear .turbo.", keywords="turbo, rebuild"
    )
    assert "to move it over" in health(home)["problems"][-1]

    def turn(fact):
        home.server.script += [call("memory", action="add", target="memory", content=fact), "Noted."]
        home.env = old
        assert "Noted." in home.ask("Please rebuild with turbo.")
        home.env = plain
        return text_of(home.server.requests[-1])

    turn("Too early.")
    home.install()
    assert turn("Builds use pnpm.").count("Clear .turbo.") == 1 and health(home)["healthy"]
    moved = (home.path / "config.yaml").read_text()
    (home.path / "config.yaml").write_text(moved + "    - lorelog\n")
    assert turn("CI is slow.").count("Clear .turbo.") == 1
    assert [(e.text, e.actor) for e in store.memory.entries("memory")][-2:] == [
        ("Builds use pnpm.", "agent"),
        ("CI is slow.", "agent"),
    ]
    (home.path / "config.yaml").write_text(moved)
    home.lorelog("uninstall", "hermes")
    assert (home.path / "config.yaml").read_bytes() == config and not any((home.path / "plugins").iterdir())


def test_a_hermes_that_does_not_load_the_plugin_is_left_as_it_was(home, store):
    (home.path / "memories").mkdir()
    (home.path / "memories/MEMORY.md").write_text("Builds use pnpm.")
    before = files_under(home.path)
    home.env["HERMES_SAFE_MODE"] = "1"
    assert "Nothing was changed" in home.lorelog("install", "hermes", code=1)
    after = files_under(home.path)
    assert {name: after[name] for name in before} == before and not list(home.path.rglob("*lorelog*"))
    assert not store.memory.entries("memory") and "Nothing yet" in home.lorelog("status")


def test_a_profile_is_attached_and_heard_by_itself(home, store):
    work = HermesHome(home.path / "profiles/work", home.server, store.home)
    home.install()
    home.lorelog("install", "hermes", "--profile", "work")
    work.ask("Hello.")
    found = json.loads(home.lorelog("status", "--json"))["harnesses"]
    assert [(one["profile"], one["healthy"]) for one in found] == [("", False), ("work", True)]


def test_status_tells_of_hidden_entries_and_of_sessions_without_the_plugin(home, store):
    home.install()
    store.memory.add("Check in with the team on Fridays.")
    home.ask("Hello.")
    [problem] = health(home)["problems"]
    assert "own scanner" in problem and store.memory.entries("memory")[0].id[:8] in problem
    store.memory.replace("Check in", "The team meets on Fridays.")
    assert (health(home)["healthy"], health(home)["version"]) == (True, "0.19.0")
    home.env["HERMES_SAFE_MODE"] = "1"
    home.ask("Hello again.")
    assert "has had 1 session that lorelog did not see" in health(home)["problems"][0]


GONE = """
import tools.fuzzy_match, tools.skill_manager_tool as skills, tools.write_approval
del tools.fuzzy_match.fuzzy_find_and_replace, tools.write_approval.evaluate_gate
del skills._find_skill, skills._background_review_preflight
skills._validate_name = lambda name, something_new: None
"""


def test_a_private_function_that_is_gone_costs_only_its_feature_and_status_names_it(home, store):
    home.install()
    home.configure(memory={"write_approval": True})
    home.server.script += [
        call("skill_manage", action="create", name="ship-docs", content=SKILL),
        call("skill_manage", action="patch", name="ship-docs", old_string="make docs", new_string="make site"),
        call("memory", action="add", target="memory", content="Builds use pnpm."),
        "Done.",
    ]
    with long_lived(home) as hermes:
        hermes(home, "evaluate", code="import run_agent" + GONE)
        hermes(home, "turn", session="s1", text="Work.")
    assert [json.loads(result)["success"] for result in results(home.server.requests[-1])] == [True] * 3
    assert "make site" in store.skills.get("ship-docs").text and len(store.proposals.pending()) == 1
    lost = health(home)["problems"]
    assert len(lost) == 5 and "does without patches that match loosely" in " ".join(lost)


def test_hermes_runs_by_itself_once_lorelog_has_been_removed(home, store, tmp_path):
    home.install()
    link = json.loads((home.path / "lorelog.json").read_text())
    (home.path / "lorelog.json").write_text(json.dumps(link | {"command": [str(tmp_path / "gone")]}))
    home.server.script += [call("memory", action="add", target="memory", content="On its own."), "Noted."]
    assert "Noted." in home.ask("Remember this.") and (home.path / "memories/MEMORY.md").read_text() == "On its own."
    assert "did not see" in health(home)["problems"][-1]
