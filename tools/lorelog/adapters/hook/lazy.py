"""In the hook's process, a module of lorelog is run only when something in it is first used.

That makes `from lorelog.decide import skills` free for a hook that has no skill to decide on, whereas
`from lorelog.decide.skills import write` is a use. Other processes have threads, for which this is not safe.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# The events are found as subclasses, and `meaning` learns from a failed import that its extra is missing.
_AT_ONCE = ("lorelog_eventlog.events.", "lorelog.meaning.")


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        is_ours = path and name.startswith("lorelog") and not name.startswith(_AT_ONCE)
        spec = PathFinder.find_spec(name, path) if is_ours else None
        # Not a package: importing one of its modules would run it, and it might import that module a second time.
        if spec and spec.loader and spec.submodule_search_locations is None:
            spec.loader = LazyLoader(spec.loader)
        return spec


def defer_imports() -> None:
    sys.meta_path.insert(0, _Finder())
