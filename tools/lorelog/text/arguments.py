"""Checks the arguments of public calls against their annotations, so that a slip is named and never reaches a log."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from lorelog.text.checks import well_formed
from lorelog_eventlog.error import Error

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_LARGEST = 2**62  # SQLite's integers end at twice this
_FOLDERS = ("project", "cwd")  # these take a path wherever they take text
_NAMES = {str: "text", NoneType: "None", os.PathLike: "a path", Iterable: "a list", Mapping: "a dict"}


def public(cls: type[T]) -> type[T]:
    """The class with each public method checked. lorelog's own calls go to the plain one."""
    return cast("type[T]", _subclass(cast(type, cls)))


@functools.cache
def _subclass(cls: type) -> type:
    names = (name for name in dir(cls) if not name.startswith("_"))
    methods = {name: inspect.getattr_static(cls, name) for name in names}
    members = {name: checked_call(method) for name, method in methods.items() if isinstance(method, FunctionType)}
    return type(cls.__name__, (cls,), members | {"__slots__": (), "__doc__": cls.__doc__, "__module__": cls.__module__})


def checked_call(function: F) -> F:
    code, hints = function.__code__, function.__annotations__
    positional = code.co_varnames[: code.co_argcount]
    rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount :]
    more = rest[0] if code.co_flags & inspect.CO_VARARGS else ""
    more_named = rest[bool(more)] if code.co_flags & inspect.CO_VARKEYWORDS else ""

    @functools.wraps(function)
    def call(*values: Any, **named: Any) -> Any:
        names = positional + (more,) * (len(values) - len(positional))
        return function(
            *[argument(name, value, hints.get(name, Any)) for name, value in zip(names, values, strict=False)],
            **{
                name: argument(name, value, hints.get(name, hints.get(more_named, Any)))
                for name, value in named.items()
            },
        )

    return cast(F, call)


def argument(name: str, value: Any, hint: Any) -> Any:
    """The value as the method can use it, or a refusal."""
    if hint is Any or (hint is str and type(value) is str and value.isascii()):
        return value
    kinds = _kinds(hint)
    if name in _FOLDERS and isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not _fits(value, hint):
        wanted = " or ".join(dict.fromkeys(_NAMES.get(kind, kind.__name__) for kind in kinds))
        listed = isinstance(value, kinds) and isinstance(value, Iterable) and not isinstance(value, str | bytes)
        found = "holds something of the wrong type" if listed else f"must be {wanted}, not {type(value).__name__}"
        raise Error("bad-argument", f"`{name}` {found}.", "Correct the call; docs/python.md shows how.")
    if isinstance(value, int | float) and object not in kinds and not abs(value) < _LARGEST:
        raise Error("bad-argument", f"`{name}` is out of range.", "Pass a smaller number.")
    if name in _FOLDERS or value is None:
        return value
    if os.PathLike not in kinds:
        return well_formed(value) if type(value) is str else value
    if not is_path(value) or os.path.expanduser(value).startswith("~"):
        next_step = "A path holds no NUL character, and your home is ~/, with the slash."
        raise Error("bad-argument", f"`{name}` is not a usable path: {value!r:.200}.", next_step)
    return value


def is_path(value: str | os.PathLike[str]) -> bool:
    try:
        return isinstance(os.fspath(value), str) and b"\0" not in os.fsencode(value)
    except UnicodeError:
        return False


def _fits(value: Any, hint: Any) -> bool:
    """Only lists and dicts are looked into, since looking into an iterator would use it up."""
    if type(value) is hint:
        return True
    origin, parts = _origin_and_parts(hint)
    if origin in (Union, UnionType):
        return type(value) in parts or any(_fits(value, part) for part in parts)
    if not isinstance(value, _kinds(hint)):
        return False
    if not (isinstance(origin, type) and issubclass(origin, Iterable)):
        return True
    if isinstance(value, Mapping) and issubclass(origin, Mapping):
        return all(_fits(key, parts[0]) and _fits(each, parts[1]) for key, each in value.items())
    if isinstance(value, list | tuple | set):
        return all(type(each) is parts[0] or _fits(each, parts[0]) for each in value)
    return not isinstance(value, str | bytes)


@functools.cache
def _origin_and_parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(hint), get_args(hint)


@functools.cache
def _kinds(hint: Any) -> tuple[type, ...]:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return tuple(kind for part in get_args(hint) for kind in _kinds(part))
    if origin is Literal:
        return tuple({type(choice) for choice in get_args(hint)})
    if hint is float:
        return float, int
    kind = origin or hint
    return (kind,) if isinstance(kind, type) and kind is not Any else (object,)
