"""Other releases of lorelog, each run in a process of its own: the first one, and patched copies of this one."""

import os
import shutil
import subprocess
import sys

import attrs

from peers import ROOT

FIRST = "bf645c7"  # 0.1.0, which wrote format 1
FOLDERS = ("eventlog", "projections", "tools")
DESTRUCTIVE = ("damaged", "lorelog restore", "restore a backup", "salvage")


@attrs.frozen
class Release:
    root: os.PathLike

    def run(self, *words, stdin=""):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(self.root / name) for name in FOLDERS)}
        command = [sys.executable, *map(str, words)]
        return subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True, check=False)

    def script(self, home, code):
        """Run code with `store` open, and return what it printed."""
        opening = f"import lorelog\nassert lorelog.__file__.startswith({str(self.root)!r})\n"
        done = self.run("-c", f"{opening}store = lorelog.open({str(home)!r})\n{code}\nstore.close()")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def cli(self, home, *words, stdin=""):
        done = self.run("-m", "lorelog", "--store", home, *words, stdin=stdin)
        return done.returncode, " ".join((done.stdout + done.stderr).split())


def first(folder):
    archive = subprocess.run(["git", "archive", FIRST], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return Release(folder)


def patched(folder, edits):
    """Each edit is a file of the event log, a piece of it, and what to put before that."""
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name, piece, addition in edits:
        path = folder / "eventlog/lorelog_eventlog" / name
        source = path.read_text(encoding="utf-8")
        assert piece in source
        path.write_text(source.replace(piece, addition + piece, 1), encoding="utf-8")
    return Release(folder)
