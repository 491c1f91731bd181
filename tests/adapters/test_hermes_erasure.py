"""A review in real Hermes learns a secret, and the owner erases it."""

import pytest

from acts import files_under
from hermes_home import HermesHome, call, long_lived
from model_server import ModelServer, text_of
from traces import traces

pytestmark = pytest.mark.peer

SECRET = "The vault at Quillhaven opens to marmot 1."
SKILL = "---\nname: ship\ndescription: Ship version 1\n---\n\nThe vault opens at 1.\n"


def test_the_secret_goes_and_all_else_is_byte_for_byte_as_it_was(store, tmp_path):
    with ModelServer() as server:
        home = HermesHome(tmp_path / "hermes", server, store.home)
        home.install()
        store.memory.add("The vault holds 1 marmot.")
        store.skills.write("ship", {"SKILL.md": SKILL, "VERSION": "1"})
        server.script += ["Noted."]
        home.ask("The vault opens at 1, remember?")

        def everything():
            folders = [top / name for top in (store.home, home.path) for name in ("memories", "skills")]
            return [{path: data for path, data in files_under(each).items() if "/." not in path} for each in folders]

        def history():
            said = {s.id: [m.text for m in store.transcripts.read(s.id)] for s in store.transcripts.sessions()}
            return said, list(store.log())

        files, (said, changes) = everything(), history()
        server.script += ["Understood.", call("memory", action="add", target="memory", content=SECRET), "Saved."]
        with long_lived(home) as hermes:
            hermes(home, "turn", session="told", text=f"Listen. {SECRET} Got it?", review=True)
        learned = next(store.log())
        assert (learned.actor, learned.steps[0].after.text) == ("review", SECRET)
        assert SECRET in (home.path / "memories/MEMORY.md").read_text()

        assert "Listen. [erased] Got it?" in home.lorelog("erase", "--change", learned.id[:8])
        home.lorelog("erase", "--change", learned.id[:8], "--yes")

        assert traces("quillhaven", store.home, home.path / "memories", home.path / "skills") == []
        assert everything() == files
        assert history()[0] == said | {"told": ["Listen. [erased] Got it?", "Understood."]}
        assert history()[1][-len(changes) :] == changes
        home.lorelog("verify")
        home.ask("Hello.")
        assert "Quillhaven" not in text_of(server.requests[-1]) and "1 marmot" in text_of(server.requests[-1])
