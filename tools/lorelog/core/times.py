"""Times as people type and read them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from lorelog_eventlog.error import Error, phrase

When = datetime | str

_UNITS = {
    "year": 31_536_000,
    "month": 2_592_000,
    "week": 604_800,
    "day": 86_400,
    "hour": 3600,
    "minute": 60,
    "second": 1,
}
_SHORT = {"y": "year", "w": "week", "d": "day", "h": "hour", "m": "minute", "min": "minute", "s": "second"}
_LATEST = 221_845_392_000_000  # the year 9000; Python cannot show a time much later


def checked_clock(clock: Callable[[], float]) -> Callable[[], int]:
    """A caller's clock, in whole milliseconds. Events keep its readings for good, so a senseless one is refused."""

    def read() -> int:
        now = clock()
        if isinstance(now, bool) or not isinstance(now, int | float) or not 0 <= now < _LATEST or _is_seconds(now):
            message = f"The clock gave {now!r:.80}, which is not the time in milliseconds since 1970."
            raise Error("bad-argument", message, "Pass one like `lambda: time.time() * 1000`, or none.")
        return int(now)

    return read


def _is_seconds(reading: float) -> bool:
    return abs(reading - datetime.now(UTC).timestamp()) < _UNITS["day"]


def to_millis(when: When, now: int) -> int:
    """A datetime, an ISO date or time (local unless it says otherwise), `today`, `yesterday`, `2h` or `3 days ago`."""
    if isinstance(when, datetime):
        return round(to_seconds(when) * 1000)
    text = when.strip().lower()
    span = re.fullmatch(r"(\d{1,6}) ?([a-z]+?)s?(?: ago)?", text)
    if span and (seconds := _UNITS.get(_SHORT.get(span[2], span[2]))):
        return max(0, now - int(span[1]) * seconds * 1000)
    if text == "now":
        return now
    if text in ("today", "yesterday"):
        day = date.fromtimestamp(now / 1000) - timedelta(days=text == "yesterday")
        return to_millis(datetime.combine(day, time()), now)
    try:
        return to_millis(datetime.fromisoformat(text.upper()), now)
    except (ValueError, OverflowError):
        hint = "Write it like 2027-01-31, 2027-01-31T14:00, yesterday or '3 days ago'."
        raise Error("bad-time", phrase("{when!r} is not a time.", when=when[:80]), hint) from None


def to_seconds(moment: datetime) -> float:
    try:
        return moment.timestamp()
    except (ValueError, OverflowError, OSError):  # the system knows no local time so far away, as for datetime.min
        return moment.replace(tzinfo=UTC).timestamp()


def to_deadline(when: When | date, now: int) -> int:
    """Like `to_millis`, but a span such as `2w` or `in 3 days` lies ahead, and a bare day lasts until its end."""
    if isinstance(when, datetime):
        return to_millis(when, now)
    text = str(when).strip().lower().removeprefix("in ")
    if text in ("today", "tomorrow"):
        text = str(date.fromtimestamp(now / 1000) + timedelta(days=text == "tomorrow"))
    with suppress(ValueError, OverflowError):
        return to_millis(datetime.combine(date.fromisoformat(text) + timedelta(days=1), time()), now)
    millis = to_millis(text, now)
    return 2 * now - millis if re.fullmatch(r"\d+ ?[a-z]+", text) else millis


def day(millis: int) -> str:
    """The local date, as 2027-01-31."""
    return date.fromtimestamp(millis / 1000).isoformat()


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in _UNITS.items():
        if seconds >= max(length, 60):
            count = int(seconds // length)
            return f"{count} {unit}{'s' * (count != 1)} ago"
    return "just now"
