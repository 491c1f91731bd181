"""Turns data from outside (config, tool arguments, model replies, request bodies) into typed values, strictly."""

from functools import cache, reduce
from typing import TYPE_CHECKING, TypeVar

import msgspec

from lorelog_eventlog.error import Error, phrase

if TYPE_CHECKING:
    import cattrs

T = TypeVar("T")


def structure(data: object, kind: type[T], *, code: str, what: str, hint: str = "", extra: bool = False) -> T:
    """Build `kind` from `data`, or refuse with every bad field and its path. `extra` tolerates unknown keys."""
    import cattrs

    try:
        return _converter(extra).structure(data, kind)
    except Exception as failure:
        causes: list[str] = []  # cattrs gives them back only as plain text, each before its path

        def describe(each: BaseException, kind: type | None) -> str:
            causes.append(_describe(each, kind))
            return causes[-1]

        problems = cattrs.transform_error(failure, format_exception=describe)
        found = reduce(lambda a, b: phrase("{cause}; {more}", cause=a, more=b), map(_placed, causes, problems[:10]))
        message = phrase("{what}: {cause}.", what=what, cause=found if len(found) <= 2000 else found[:2000])
        raise Error(code, message, hint, problems=problems) from None


def _placed(cause: str, problem: str) -> str:
    path = problem.removeprefix(f"{cause} @ $").removeprefix(".")
    return phrase("{cause} at {path}", cause=cause, path=path) if path else cause


def if_flawless(data: object, kind: type[T]) -> T | None:
    """What `structure` gives for data that needs no tidying and has no mistake; None for any other.

    It is for the hook, which has no time to import cattrs.
    """
    try:
        built = msgspec.convert(data, kind)
    except (ValueError, msgspec.ValidationError):
        return None
    return built if _is_within(data, msgspec.to_builtins(built)) else None


def _is_within(given: object, built: object) -> bool:
    """msgspec passes over the keys that an attrs class lacks."""
    if isinstance(given, dict) and isinstance(built, dict):
        return all(key in built and _is_within(part, built[key]) for key, part in given.items())
    if isinstance(given, list) and isinstance(built, list | tuple):
        return all(map(_is_within, given, built))
    return given == built


def without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: without_nulls(part) for key, part in value.items() if part is not None}
    return [without_nulls(part) for part in value] if isinstance(value, list) else value


def _describe(failure: BaseException, kind: type | None) -> str:
    import cattrs.v

    if type(failure) is ValueError:
        return cause if isinstance(cause := failure.args[0], str) else str(cause)
    return cattrs.v.format_exception(failure, kind)


@cache
def _converter(extra: bool) -> "cattrs.Converter":
    """By default cattrs coerces, so that "false" becomes True and a string becomes a list of letters."""
    import typing

    import attrs
    import cattrs
    from cattrs.cols import homogenous_tuple_structure_factory, list_structure_factory
    from cattrs.gen import make_dict_structure_fn

    converter = cattrs.Converter()

    def only(name: str, *accepted: type, then: typing.Any = lambda value, kind: kind(value)) -> typing.Any:
        def hook(value: object, kind: object) -> object:
            if type(value) not in accepted:
                raise ValueError(f"expected {name}")
            return then(value, kind)

        return hook

    def from_origin(*origins: object) -> typing.Callable[[object], bool]:
        return lambda kind: typing.get_origin(kind) in origins

    def record(kind: type) -> typing.Any:
        fields = make_dict_structure_fn(kind, converter, _cattrs_forbid_extra_keys=not extra)  # type: ignore[var-annotated]
        return only("an object", dict, then=fields)

    def sequence(kind: type) -> typing.Any:
        factory = list_structure_factory if typing.get_origin(kind) is list else homogenous_tuple_structure_factory
        return only("a list", list, tuple, then=factory(kind, converter))

    def choice(value: object, kind: object) -> object:
        if (plain := value.strip().lower() if isinstance(value, str) else value) not in typing.get_args(kind):
            raise ValueError(phrase("expected one of {choices}", choices=", ".join(map(str, typing.get_args(kind)))))
        return plain

    converter.register_structure_hook(str, only("text", str))
    converter.register_structure_hook(int, only("a whole number", int))
    converter.register_structure_hook(float, only("a number", int, float))
    converter.register_structure_hook(bool, only("true or false", bool))
    converter.register_structure_hook_func(lambda kind: kind is object, lambda value, _: value)
    converter.register_structure_hook_func(from_origin(typing.Literal), choice)
    converter.register_structure_hook_factory(from_origin(list, tuple), sequence)
    converter.register_structure_hook_factory(attrs.has, record)
    return converter
