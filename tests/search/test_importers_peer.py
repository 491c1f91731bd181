"""Histories that real Hermes and real DSH wrote, with nothing of lorelog attached."""

import json

import pytest

from dsh_driver import Dsh
from hermes_home import HermesHome, call, long_lived
from model_server import ModelServer
from talk import places, transcript

pytestmark = pytest.mark.peer

REQUEST = "我们用pnpm部署服务, don't touch src/app.py"


def check_turn(store, session):
    user, tool, assistant = transcript(store, session)[:3]
    assert user == ("user", REQUEST) and assistant == ("assistant", "It printed a word.")
    assert tool[0] == "tool" and "echo 机房" in tool[1] and "机房-42" in tool[1]
    assert [places(store, query)[0] for query in ("pnpm", "src/app.py", "机房")] == [(session, n) for n in (0, 0, 1)]


def test_hermes_while_it_runs_and_after(store, cli, tmp_path):
    def imported():
        return json.loads(cli("import", "hermes", home.path, "--json"))["counts"]

    with ModelServer(call("terminal", command="echo 机房-$((6*7))"), "It printed a word.", "Welcome.") as server:
        home = HermesHome(tmp_path / "hermes", server, store.home)
        with long_lived(home) as hermes:
            hermes(home, "turn", session="s1", text=REQUEST)
            assert imported() == {"sessions": 1, "messages": 3}
            check_turn(store, "s1")
            hermes(home, "turn", session="s1", text="Thanks.")
    before = {path: path.read_bytes() for path in home.path.glob("state.db*")}
    assert imported() == {"sessions": 1, "messages": 2} and imported() == {}
    assert transcript(store, "s1")[3:] == [("user", "Thanks."), ("assistant", "Welcome.")]
    assert {path: path.read_bytes() for path in home.path.glob("state.db*")} == before


def test_dsh_across_a_restart(store, cli, tmp_path):
    step = call("bash", command="echo 机房-$((6*7))", description="Print")
    with ModelServer(step, "It printed a word.", "Welcome.") as server:
        dsh = Dsh(tmp_path / "dsh", server)
        with dsh:
            dsh.run(REQUEST, "s1")
        assert json.loads(cli("import", "dsh", dsh.home, "--json"))["skipped"] == []
        check_turn(store, "s1")
        with dsh:
            dsh.run("Thanks.", "s1", resume=True)
    assert json.loads(cli("import", "dsh", dsh.home, "--json"))["counts"] == {"sessions": 1, "messages": 2}
    assert transcript(store, "s1")[3:] == [("user", "Thanks."), ("assistant", "Welcome.")]
