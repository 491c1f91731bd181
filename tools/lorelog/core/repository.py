"""What a folder's .git says about which repository it is.

It only reads files, and never runs git: git may be missing, and the hook cannot wait for a process.
"""

import os
import re
from typing import NamedTuple

import apsw

from lorelog_projections import projects
from lorelog_projections.projects import Seen

# Git writes these once, on init or clone, and a move keeps their times.
_BIRTHMARKS = ("description", "hooks/update.sample", "branches")
_MAX_CONFIG = 1_000_000


class Checkout(NamedTuple):
    folder: str  # its top; "" for a repository that is met only as the origin of a clone
    location: str  # the folder that all its worktrees lead back to
    remote: str  # an address such as github.com/acme/shop, an absolute path, or ""
    born: str
    inode: str

    def is_same_repository(self, seen: Seen) -> bool:
        """Whether it is the one that was seen, perhaps moved: not a copy, nor another that has taken its place."""
        if not (self.born and seen.born):
            return self.location == seen.location
        if set(self.born.split()).isdisjoint(seen.born.split()):
            return False
        if self.inode == seen.inode or self.location == seen.location:
            return True
        # A move to another disk changes the inode.
        return os.path.basename(self.location) == os.path.basename(seen.location) and not os.path.exists(seen.location)


def find_top(cwd: str | os.PathLike[str] | None) -> str:
    """The nearest folder holding .git, or "". A relative path that is not here is some other machine's."""
    if not cwd or "\0" in os.fspath(cwd) or not (os.path.isabs(cwd) or os.path.exists(cwd)):
        return ""
    folder = os.path.realpath(cwd)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return folder


def find_checkout(cwd: str | os.PathLike[str] | None) -> Checkout | None:
    return _inspect(top) if (top := find_top(cwd)) else None


def origin_of(checkout: Checkout) -> Checkout | None:
    """The repository on this machine of which it is a clone."""
    if os.path.isabs(checkout.remote):
        for path in (checkout.remote, f"{checkout.remote}.git"):
            if os.path.exists(f"{path}/.git") or os.path.isfile(f"{path}/HEAD"):
                return _inspect(path)._replace(folder="")
    return None


def recorded_key(db: apsw.Connection, checkout: Checkout) -> str | None:
    """Its project's key, if the log knows the checkout as it is now."""
    seen = projects.last_seen(db, checkout.folder.encode(errors="replace").decode())
    return seen.project if seen and seen == Seen(seen.project, *checkout) else None


def folders(db: apsw.Connection, key: str) -> list[str]:
    """The checkouts of a project that have been used and still hold it, the latest first."""
    found = [
        seen.folder
        for seen in projects.checkouts(db, key)
        if os.path.exists(f"{seen.folder}/.git") and _still_holds(_inspect(seen.folder), seen)
    ]
    # A key that no checkout has claimed is a plain folder, as every key was in format 1.
    plain = [each for each in sorted(projects.keys(db, key)) if os.path.isabs(each) and os.path.isdir(each)]
    taken = claimed(projects.history(db)) if plain else ()
    return found + [folder for folder in plain if folder not in taken]


def claimed(history: list[Seen]) -> set[str]:
    """The paths and keys that already stand for some repository."""
    return {path for seen in history for path in (seen.project, seen.folder)}


def _still_holds(checkout: Checkout, seen: Seen) -> bool:
    return checkout.is_same_repository(seen) or checkout.remote == seen.remote != ""


def _inspect(folder: str) -> Checkout:
    git = location = folder  # if it is bare
    if os.path.isdir(dot_git := os.path.join(folder, ".git")):
        git = dot_git
    elif (pointer := _read(dot_git)).startswith("gitdir:"):  # a worktree or a submodule
        git = os.path.realpath(os.path.join(folder, pointer.removeprefix("gitdir:").strip()))
        if os.path.basename(os.path.dirname(git)) == "worktrees" and not os.path.exists(f"{git}/config"):
            git = os.path.dirname(os.path.dirname(git))
            location = _without_dot_git(git)
    times = ((name, _status(f"{git}/{name}")) for name in _BIRTHMARKS)
    born = " ".join(f"{name[0]}{status.st_mtime_ns}" for name, status in times if status)
    inode = str(status.st_ino) if (status := _status(git)) else ""
    return Checkout(folder, location, _remote(_read(f"{git}/config"), location), born, inode)


def _remote(config: str, location: str) -> str:
    """Only one remote counts: others, such as `upstream`, may well be a template that many repositories share."""
    urls = _settings(config, "remote", "url")
    url = next((url for name, url in urls if name == "origin"), urls[0][1] if urls else "")
    if remote := address(url):
        return remote if "." in remote.partition("/")[0] else address(_expanded(url, config))
    path = os.path.expanduser(url.removeprefix("file://"))
    is_path = url and not re.search(r"::|://|\0", path)
    return _without_dot_git(os.path.realpath(os.path.join(location, path))) if is_path else ""


def address(url: str) -> str:
    """Host and path, the same however the repository is reached, and without credentials; "" for a local path."""
    url = re.sub(r"^\w+::(?=[\w+-]+://)", "", url)  # a transport helper
    scheme, has_scheme, rest = url.partition("://")
    is_scp = not has_scheme and re.match(r"[^/\\\s]{2,}:(?!:)", url) and "::" not in url.partition("[")[0]
    if not (is_scp or (has_scheme and scheme != "file" and " " not in scheme)):
        return ""
    head, slash, tail = (url if is_scp else rest).partition("/")
    rest = (head + slash + re.split("[?#]", tail)[0]).rpartition("@")[2].lower()
    host, path = re.split(r"(?<=\]):?|:|/|$", rest, maxsplit=1) if "[" not in rest else rest.partition("]")[::2]
    if not is_scp and not rest.startswith(f"{host}/"):
        path = path.partition("/")[2]  # after the port
    host = re.sub(r"^(www|ssh|altssh)\.(?=.+\.)|^\[", "", host)
    # Azure DevOps and Bitbucket Server add a folder to one of their two kinds of URL.
    path = re.sub(r"^(v3|scm)/(?=.+/)|(?<=/)_git/", "", path.strip(":/"))
    return f"{host}/{path}".removesuffix(".git").rstrip("/")


def _expanded(url: str, config: str) -> str:
    """A short form such as gh:acme/shop, as the user's `insteadOf` settings spell it out."""
    xdg = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    own = (_read(os.path.expanduser(path)) for path in ("~/.gitconfig", f"{xdg}/git/config"))
    for base, short in sorted(_settings("\n".join((config, *own)), "url", "insteadof"), key=lambda s: -len(s[1])):
        if url.startswith(short) and address(expanded := base + url.removeprefix(short)):
            return expanded
    return url


def _settings(config: str, section: str, setting: str) -> list[tuple[str, str]]:
    """Each value of a setting in sections like [remote "origin"], with that name."""
    found, name = [], None
    for line in map(str.strip, config.split("\n")):
        if line.startswith("["):
            kind, _, rest = line[1:].partition('"')
            name = rest.partition('"')[0] if kind.strip().lower() == section else None
        elif name is not None and line.partition("=")[0].strip().lower() == setting:
            value = line.partition("=")[2].strip()
            value = value[1:].partition('"')[0] if value.startswith('"') else re.split("[#;]", value)[0].strip()
            found.append((name, value.replace("\\\\", "\\")))
    return found


def _without_dot_git(path: str) -> str:
    return os.path.dirname(path) if os.path.basename(path) == ".git" else path


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(_MAX_CONFIG)
    except OSError:
        return ""


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None
