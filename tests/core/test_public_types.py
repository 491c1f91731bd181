"""What a typed program needs."""

import inspect
import re
from concurrent.futures import Future
from typing import get_args, get_type_hints

import pytest

import lorelog
from peers import ROOT, frameworks_mypy

PROGRAM = ROOT / "tests/support/typed_program.py"
EXPORTED = {name: getattr(lorelog, name) for name in lorelog.__all__}
FOR_ADAPTERS = ("commit", "fail_open")


def public_calls(store):
    """Each method of the store, its sessions and its subjects, as `owner.name`."""
    subjects = [name for name, member in inspect.getmembers(lorelog.Store) if isinstance(member, property)]
    owners = {f"store.{name}": getattr(store, name) for name in subjects if name not in ("home", "settings")}
    owners |= {"store": store, "session": store.session("s1"), "awaited": store.async_session("s1")}
    for prefix, owner in owners.items():
        for name, member in inspect.getmembers(type(owner)):
            function = inspect.unwrap(member.fget if isinstance(member, property) else member)
            if inspect.isfunction(function) and not name.startswith("_") and name not in FOR_ADAPTERS:
                yield f"{prefix}.{name}", function


def classes_in(hint):
    parts = hint if isinstance(hint, list) else get_args(hint)
    return {hint} if isinstance(hint, type) else {kind for part in parts for kind in classes_in(part)}


def test_every_type_that_a_public_call_takes_or_returns_is_exported(store):
    """To export one, add it to lorelog/__init__.py and __init__.pyi."""
    hints = [get_type_hints(function, localns={**EXPORTED, "Future": Future}) for _, function in public_calls(store)]
    used = {kind for each in hints for kind in classes_in(list(each.values())) if kind.__module__.startswith("lorelog")}
    assert len(used) > 30 and used - set(EXPORTED.values()) == set()
    stub = (ROOT / "tools/lorelog/__init__.pyi").read_text()
    assert set(re.findall(r" as (\w+)", stub)) == set(EXPORTED)


@pytest.mark.peer
def test_a_program_that_uses_each_public_call_passes_strict_mypy(store, tmp_path):
    """A call that the program does not make is at least named in it."""
    written = PROGRAM.read_text()
    others = [f"    print({call})" for call, _ in public_calls(store) if f"{call}(" not in written]
    head = "def others(store: lorelog.Store, session: lorelog.Session, awaited: lorelog.AsyncSession) -> None:"
    (tmp_path / "program.py").write_text("\n".join([written, head, *others]))
    frameworks_mypy(tmp_path / "program.py")
