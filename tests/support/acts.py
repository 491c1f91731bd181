"""Short ways to set a scene and to look at it."""

from lorelog.decide import memory, skills
from lorelog.decide.memory import Operation
from lorelog.store import writer_of


def texts(store, target="memory"):
    return [entry.text for entry in store.memory.entries(target)]


def memory_path(store):
    return store.home / "memories" / "MEMORY.md"


def files_under(*folders):
    """The bytes of each file, locks aside, by its path within its folder's parent."""
    return {
        path.relative_to(folder.parent).as_posix(): path.read_bytes()
        for folder in folders
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".lock"
    }


def projected(home):
    return files_under(home / "memories", home / "skills")


def review(store, *, add=(), append=None, session="s1", reason="reviewed"):
    """One change by the review, across memory and a skill."""

    def decide(state, context):
        facts = memory.decide(state, context, [Operation("add", text) for text in add])
        return facts + (skills.learn(state, context, append[0], "", append[1], "append") if append else [])

    return writer_of(store).acting("review", session).commit(decide, reason, skills=append[:1] if append else ())
