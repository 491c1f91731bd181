"""The range of a numeric setting."""

from typing import Any, TypeVar

import attrs

from lorelog_eventlog.error import phrase

N = TypeVar("N", int, float)


def ranged(default: N, low: N, high: N) -> N:
    """A field that must lie between two bounds, which it keeps in its metadata for editors to show."""

    def check(_: object, field: "attrs.Attribute[Any]", value: N) -> None:
        if not low <= value <= high:
            raise ValueError(phrase("{name} must be from {low} to {high}", name=field.name, low=low, high=high))

    return attrs.field(default=default, validator=check, metadata={"range": (low, high)})
