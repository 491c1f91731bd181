"""Writes tests/data/errors.jsonl by making real programs fail: `python tests/support/make_errors.py`.

Each cause runs three times, in another folder, at another line, with another port and id. The scratch folder and the
toolchain's folders are then renamed in the output, so that it holds no path of the machine that made it.
"""

import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDERS = ("/home/dev/shop", "/srv/ci/build-4821/api", "/Users/dev/code/web-app")


def source(name, text, command):
    """A script that writes a file, after $PAD blank lines, and runs a command on it."""
    return f'{{ printf "$PAD"; cat <<END\n{text}\nEND\n}} > {name}; {command}'


def python(text):
    return source("job.py", text, '"$PYTHON" "$PWD/job.py"')


def pytest(text):
    return source("test_job.py", text, '"$PYTHON" -m pytest --color=yes -p no:cacheprovider')


def node(text):
    return source("job.js", text, "node job.js")


def gcc(text):
    return source("main.c", text, 'gcc "$PWD/main.c"')


def java(text):
    main = f"class Main {{ public static void main(String[] a) throws Exception {{ {text} }} }}"
    return source("Main.java", main, 'javac "$PWD/Main.java" && java Main')


def cargo(text):
    return "cargo init -q --vcs none --name job .; " + source("src/main.rs", text, "cargo run --offline")


def cmake(text):
    return source("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.10)\nproject(job NONE)\n{text}", "cmake .")


def git(command):
    return f"git init -q -b main; git commit -q --allow-empty -m $ID; {command}"


CAUSES = {
    "python-no-module-a": python("import leftpad"),
    "python-no-module-b": python("import rightpad"),
    "python-key": python("{}['name']"),
    "python-no-config": python("open('$PWD/config.toml')"),
    "python-no-data": python("open('$PWD/data.csv')"),
    "python-not-a-file": python("open('$PWD')"),
    "python-json": python("import json; json.loads(' ' * $PORT + 'x')"),
    "python-syntax": python("def f(:"),
    "python-chained": python("try: 1/0\nexcept Exception as e: raise RuntimeError('job $UUID failed') from e"),
    "python-group": python("raise ExceptionGroup('tasks', [ValueError('bad row')])"),
    "python-other-group": python("raise ExceptionGroup('tasks', [KeyError('user')])"),
    "python-temp-folder": python("import os, tempfile; os.mkdir(tempfile.mkdtemp(dir='$PWD'))"),
    "python-http-404": python("import urllib.error as e; raise e.HTTPError('', 404, 'Not Found', {}, None)"),
    "python-http-503": python("import urllib.error as e; raise e.HTTPError('', 503, 'Unavailable', {}, None)"),
    "pytest-total": pytest("def test_total(): assert 1 + 1 == 3"),
    "pytest-count": pytest("def test_count(): assert 2 + 2 == 5"),
    "pytest-fixture": pytest("def test_db(database): pass"),
    "pytest-import": pytest("import uppad"),
    "node-no-module": node("require('leftpad')"),
    "node-reference": node("total + 1"),
    "node-refused": node("require('net').connect($PORT, '127.0.0.1')"),
    "node-no-file": node("require('fs').readFileSync('$PWD/a.json')"),
    "npm-no-build": "echo {} > package.json; npm run build",
    "npm-no-lint": "echo {} > package.json; npm run lint",
    "gcc-undeclared": gcc("#warning old error handling\nint main(void) { return count; }"),
    "gcc-semicolon": gcc("int main(void) { return 0 }"),
    "ld-undefined-a": gcc("int f(void); int main(void) { return f(); }"),
    "ld-undefined-b": gcc("int g(void); int main(void) { return g(); }"),
    "ld-no-library": source("main.c", "int main(void) {}", "gcc main.c -lleftpad"),
    "javac-symbol-a": java("total++;"),
    "javac-symbol-b": java("count++;"),
    "java-caused-by": java('throw new RuntimeException("start", new java.io.IOException("disk full"));'),
    "java-null": java("String s = null; s.length();"),
    "cargo-unresolved": cargo("fn main() { total; }"),
    "cargo-types": cargo('fn main() { let _: i32 = "a"; }'),
    "cargo-panic-a": cargo("fn main() { None::<i32>.unwrap(); }"),
    "cargo-panic-b": cargo('fn main() { panic!("no config"); }'),
    "cargo-no-manifest": "cargo build --offline",
    "cmake-no-source": "cmake .",
    "cmake-command": cmake("frobnicate()"),
    "cmake-package-a": cmake("find_package(Leftpad REQUIRED)"),
    "cmake-package-b": cmake("find_package(Rightpad REQUIRED)"),
    "make-no-build": 'make -C "$PWD" build',
    "make-no-test": 'make -C "$PWD" test',
    "make-recipe-a": source("Makefile", "docs:\n\t@false", "make"),
    "make-recipe-b": source("Makefile", "dist:\n\t@false", "make"),
    "make-no-tool": source("Makefile", "all:\n\tleftpad", "make"),
    "git-no-remote": git("git push origin main"),
    "git-no-upstream": git("git pull"),
    "git-bad-object": git("git show $ID"),
    "git-locked": git("touch .git/index.lock a; git add a"),
    "git-branch-exists": git("git branch main"),
    "pip-no-package": "python3 -m pip install --no-index --target lib leftpad",
    "pip-no-requirements": 'python3 -m pip install --no-index --target lib -r "$PWD/requirements.txt"',
    "perl-no-module": source("job.pl", "use Leftpad;", 'perl -I"$PWD" "$PWD/job.pl"'),
    "perl-die": source("job.pl", 'die "queue is empty";', 'perl "$PWD/job.pl"'),
    "curl-refused": "curl --noproxy '*' http://127.0.0.1:$PORT/health",
    "psql-refused": "psql -h 127.0.0.1 -p $PORT",
    "cp-missing": 'cp "$PWD/a.txt" b',
    "cd-missing": 'cd "$PWD/build"',
    "ls-option": "ls --frobnicate",
    "shell-unbound": source("run.sh", "set -u; echo \\$STAGE", 'bash "$PWD/run.sh"'),
    "sqlite-no-table": "sqlite3 \"$PWD/a.db\" 'select * from orders'",
    "sqlite-syntax": "sqlite3 \"$PWD/a.db\" 'selec 1'",
    "jq-parse": source("a.json", "{a", 'jq . "$PWD/a.json"'),
    "jq-index": source("a.json", "[1]", 'jq .name "$PWD/a.json"'),
    "sed-unterminated": "sed s/a/b",
    "awk-syntax": source("a.awk", "{ print ( }", 'awk -f "$PWD/a.awk" /dev/null'),
    "tar-missing": 'tar xf "$PWD/a.tar"',
    "gxx-no-member": source("a.cc", "struct A {}; int main() { A().size(); }", 'g++ "$PWD/a.cc"'),
    "unittest-equal": source(
        "test_a.py",
        "import unittest\nclass T(unittest.TestCase):\n def test_a(s): s.assertEqual('a', 'b')",
        '"$PYTHON" -m unittest',
    ),
    "node-test-a": source(
        "a.test.js", "require('node:test')('adds', () => require('assert').equal('a', 'b'))", "node --test"
    ),
    "node-test-b": source(
        "a.test.js", "require('node:test')('loads', () => { throw new Error('no rows') })", "node --test"
    ),
    "node-esm": source("a.mjs", "import 'leftpad'", "node a.mjs"),
    "node-fetch": node("fetch('http://127.0.0.1:$PORT/')"),
    "node-port": node("for (const _ of [0, 1]) require('net').createServer().listen($PORT, '127.0.0.1')"),
    "npm-script-fails": """echo '{"scripts": {"build": "leftpad-cli"}}' > package.json; npm run build""",
    "npm-bad-json": "echo '{' > package.json; npm run build",
    "ruff-unused": source("a.py", "import os", '"$PYTHON" -m ruff check --select F a.py'),
    "ruff-undefined": source("a.py", "total", '"$PYTHON" -m ruff check --select F a.py'),
    "cargo-test": "cargo init -q --lib --vcs none --name job .; "
    + source("src/lib.rs", "#[test] fn adds() { assert_eq!(1, 2); }", "cargo test --offline"),
    "git-conflict": git(
        "for b in a b; do git checkout -qb $b main; echo $b > f; git add f; git commit -qm $b; done; git merge a"
    ),
    "git-nothing": git("git commit -m again"),
    "git-clone-exists": git('git clone . "$PWD"'),
    "java-no-class": "java Missing",
    "shell-syntax": source("run.sh", "if then", 'bash "$PWD/run.sh"'),
    "kill-no-job": "kill %$PORT",
    "argparse-required": python(
        "import argparse; p = argparse.ArgumentParser(); p.add_argument('name'); p.parse_args()"
    ),
    "log-line": python(
        "import logging as l; l.basicConfig(format='%(asctime)s [%(process)d] %(levelname)s %(message)s', level=0)\n"
        "l.info('retry on error'); l.error('upload $UUID took $PORT ms'); exit(1)"
    ),
    "perl-strict": source("job.pl", "use strict; \\$total = 1;", 'perl "$PWD/job.pl"'),
    "shell-silent-1": "exit 1",
    "shell-silent-2": "exit 2",
}


def run(script, folder, draw):
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held but not listening, so connections are refused
        work = Path(scratch + folder)
        work.mkdir(parents=True)
        identifier = draw.randbytes(20).hex()
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "LANG": "C.UTF-8",
            "EMAIL": "dev@example.com",
            "GIT_AUTHOR_NAME": "dev",
            "GIT_COMMITTER_NAME": "dev",
            "npm_config_update_notifier": "false",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHON": sys.executable,
            "PAD": "\n" * draw.randrange(120),
            "PORT": str(closed.getsockname()[1]),
            "ID": identifier,
            "UUID": re.sub(r"(.{8})(.{4})(.{4})(.{4})(.{12}).*", r"\1-\2-\3-\4-\5", identifier),
        }
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=work,
            env=environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    output = done.stdout.replace(str(work), folder).replace(scratch, "/home/dev").replace(sys.prefix, "/opt/venv")
    return {"exit_code": done.returncode, "output": output.replace(sys.base_prefix + "/lib", "/usr/lib")}


def record(causes, path):
    draw = random.Random(0)
    rows = [{"cause": cause, **run(script, folder, draw)} for cause, script in causes.items() for folder in FOLDERS]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    record(CAUSES, Path(__file__).parents[1] / "data" / "errors.jsonl")
