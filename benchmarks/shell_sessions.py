"""Replays calls that were really run in a bare sandbox: few programs, no network, new each session.

The agent is a script. shell_tasks.txt begins with the shell that fills the working folder, up to a line `---`. Each
later line is a goal, with its attempts separated by ` ==> ` and an attempt's calls by ` ;; `. They are tried in turn
until one's last call works. `<<a~b>>` is either spelling, and `@` is one digit throughout the goal.
"""

import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from replay import measured

PROGRAMS = """
awk base64 basename bash cat chmod cp cut date diff dirname du env find git grep gzip head ln ls md5sum mkdir mv od
perl rm sed sh sha256sum sort stat tail tar tee timeout touch tr uniq wc which xargs
"""
LOOKS = ("ls", "ls -la", "pwd", "cat README.md", "git status", "find . -type f | head -20")


def session(setup, goals, chance, template, wheels):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(template, box := Path(folder, "box"), symlinks=True)
        mounts = [part for top in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives") for part in (top, top)]
        pairs = [*zip(mounts[::2], mounts[1::2], strict=True), (sys.base_prefix,) * 2, (wheels, "/wheels")]
        sandbox = [
            *("bwrap", "--unshare-all", "--die-with-parent", "--clearenv", "--dev", "/dev", "--tmpfs", "/tmp"),
            *(part for pair in pairs for part in ("--ro-bind-try", *pair)),
            *("--bind", box, template, "--chdir", f"{template}/app", "--setenv", "HOME", template),
            *("--setenv", "PATH", f"{template}/bin", "--setenv", "PIP_NO_INDEX", "1"),
            *("--setenv", "PIP_FIND_LINKS", "/wheels", "--setenv", "PIP_NO_COMPILE", "0"),
        ]

        def run(command):
            done = subprocess.run(
                [*sandbox, "bash", "-c", command], input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                text=True, errors="replace", timeout=60,
            )  # fmt: skip
            return (done.stdout or f"exit code {done.returncode}") if done.returncode else None

        assert run(setup) is None, run(setup)
        for goal in goals:
            goal = re.sub(r"<<([^<>]*~.*?)>>", lambda spellings: chance.choice(spellings[1].split("~")), goal)
            for attempt in goal.replace("@", chance.choice("123")).split(" ==> "):
                for command in [chance.choice(LOOKS)] * (chance.random() < 0.3) + attempt.split(" ;; "):
                    command = command.replace("\\n", "\n")
                    yield command, (error := run(command))
                if error is None:
                    break


def bare_machine(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    for name in ("python", "pip3"):  # as in Debian's images, there is only python3
        (folder / "bin" / name).unlink()
    (folder / "bin/python3").unlink()
    (folder / "bin/python3").symlink_to(Path(sys.executable).resolve())
    pip = folder / "bin/pip"
    pip.write_text(pip.read_text().replace("/bin/python\n", "/bin/python3\n", 1))
    for name in PROGRAMS.split():
        (folder / "bin" / name).symlink_to(shutil.which(name, path="/usr/bin:/bin"))
    (folder / "app").mkdir()


def calls(sessions, wheels):
    """`wheels` is a folder from which `pip install` may take packages."""
    chance = random.Random(1)
    setup, _, rest = Path(__file__).with_name("shell_tasks.txt").read_text().partition("\n---\n")
    goals = [line for line in rest.splitlines() if line.strip()]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bare_machine(template := Path(folder, "machine"))
        for number in range(sessions):
            tool, project = chance.choice(("bash", "execute", "shell")), f"box-{number % 2}"
            for command, error in session(setup, chance.sample(goals, 5), chance, template, wheels):
                call = {"project": project, "session": f"s{number}", "tool": tool, "arguments": {"command": command}}
                yield call | {"error": error}


def rows(size, wheels):
    yield from measured("bare sandboxes", calls(50 if size == "full" else 8, wheels), forewarned=75, stopped=30)
