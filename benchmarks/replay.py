"""How many of the failures that real agents repeat are stopped or forewarned, and at what cost.

    python benchmarks/replay.py TRACES.jsonl [--fixes FILE]

Each line of the traces is one tool call: `project`, `session`, `tool`, `arguments`, `error` (null if it worked) and
perhaps `set`. They are put to a new store in order, through a session's public calls. A stopped call still runs, as
it did when it was recorded. A repeat is a failure whose signature came earlier in its project. It is forewarned if it
is stopped, or if lorelog has quoted that signature to its session before the call.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import lorelog
from lorelog.fail_open import FAILURES_FILE


def replay(calls, folder):
    """The counts for each set, and each fix that was offered with the call that had failed."""
    counts, told, seen, folders, fixes = defaultdict(Counter), {}, set(), {}, {}
    with lorelog.open(folder / "store") as store:
        for call in calls:
            project, tool, arguments, error = (call[name] for name in ("project", "tool", "arguments", "error"))
            if project not in folders:
                folders[project] = folder / f"project-{len(folders)}"
                (folders[project] / ".git").mkdir(parents=True)
            session, count = store.session(call["session"], folders[project]), counts[call.get("set", "all")]
            if session.id not in told:
                prompt = session.system_prompt()
                told[session.id] = prompt[prompt.find("<lorelog-causes>") :] if "<lorelog-causes>" in prompt else ""
                count.update(sessions=1, characters=len(told[session.id]))
            reason = session.before_tool(tool, arguments) or ""
            session.after_tool(tool, arguments, error)
            if error is None:
                count.update(good=1, good_stopped=bool(reason))
            elif (project, signature := lorelog.error_signature(error)) in seen:
                count.update(repeats=1, stopped=bool(reason), forewarned=bool(reason) or signature in told[session.id])
            else:
                seen.add((project, signature))
            advice = "" if error is None else session.unseen_context()
            told[session.id] += reason + advice
            count["characters"] += len(reason + advice)
            for cause in store.causes.list(folders[project]) if error is None else ():
                if cause.worked:
                    fixes.setdefault((project, cause.signature, cause.worked), cause)
    return counts, list(fixes.values())


def row(name, count):
    def share(part, whole):
        return f"{count[part]:,} of {count[whole]:,} ({count[part] / max(count[whole], 1):.1%})"

    shares = share("stopped", "repeats"), share("forewarned", "repeats"), share("good_stopped", "good")
    return f"| {name} | {' | '.join(shares)} | {count['characters'] / max(count['sessions'], 1):,.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("traces", type=Path)
    parser.add_argument("--fixes", type=Path, help="write each fix that came to be offered here, for labelling")
    options = parser.parse_args()
    calls = [json.loads(line) for line in options.traces.read_text("utf-8-sig").split("\n") if line.strip()]
    with tempfile.TemporaryDirectory() as folder:
        counts, fixes = replay(calls, Path(folder))
        failures = Path(folder, "store", FAILURES_FILE)
        assert not failures.exists(), failures.read_text()
    print("| Traces | Repeats stopped | Repeats forewarned | Good calls stopped | Characters a session |")
    print("|---|---|---|---|---|")
    for name, count in (counts | {"all": sum(counts.values(), Counter())}).items():
        print(row(name, count))
    if options.fixes:
        fields = ("signature", "call", "worked", "worked_first")
        options.fixes.write_text("".join(json.dumps({f: getattr(fix, f) for f in fields}) + "\n" for fix in fixes))


if __name__ == "__main__":
    main()
