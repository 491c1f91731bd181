"""How many of the failures that real agents repeat are stopped or forewarned, and at what cost.

    python benchmarks/replay.py TRACES.jsonl    # prints each fix that came to be offered, for labelling

Each line of the traces is one tool call: `project`, `session`, `tool`, `arguments`, `error` (null if it worked).
They are put to a new store in order, through a session's public calls. A stopped call still runs, as
it did when it was recorded. A repeat is a failure whose signature came earlier in its project. It is forewarned if it
is stopped, or if lorelog has quoted that signature to its session before the call.

The DSH plugin's method, from repeats.py, sees the same calls. The traces have no times, so sessions are hours apart.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import attrs

import lorelog
from lorelog.fail_open import FAILURES_FILE
from repeats import HOUR, Call, Plugin
from timing import Row, share


def rows(traces):
    yield from measured("real agents", _read(traces), forewarned=60)


def measured(who, calls, forewarned, stopped=None):
    """The targets are percentages."""
    count, _ = replay(calls)
    yield share(f"{who}: repeats forewarned", count["forewarned"], count["repeats"], forewarned)
    for work, part, whole, target in (
        ("repeats stopped", "stopped", "repeats", (stopped,)),
        ("good calls stopped", "good_stopped", "good", (None, 0.3)),
    ):
        against = f"the DSH plugin's method, {count[f'plugin_{part}']}"
        yield attrs.evolve(share(work, count[part], count[whole], *target), against=against)
    yield Row("characters added to a session", "", "", count["characters"] / count["sessions"], "")


def replay(calls):
    """The counts, and each fix that was offered with the call that had failed."""
    count, told, seen, folders, fixes = Counter(), {}, set(), {}, {}
    plugin = Plugin()
    with tempfile.TemporaryDirectory() as folder, lorelog.open(Path(folder, "store")) as store:
        for call in calls:
            project, tool, arguments, error = (call[name] for name in ("project", "tool", "arguments", "error"))
            if project not in folders:
                folders[project] = Path(folder, f"project-{len(folders)}")
                (folders[project] / ".git").mkdir(parents=True)
            session = store.session(call["session"], folders[project])
            if session.id not in told:
                prompt = session.system_prompt()
                told[session.id] = prompt[prompt.find("<lorelog-causes>") :] if "<lorelog-causes>" in prompt else ""
                count.update(sessions=1, characters=len(told[session.id]))
            reason = session.before_tool(tool, arguments) or ""
            session.after_tool(tool, arguments, error)
            same_call = session.id, 2 * HOUR * len(told), Call("early", tool, arguments, error)
            plugin_stops = plugin.stops(*same_call)
            plugin.saw(*same_call)
            if error is None:
                count.update(good=1, good_stopped=bool(reason), plugin_good_stopped=plugin_stops)
            elif (project, signature := lorelog.error_signature(error)) in seen:
                count.update(repeats=1, stopped=bool(reason), forewarned=bool(reason) or signature in told[session.id])
                count.update(plugin_stopped=plugin_stops)
            else:
                seen.add((project, signature))
            advice = "" if error is None else session.unseen_context()
            told[session.id] += reason + advice
            count["characters"] += len(reason + advice)
            for cause in store.causes.list(folders[project]) if error is None else ():
                if cause.worked:
                    fixes.setdefault((project, cause.signature, cause.worked), cause)
        assert not (failures := store.home / FAILURES_FILE).exists(), failures.read_text()
    return count, list(fixes.values())


def _read(traces):
    return [json.loads(line) for line in traces.read_text("utf-8-sig").split("\n") if line.strip()]


if __name__ == "__main__":
    for fix in replay(_read(Path(sys.argv[1])))[1]:
        print(json.dumps({name: getattr(fix, name) for name in ("signature", "call", "worked", "worked_first")}))
