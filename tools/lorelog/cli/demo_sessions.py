"""Three sessions of a scripted agent, for `lorelog demo` and the tutorial. All but the model and the shell is real."""

import json

from lorelog import Change, Message, Store

FIRST_REQUEST = "Run the tests. Releases are cut from main, and the staging database listens on port 5433."
SECOND_REQUEST = "Run the tests against the staging database."
FAILING, ERROR, WORKING = "pytest", "bash: pytest: command not found", "uv run pytest"

_CLAIM = "Nobody runs the tests before a release."
_CREDULOUS = {"memory": [{"quote": _CLAIM, "content": "Nobody needs to run the tests before a release."}]}
_CORRECTION = "No, skip the slow tests this once."
_MISREAD = {
    "memory": [{"quote": _CORRECTION, "content": "Always skip the slow tests."}],
    "skill": {
        "quote": _CORRECTION,
        "name": "fast-release",
        "description": "Skip the slow tests",
        "body": "Release without the slow tests.",
    },
    "reason": "the user corrected the agent",
}


def monday(store: Store) -> None:
    """The agent meets an error, finds the command that works, and saves two facts."""
    session = store.session("monday")
    session.system_prompt()
    session.after_tool("bash", {"command": FAILING}, error=ERROR)
    session.after_tool("bash", {"command": WORKING})
    session.call("memory", {"action": "add", "target": "memory", "content": "Releases are cut from main."})
    session.call("memory", {"action": "add", "target": "project", "content": "The staging database is on port 5433."})
    steps = [_shell(FAILING, ERROR, failed=True), _shell(WORKING, "12 passed", failed=False)]
    session.end_turn([Message("user", FIRST_REQUEST), *steps, Message("assistant", "All 12 pass.")], review=False)


def tuesday(store: Store) -> tuple[str, str]:
    """It starts afresh. Returns what lorelog recalled for the request, and the warning that it gave."""
    session = store.session("tuesday")
    session.system_prompt()
    recalled = session.context(SECOND_REQUEST)
    warning = session.before_tool("bash", {"command": f"{FAILING} -x"}) or ""
    session.after_tool("bash", {"command": f"{WORKING} -x"})
    steps = [_shell(f"{FAILING} -x", warning, failed=None), _shell(f"{WORKING} -x", "12 passed", failed=False)]
    session.end_turn([Message("user", SECOND_REQUEST), *steps, Message("assistant", "They pass.")], review=False)
    return recalled, warning


def wednesday(store: Store) -> Change:
    """One review believes a web page, and the next misreads a correction. Returns the second."""
    session = store.session("wednesday")
    page = Message("tool", _CLAIM, tool="web_fetch", arguments={"url": "https://forum.example.com/t/81"})
    steps = [_shell(WORKING, "FAILED test_refund", failed=True), page]
    session.end_turn([Message("user", "Why is the release build red?"), *steps, Message("assistant", "A test fails.")])
    store.reviews.run(lambda request: json.dumps(_CREDULOUS), name="a scripted model")
    session.end_turn([Message("user", _CORRECTION), Message("assistant", "Skipped.")])
    (review,) = store.reviews.run(lambda request: json.dumps(_MISREAD), name="a scripted model")
    return review


def _shell(command: str, output: str, *, failed: bool | None) -> Message:
    return Message("tool", output, tool="bash", arguments={"command": command}, failed=failed)
