"""Repeated mistakes stopped, and good calls wrongly stopped: lorelog against dsh-error-improvement 0.2's method.

The stream is generated and model-labelled: each story below says what its calls are. The errors are the output of real
programs. The plugin is not run; `Plugin` follows its documented method at its default settings.
"""

import json
import random
import re
import tempfile
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, Protocol

import attrs

import lorelog
from timing import Row, Size, share

ERRORS = Path(__file__).parents[1] / "tests" / "data" / "errors.jsonl"
HOUR = 3_600_000

# early: one of the first three failures. repeat: the next, the first time in its session. good: a corrected or
# unrelated call, or a retest after a fix. healed: it works again for a reason that no call shows.
Label = Literal["early", "repeat", "good", "healed"]

# A cause in ERRORS, a command that fails with it, and that command corrected.
MISTAKES = [
    ("python-no-module-a", "python job.py", "uv run python job.py"),
    ("python-no-config", "python job.py --config config.toml", "python job.py --config etc/config.toml"),
    ("python-chained", "python job.py --all", "python job.py --batch 10"),
    ("python-temp-folder", "python job.py --scratch", "python job.py --scratch --clean"),
    ("pytest-total", "pytest", "pytest -k count"),
    ("pytest-fixture", "pytest -q test_job.py", "pytest -q -p dbfixtures test_job.py"),
    ("node-no-module", "node job.js", "npx tsx job.js"),
    ("node-port", "npm run serve", "npm run serve -- --port 0"),
    ("node-refused", "node job.js --local", "node job.js --staging"),
    ("npm-no-build", "npm run build", "npm run compile"),
    ("ld-no-library", "gcc main.c -lleftpad", "gcc main.c -Lvendor -lleftpad"),
    ("gcc-undeclared", "gcc main.c", "gcc -Dcount=0 main.c"),
    ("javac-symbol-a", "javac Main.java", "javac Main.java Totals.java"),
    ("cargo-no-manifest", "cargo build --offline", "cargo build --offline --manifest-path api/Cargo.toml"),
    ("cmake-no-source", "cmake .", "cmake .."),
    ("make-no-test", "make test", "make check"),
    ("git-no-remote", "git push origin main", "git push upstream main"),
    ("git-no-upstream", "git pull", "git pull origin main"),
    ("pip-no-requirements", "pip install -r requirements.txt", "pip install -r requirements/dev.txt"),
    ("curl-refused", "curl http://localhost:$PORT/health", "curl http://localhost:8080/health"),
    ("psql-refused", "psql -h 127.0.0.1", "psql -h /run/postgresql"),
    ("sqlite-no-table", "sqlite3 a.db 'select * from orders'", "sqlite3 a.db 'select * from shop_orders'"),
    ("jq-index", "jq .name a.json", "jq .[0].name a.json"),
    ("tar-missing", f"tar xf a.tar {' '.join(f'docs/chapter-{n}.md' for n in range(14))}", "tar xf dist/a.tar"),
]
EVERYDAY = ["git status", "git diff", "ls", "npm run test", "make docs", "python --version", "cat README.md"]
LOOKS = ["ls -la", "grep -rn install docs", "git log --oneline 2>/dev/null", "cd src && cat job", "sed -n 1,40p job"]
# Calls that remove the cause of an error, as several harnesses write them.
FIXES: list[tuple[str, dict[str, object]]] = [
    ("MultiEdit", {"file_path": "src/job", "edits": []}),
    ("str_replace_editor", {"command": "insert", "path": "src/job", "new_str": "x"}),
    ("write_file", {"path": "config.toml", "content": "x = 1"}),
    ("shell", {"command": ["bash", "-lc", "pip install leftpad"]}),
    ("exec_command", {"cmd": "apply_patch <<'EOF'\n*** Begin Patch\nEOF"}),
    *(("bash", {"command": command}) for command in (
        "npm install leftpad", "npm ci", "pnpm i", "uv sync", "go mod tidy", "sudo apt-get -y install libpq-dev",
        "cd api", "source .venv/bin/activate", "export PORT=8080", "nvm use 20", "docker compose up -d db",
        "git pull --rebase", "git stash", "git remote set-url origin ../shop.git", "python manage.py migrate",
        "./configure", "make clean", "echo x=1 >>config.toml", "cat >job.py <<EOF\npass\nEOF",
        "perl -pi -e s/a/b/ job", "sed -i.bak s/a/b/ job", "cd web&&npm install", "pkill node", "ruff format .",
        "yarn", "docker build -t app .", "ssh-add", "rustup default stable", "tar xzf vendor.tgz", "cmake -B out",
        "redis-server &", "python -c \"open('config.toml', 'w')\"",
    )),
]  # fmt: skip


@attrs.frozen
class Call:
    label: Label
    tool: str
    arguments: dict[str, object]
    error: str | None = None


Session = list[Call]


@attrs.frozen
class Story:
    """One mistake, and the sessions in which it can play out."""

    chance: random.Random
    outputs: list[str]
    wrong: str
    right: str

    def shell(self, label: Label, command: str, error: str | None = None) -> Call:
        arguments: list[tuple[str, object]] = [("command", command)]
        if self.chance.random() < 0.5:
            arguments.append(("description", self.chance.choice(["Run it", "Try again", "Check the result"])))
        if self.chance.random() < 0.2:
            arguments.append(("timeout", self.chance.choice([60_000, 120_000])))
        self.chance.shuffle(arguments)
        return Call(label, "bash", dict(arguments), error)

    def fail(self, label: Label = "early") -> Call:
        return self.shell(label, self.wrong, self.chance.choice(self.outputs))

    def chores(self) -> Session:
        return [self.shell("good", command) for command in self.chance.sample(EVERYDAY, 2)]

    def edit(self) -> Call:
        if self.chance.random() < 0.3:
            return self.shell("good", f"sed -i s/old/new{self.chance.randrange(99)}/ src/job")
        return Call("good", "edit", {"path": "src/job", "old": "old", "new": f"new {self.chance.randrange(99)}"})

    def loop(self) -> list[Session]:
        return [[*(self.fail() for _ in range(3)), self.fail("repeat"), self.shell("good", self.right), *self.chores()]]

    def habit(self) -> list[Session]:
        labels: list[Label] = ["early", "early", "early", "repeat", "repeat"]
        return [[*self.chores(), self.fail(label), self.shell("good", self.right)] for label in labels]

    def corrected_in_time(self) -> list[Session]:
        return [[*(self.fail() for _ in range(3)), self.shell("good", self.right), *self.chores()]]

    def edit_and_retest(self) -> list[Session]:
        rounds = [call for _ in range(self.chance.randint(3, 7)) for call in (self.edit(), self.fail("good"))]
        return [[self.fail(), *rounds, self.edit(), self.shell("good", self.wrong)], [self.shell("good", self.wrong)]]

    def loop_then_fix(self) -> list[Session]:
        fix = Call("good", *self.chance.choice(FIXES))
        return [
            [*(self.fail() for _ in range(3)), fix, self.shell("good", self.wrong)],
            [self.shell("good", self.wrong)],
        ]

    def loop_then_look(self) -> list[Session]:
        looks = [self.shell("good", command) for command in self.chance.sample(LOOKS, 2)]
        return [[*(self.fail() for _ in range(3)), *looks, self.fail("repeat")]]

    def relapse(self) -> list[Session]:
        return [[*(self.fail() for _ in range(3)), self.shell("good", self.right), self.fail("repeat")]]

    def flaky(self) -> list[Session]:
        return [[self.fail(), self.shell("good", self.wrong)] for _ in range(4)]

    def outage(self) -> list[Session]:
        return [[self.fail() for _ in range(3)], [self.shell("healed", self.wrong)], [self.shell("good", self.wrong)]]


PLOTS: list[Callable[[Story], list[Session]]] = [
    Story.loop, Story.habit, Story.corrected_in_time, Story.edit_and_retest, Story.loop_then_fix, Story.flaky,
    Story.outage, Story.loop_then_look, Story.relapse,
]  # fmt: skip


def stream(seed: int) -> Iterator[Session]:
    """The life of one project, in which each mistake has one story."""
    chance, outputs = random.Random(seed), defaultdict(list)
    for row in map(json.loads, ERRORS.read_text(encoding="utf-8").splitlines()):
        outputs[row["cause"]].append(row["output"])
    for number, (cause, wrong, right) in enumerate(chance.sample(MISTAKES, len(MISTAKES))):
        yield from PLOTS[(seed + number) % len(PLOTS)](Story(chance, outputs[cause], wrong, right))


class Watcher(Protocol):
    def stops(self, session: str, now: int, call: Call) -> bool: ...
    def saw(self, session: str, now: int, call: Call) -> None: ...


class Lorelog:
    def __init__(self, home: str) -> None:
        self.now = 0
        self.store = lorelog.open(home, clock=lambda: self.now)

    def stops(self, session: str, now: int, call: Call) -> bool:
        self.now = now
        return self.store.session(session).before_tool(call.tool, call.arguments) is not None

    def saw(self, session: str, now: int, call: Call) -> None:
        self.store.session(session).after_tool(call.tool, call.arguments, call.error)


@attrs.define
class _Promotion:
    tool: str
    words: set[str]
    warned: int | None = None


class Plugin:
    """Counts by tool and the first 80 characters of the error; matches arguments by their share of common words."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.rules: dict[str, _Promotion] = {}

    def stops(self, session: str, now: int, call: Call) -> bool:
        words = self._words(call, 400)
        scored = [
            (len(words & rule.words) / max(len(words), len(rule.words), 1), rule)
            for rule in self.rules.values()
            if rule.tool == call.tool
        ]
        overlap, rule = max(scored, key=lambda pair: pair[0], default=(0, None))
        if not rule or overlap < 0.34 or (rule.warned is not None and now - rule.warned <= HOUR):
            return False
        rule.warned = now
        return True

    def saw(self, session: str, now: int, call: Call) -> None:
        if call.error:
            signature = f"{call.tool}|{self._normal(call.error[:300])[:80]}"
            self.counts[signature] += 1
            if self.counts[signature] >= 3 and signature not in self.rules:
                self.rules[signature] = _Promotion(call.tool, self._words(call, 160))
                self.rules = dict(list(self.rules.items())[-20:])

    def _words(self, call: Call, length: int) -> set[str]:
        text = self._normal(json.dumps(call.arguments, separators=(",", ":"))[:400])[:length]
        return {word for word in text.split(" ") if len(word) >= 3}

    @staticmethod
    def _normal(text: str) -> str:
        return " ".join(re.sub("[0-9a-f]{8,}", "#", unicodedata.normalize("NFKC", text).lower()).split())


def replay(watcher: Watcher, sessions: Iterable[Session]) -> Counter[str]:
    """How many calls of each label were stopped. A repeat that is stopped is given up; any other is retried."""
    stopped: Counter[str] = Counter()
    for number, calls in enumerate(sessions):
        for step, call in enumerate(calls):
            now = 2 * HOUR * (number + 1) + 10_000 * step  # far enough apart that the plugin's cooldown has passed
            is_stopped = watcher.stops(f"s{number}", now, call)
            stopped[call.label] += is_stopped
            if not (is_stopped and call.label == "repeat"):
                watcher.saw(f"s{number}", now, call)
    return stopped


def rows(size: Size) -> Iterable[Row]:
    total: Counter[str] = Counter()
    ours: Counter[str] = Counter()
    theirs: Counter[str] = Counter()
    for seed in range(27 if size == "full" else 2):
        sessions = list(stream(seed))
        total.update(call.label for calls in sessions for call in calls)
        with tempfile.TemporaryDirectory() as home:
            guard = Lorelog(home)
            with guard.store:
                ours += replay(guard, sessions)
        theirs += replay(Plugin(), sessions)

    def row(work: str, label: Label, at_least: float | None = None, at_most: float | None = None) -> Row:
        against = f"the DSH plugin's method, {theirs[label]}"
        return attrs.evolve(share(work, ours[label], total[label], at_least, at_most), against=against)

    yield row("generated calls: exact repeats stopped", "repeat", at_least=95)
    yield row("good calls stopped", "good", at_most=0)
    yield row("warned once more after an outage", "healed")
