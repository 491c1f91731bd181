"""Where the real Claude Code and Codex run: no network but loopback, and no client, login or setting of this machine.

A test marked `sandboxed` runs there whole, in a pytest of its own, with its scripted model and lorelog.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from peers import CLIENTS, DSH_PYTHON, HERMES_PYTHON, ROOT

PATH = os.pathsep.join([str(Path(__file__).with_name("no_clients")), sysconfig.get_path("scripts"), os.defpath])

_SIGN = "LORELOG_TEST_SANDBOX"
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/passwd", "/etc/hosts", "/etc/ssl", "/etc/alternatives")
_PATIENCE = 600  # seconds


def forget_users_programs():
    """Take from this process's environment all that leads to the user's own store, clients or accounts."""
    os.environ["PATH"] = PATH
    for name in list(os.environ):
        if name.startswith(("LORELOG_HOME", "HERMES_", "DSH_", "CLAUDE", "ANTHROPIC_", "CODEX_", "XDG_", "OPENAI_")):
            del os.environ[name]


def inside():
    return _SIGN in os.environ


def run(words, scratch):
    """Run a command in the sandbox. It can write only to `scratch`, which must not be in /tmp: DSH hides that."""
    command = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--clearenv"]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in _readable():
        command += ["--ro-bind-try", path, path]
    command += ["--bind", scratch, scratch, "--chdir", ROOT]
    for name, value in {_SIGN: "1", "PATH": PATH, "HOME": scratch, "LANG": "C.UTF-8"}.items():
        command += ["--setenv", name, value]
    return subprocess.run([*command, *words], input="", capture_output=True, text=True, timeout=_PATIENCE)


def run_test(item):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        options = ["-n0", "-q", "-m", "", "-p", "no:cacheprovider", "--tb=short", f"--basetemp={scratch}/tests"]
        done = run([sys.executable, "-m", "pytest", *options, item.nodeid], scratch)
    if done.returncode or "1 passed" not in done.stdout:
        raise AssertionError(done.stdout + done.stderr)


@cache
def _readable():
    """The system's programs, the project, the peers, and all that each Python imports from."""
    code = "import sys; print(sys.prefix, sys.base_prefix, *sys.path, sep='\\n')"
    paths = [ROOT, CLIENTS]
    for python in (sys.executable, HERMES_PYTHON, DSH_PYTHON):
        paths += subprocess.check_output([python, "-I", "-c", code], text=True).splitlines()
    return [*_SYSTEM, *sorted(set(map(os.path.realpath, paths)))]
