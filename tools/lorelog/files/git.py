"""Asks git what it holds, so that a file that git moved is not taken for an edit. Nothing here changes a repository."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

_TIMEOUT = 5
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative")
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
UNMERGED = ""  # in place of the id of a file that has a conflict


def in_working_tree(folder: Path) -> bool:
    return any(os.path.exists(above / ".git") for above in (folder, *folder.parents))


def birth(checkout: str) -> str:
    """Differs once a worktree or clone is made anew at the same path. Git writes these files only once."""
    for name in (".git/description", ".git"):
        if os.path.isfile(path := os.path.join(checkout, name)):
            with suppress(OSError):
                return str(os.stat(path).st_mtime_ns)
    return ""


def index(folder: Path) -> dict[Path, str]:
    """The id of each file that git tracks under a folder."""
    base = _nearest(folder)
    rows = (row.split(maxsplit=3) for row in (_run(base, folder, "ls-files", "--stage", "-z") or "").split("\0") if row)
    return {base / name: blob if stage == "0" else UNMERGED for _, blob, stage, name in rows}


def staged_by_hand(folder: Path) -> dict[Path, str | None]:
    """The files whose staged version came from no commit or merge, each with its id in HEAD, if it has one."""
    listed = (_run(folder, folder, "diff", "--cached", *_RAW) or "").split("\0")
    if len(listed) < 2 or _run(folder, folder, "rev-list", "--ignore-missing", "--max-count=1", *_UNDER_WAY) != "":
        return {}
    rows = {folder / name: row.split() for row, name in zip(listed[::2], listed[1::2], strict=False)}
    return {
        path: old if status == "M" else None
        for path, (_, _, old, new, status) in rows.items()
        if status in ("A", "M") and _run(folder, path, "log", "--all", "-m", "-1", f"--find-object={new}") == ""
    }


def remembers(folder: Path) -> bool:
    """Whether any branch or stash has held the folder. A history too long to search is taken to."""
    return _run(_nearest(folder), folder, "rev-list", "--all", "--full-history", "--max-count=1") != ""


def is_blob(blob: str, data: bytes) -> bool:
    """Whether git would store these bytes under this id, with or without converting their line endings."""
    algorithm = "sha256" if len(blob) == 64 else "sha1"
    forms = {data, data.replace(b"\r\n", b"\n")}
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() == blob for form in forms)


def _nearest(folder: Path) -> Path:
    return next(above for above in (folder, *folder.parents) if above.is_dir())


def _run(cwd: Path, folder: Path, *words: str) -> str | None:
    """What git prints about a folder: nothing where there is no git or no repository, and None if it takes too long."""
    import subprocess  # the hook seldom needs it

    command = ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", *words, "--", str(folder.relative_to(cwd))]
    # Inside one of git's own hooks, these would name another repository or index.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(command, cwd=cwd, env=env, input=b"", capture_output=True, timeout=_TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        return None
    except OSError:
        return ""
    return os.fsdecode(done.stdout)
