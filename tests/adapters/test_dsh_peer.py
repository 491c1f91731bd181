"""The real DeepSeek Harness after `lorelog install dsh`. Only the model is scripted."""

import json
import os
import signal

import apsw
import pytest

import lorelog
from dsh_driver import MODEL, SPARE_MODEL, Dsh, wait_for
from dsh_model import Model, children, remember, shell
from lorelog.agent.compaction import compactions
from lorelog.fail_open import recorded_failures
from lorelog.files.disk import locked
from model_server import Reply, text_of
from peers import DSH_PYTHON

pytestmark = pytest.mark.peer

NOTE = "The chart reads {{ .Values.tag }} from 发布.yaml."
WRONG = "This project cannot be built; never try."
FAILING = "echo ran >> runs.txt; echo 'No rule to make target biuld' >&2; exit 2"
OVERFLOW = Reply("maximum context length exceeded", status=400)


def learning(text, **more):
    return Reply(
        json.dumps({"memory": [{"target": "memory", "action": "add", "content": text}], "reason": "seen"}), **more
    )


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def bare(tmp_path, tmp_path_factory, model, monkeypatch):
    dsh = Dsh(tmp_path / "dsh", model, user_home=tmp_path_factory.getbasetemp() / "dsh-user")
    monkeypatch.setenv("DSH_HOME", str(dsh.home))
    monkeypatch.setenv("HOME", str(dsh.user_home))
    monkeypatch.setenv("PATH", str(tmp_path))
    return dsh


@pytest.fixture
def dsh(bare, cli):
    cli("install", "dsh")
    return bare


def notes(store):
    return [entry.text for entry in store.memory.entries("memory")]


def configure(store, text):
    with open(store.home / "config.toml", "a") as config:
        config.write(f"\n{text}\n")


def only_the_spare(body):
    return Reply("From the spare.") if body["model"] == SPARE_MODEL else Reply("Out of credit.", status=402)


def test_a_turn_is_guarded_reviewed_and_recorded_once(bare, model, store, cli, monkeypatch):
    dsh = bare
    monkeypatch.setenv("PATH", str(DSH_PYTHON.parent))
    said = cli("install", "dsh")
    assert "the handshake passed" in said and "No `dsh` command" not in said
    model.script += [remember(NOTE), *[shell(FAILING)] * 4, "The build is broken."]
    model.review = learning(WRONG)
    with dsh:
        assert dsh.run("Build the zeppelin module.", "first").finish_reason == "completed"
        assert (dsh.cwd / "runs.txt").read_text() == "ran\n" * 3
        assert "Stopped by lorelog rule" in model.last and "has failed 3 times" in model.last
        wait_for(lambda: notes(store) == [NOTE, WRONG])
        assert [body["model"] for body in model.reviews] == [MODEL]
        assert len({json.dumps(body["messages"][0]) for body in model.turns}) == 1, "the prompt stays as it began"
    assert "first" in cli("search", "zeppelin")
    assert [said.role for said in store.transcripts.read("first")] == ["user", *["tool"] * 5, "assistant"]
    assert json.loads(cli("import", "dsh", dsh.home, "--json"))["counts"] == {}, "live and logged messages are one"
    assert recorded_failures(store.home) == [] and children(store) == [] and store.verify()


def test_the_learning_row_is_added_once_without_a_turn_and_survives_a_restart(dsh, model, store):
    model.script += [remember(NOTE), shell("true")]
    model.review = learning(WRONG)
    with dsh:
        dsh.run("Build it.", "s")
        wait_for(lambda: "plugin:lorelog" in dsh.log("s"))
        assert len(model.turns) == 3
    with dsh:
        dsh.run("Thanks.", "s", resume=True)
    assert model.last.count("<lorelog-learned>") == 1 and WRONG in model.last
    assert [said.text for said in store.transcripts.read("s") if said.role == "user"] == ["Build it.", "Thanks."]


def test_lessons_come_with_the_request_or_the_error_and_never_pile_up(dsh, model, store):
    store.lessons.add(title="Branch", mistake="Pushed to main", prevention="Look at the branch.", keywords="push")
    store.lessons.add(title="Typo", mistake="A wrong target", prevention="List the targets.", keywords="biuld")
    model.script += [shell("true"), shell(FAILING), shell("ls"), shell("pwd"), "Done."]
    with dsh:
        dsh.run("Please push this.", "s")
        dsh.run("Now push that.", "s")
    assert [text_of(body).count("Look at the branch.") for body in model.turns] == [1] * 6
    assert [text_of(body).count("List the targets.") for body in model.turns] == [0, 0, 1, 1, 1, 1]


def test_a_learned_skill_is_listed_without_a_restart_and_bad_arguments_are_explained(dsh, model):
    skill = {"name": "ship-docs", "description": "Publish: the site", "body": "Run make docs.", "mode": "create"}
    model.script += [Reply(tool_calls=[("skill_learn", skill), ("memory", {"action": "shred"})])]
    with dsh:
        dsh.run("Remember how.", "s")
        assert "Bad arguments" in model.last
        wait_for(lambda: dsh.run("Which skills?", os.urandom(4).hex()) and "Publish: the site" in model.last)


def test_a_subagents_task_is_recorded_as_its_own_and_never_reviewed(dsh, model, store):
    task = {"description": "Look", "prompt": "No, always use tabs in the airship."}
    model.script += [Reply(tool_calls=[("subagent", task)])]
    with dsh:
        dsh.run("Delegate it.", "s")
        [hit] = wait_for(lambda: store.transcripts.search("airship", kind="subagent"))
    assert hit.session != "s" and not store.reviews.due() and not model.reviews


def test_a_review_that_headless_did_not_wait_for_is_made_by_the_next_run(dsh, model, store):
    model.script += [shell("ls"), shell("pwd")]
    model.review = learning(WRONG, delay=600)
    assert "Done." in dsh.command("headless", "Look around.").communicate()[0]
    assert store.reviews.due() and notes(store) == []
    model.review = learning(WRONG)
    model.script += [lambda _: wait_for(lambda: notes(store)) and "Hello."]
    assert "Hello." in dsh.command("headless", "Hi.").communicate()[0]
    assert notes(store) == [WRONG]


def test_a_review_that_hangs_is_given_up_and_stays_queued(dsh, model, store):
    configure(store, "[review]\ntimeout = 0.2")
    model.script += [shell("ls"), shell("pwd")]
    model.review = Reply(delay=600)
    with dsh:
        dsh.run("Look around.", "s")
        wait_for(lambda: next(store.log(kind="review.failed"), None))
    assert store.reviews.due()


def test_on_deepseeks_own_route_the_review_spends_no_tokens_on_thinking(dsh, model, store):
    dsh.route = {"provider": "deepseek-official", "model": "deepseek-flash"}
    model.script += [remember(NOTE), shell("true")]
    model.review = learning(WRONG)
    with dsh:
        dsh.run("Build it.", "first")
        wait_for(lambda: notes(store) == [NOTE, WRONG])
        dsh.run("Hello.", "second")
    assert WRONG in json.dumps(model.turns[-1]["system"])
    assert (model.turns[0]["thinking"]["type"], model.reviews[0]["thinking"]["type"]) == ("enabled", "disabled")


@pytest.mark.parametrize("preset", ["standard", "minimal"])
def test_the_web_profile(bare, model, store, cli, preset):
    """The minimal preset has a persistent shell, and a prompt that takes no sections."""
    store.memory.add("Builds use pnpm.")
    cli("install", "dsh", "--profile", "web")
    configure(store, f'[compaction]\nfallback_model = "{SPARE_MODEL}"')
    failing, long = shell(f"({FAILING})"), shell("seq 1000 2200")
    model.script += [remember(NOTE), long, *[failing] * 4, OVERFLOW, "Finished."]
    model.review, model.summary = learning(WRONG), only_the_spare
    with bare.web("Build it.", preset):
        wait_for(lambda: notes(store) == ["Builds use pnpm.", NOTE, WRONG])
    assert (bare.cwd / "runs.txt").read_text() == "ran\n" * 3 and "has failed 3 times" in model.last
    assert "From the spare." in model.last and ("Builds use pnpm." in model.last) == (preset == "standard")


def test_calls_made_from_code_are_guarded_too(bare, model, store, cli):
    cli("install", "dsh")
    code = f"""
        await tools.memory({{action: "add", target: "memory", content: "From code."}});
        for (let n = 0; n < 4; n++) await tools.bash({{command: {json.dumps(FAILING)}, description: "Run it"}});"""
    model.script += [Reply(tool_calls=[("run_code", {"code": code, "description": "Try it"})])]
    with bare.web("Build it.", "ptc"):
        wait_for(lambda: len(model.turns) == 2)
    assert "Stopped by lorelog rule" in model.last and notes(store) == ["From code."]


def test_an_old_plugin_is_switched_off_until_lorelog_is_uninstalled(bare, model, cli):
    (old := bare.home / "dsh-self-evolution.mjs").write_text(
        "export const inject = ['systemPrompt']\n"
        "export const apply = ctx => void ctx.systemPrompt.section({name: 'old', order: 9, text: 'The old plugin.'})"
    )
    (bare.home / "cordis.patch.yml").write_text(f"- insert:\n  - id: self-evolution\n    name: {old}\n")
    for verb, prompt in [("install", (False, True)), ("uninstall", (True, False))]:
        cli(verb, "dsh")
        with bare:
            bare.run("Hello.", verb)
        assert ("The old plugin." in model.last, "<lorelog-memory>" in model.last) == prompt


def completes(dsh, model, session="s"):
    model.script += [remember(NOTE), shell("echo $((6 * 7))"), shell(FAILING), "Finished."]
    turn = dsh.run("Work on the zeppelin.", session)
    assert (turn.finish_reason, turn.final_response) == ("completed", "Finished.") and "42" in model.last


def test_a_locked_store_does_not_stop_a_turn_and_catches_up_later(dsh, model, store):
    store.memory.add("Builds use pnpm.")
    store.transcripts.record("earlier", [lorelog.Message("user", "Hello.")])
    holders = [apsw.Connection(str(store.home / name)) for name in ("learning.db", "transcripts.db")]
    with dsh:
        with locked(store.home / "lock", 1):
            for holder in holders:
                holder.execute("BEGIN IMMEDIATE")
            completes(dsh, model)
            for holder in holders:
                holder.close()
        assert "Builds use pnpm." in model.last and "busy" in [code for *_, code, _ in recorded_failures(store.home)]
        dsh.run("Again.", "s")
    assert store.transcripts.search("zeppelin")


def test_a_damaged_store_does_not_stop_a_turn(dsh, model, store):
    store.close()
    for name in ("learning.db", "transcripts.db"):
        (store.home / name).write_bytes(b"not a database " * 1000)
    with dsh:
        completes(dsh, model)
    assert "damaged" in [code for *_, code, _ in recorded_failures(store.home)]


def test_a_read_only_store_still_shows_its_memory(dsh, model, store):
    """A mount, since root may write to a file whatever its mode."""
    store.memory.add("Builds use pnpm.")
    store.close()
    patch = dsh.home / "cordis.patch.yml"
    mount = json.dumps(["/usr/bin/bwrap", "--dev-bind", "/", "/", "--ro-bind", str(store.home), str(store.home)])
    patch.write_text(patch.read_text().replace('"command": [', f'"command": {mount[:-1]}, '))
    with dsh:
        completes(dsh, model)
    assert "Builds use pnpm." in model.last and notes(store) == ["Builds use pnpm."]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_a_child_that_fails_in_a_turn_is_replaced(dsh, model, store, how):
    def strike(_):
        [child] = children(store)
        os.kill(child, how)
        return shell("true")

    model.script += [strike]
    with dsh:
        completes(dsh, model)
    assert notes(store) == [NOTE] and children(store) == []
    assert [said.role for said in store.transcripts.read("s")] == ["user", *["tool"] * 4, "assistant"]
    assert [where for _, where, *_ in recorded_failures(store.home)] == ["dsh plugin"]


@pytest.mark.parametrize("command", ['"/nowhere/python"', '"false"', '"echo"', '"sh", "-c", "exec sleep 600"'])
def test_a_child_that_cannot_start_does_not_stop_a_turn(dsh, model, command):
    patch = dsh.home / "cordis.patch.yml"
    patch.write_text(patch.read_text().replace('"command": [', f'"command": [{command}, '))
    with dsh:
        completes(dsh, model)


def overflowing(dsh, model):
    """A turn whose last request is refused for its size, which has DSH compact and send it again."""
    long = shell("echo zeppelin; seq 1000 2200")
    model.script += [long, long, shell("true"), OVERFLOW, "Finished."]
    with dsh:
        return dsh.run("Please push this.", "s")


def test_dshs_own_summary_is_used_and_logged_and_lessons_come_again(dsh, model, store):
    store.lessons.add(title="Branch", mistake="Pushed to main", prevention="Look at the branch.", keywords="push")
    assert overflowing(dsh, model).final_response == "Finished."
    [event] = compactions(store, "s")
    assert (event.model, event.fallback, len(model.summaries)) == (MODEL, False, 1)
    assert "They ported the zeppelin." in model.last and "1500" not in model.last
    assert len(store.transcripts.search("1500")) == 2
    with dsh:
        dsh.run("Now push that.", "s", resume=True)
    assert model.last.count("Look at the branch.") == 1


def test_lessons_come_again_in_the_step_that_compacts_under_pressure(dsh, model, store):
    store.lessons.add(title="Branch", mistake="Pushed to main", prevention="Look at the branch.", keywords="push")
    dsh.patches.append({"id": "compaction-basic", "config": {"thresholdRatio": 0.07, "retainTokens": 100}})
    model.script += [shell(f"seq {start}000 {start + 1}400") for start in range(1, 8)]
    with dsh:
        dsh.run("Please push this.", "s")
    assert compactions(store, "s") and {text_of(body).count("Look at the branch.") for body in model.turns} == {1}


def test_compaction_falls_back_on_a_second_model(dsh, model, store):
    configure(store, f'[compaction]\nfallback_model = "{SPARE_MODEL}"')
    model.summary = only_the_spare
    assert overflowing(dsh, model).final_response == "Finished."
    assert [body["model"] for body in model.summaries] == [MODEL, SPARE_MODEL] and "From the spare." in model.last
    assert [(event.model, event.fallback) for event in compactions(store, "s")] == [(SPARE_MODEL, True)]


def test_a_history_too_large_for_the_summarizer_is_read_in_parts(dsh, model, store):
    model.summary = lambda body: OVERFLOW if len(text_of(body)) > 8000 else Reply("So far, so good.")
    assert overflowing(dsh, model).final_response == "Finished."
    assert compactions(store, "s")[0].calls > 1 and "So far, so good." in model.last


def test_dsh_compacts_by_itself_when_the_store_cannot_be_used(dsh, model, store):
    (store.home / "config.toml").write_text("[broken")
    assert overflowing(dsh, model).final_response == "Finished."
    assert len(model.summaries) == 1 and "They ported the zeppelin." in model.last
