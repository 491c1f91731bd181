"""Real git repositories, made without the network or the user's git settings."""

import subprocess

_SETTINGS = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always", "init.defaultBranch=main"]


def git(folder, *words, code=0):
    """What it prints. With `code=None` it may fail."""
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    done = subprocess.run(["git", *options, "-C", folder, *words], capture_output=True, text=True)
    assert code in (None, done.returncode), done.stdout + done.stderr
    return done.stdout


def repository(folder, remote="", commit=True):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    if commit:
        (folder / "src/main.py").write_text("print()\n")
        git(folder, "add", ".")
        git(folder, "commit", "-m", "Begin")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(source, folder, remote=""):
    """With `remote`, it is as if it had been cloned from there."""
    git(source.parent, "clone", source, folder)
    if remote:
        git(folder, "remote", "set-url", "origin", remote)
    return folder


def worktree(source, folder):
    git(source, "worktree", "add", folder)
    return folder
