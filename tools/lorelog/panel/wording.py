"""The panel's words. strings/*.toml holds each as a pair, English then Simplified Chinese."""

import re
import tomllib
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import attrs

from lorelog_eventlog import reasons
from lorelog_eventlog.error import Error, Phrase
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.proposals import Proposal
from lorelog_projections.history import Step

LANGUAGES = ("en", "zh-Hans")

_FOLDER = Path(__file__).with_name("strings")
# The store's own words for these would send the reader to the command line.
_SELF_SUFFICIENT = ("stale", "conflict", "plan-changed", "changed", "config-changed", "gone", "settled")
_HEADLINES = {"proposal": "replaced", "rival": "taken"}  # by what a refusal carries, where its code says too little
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)


@cache
def strings() -> dict[str, list[str]]:
    """By `table.key`."""
    tables = [table for file in sorted(_FOLDER.glob("*.toml")) for table in _read(file).items() if table[0] != "said"]
    return {
        f"{table}.{key}": [reasons.SENTENCES[key], pair] if table == "reason" else pair
        for table, pairs in tables
        for key, pair in pairs.items()
    }


@cache
def translations() -> dict[str, str]:
    """The Chinese of the store's own sentences, by their English."""
    return dict(_read(_FOLDER / "store.toml")["said"])


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8"))


def visible(text: str) -> str:
    """The text with the characters that could hide or reorder it spelled out."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def choose(chosen: str, accepted: str) -> str:
    """The language that the person chose, else the first of their browser's that the panel speaks."""
    wanted = (tag.strip().lower()[:2] for tag in (chosen, *accepted.split(",")))
    return next((language for tag in wanted for language in LANGUAGES if language[:2] == tag), LANGUAGES[0])


def zone_named(name: str) -> tzinfo | None:
    """None, which is this machine's zone, if the name is not known."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


@attrs.frozen
class Wording:
    language: str
    zone: tzinfo | None = None  # the reader's

    def __call__(self, key: str, **values: object) -> str:
        """A string with its blanks filled. `one|many` is chosen between by the value `n`."""
        forms = strings()[key][LANGUAGES.index(self.language)].split("|")
        return forms[0 if values.get("n") == 1 else -1].format(**values)

    def get(self, key: str, otherwise: str, **values: object) -> str:
        """For names that come from the store, which a later version may add to."""
        return self(key, **values) if key in strings() else otherwise

    def said(self, sentence: str) -> str:
        """One of the store's own sentences. It is looked up by its template, and stays English if that is not known."""
        if self.language == LANGUAGES[0]:
            return sentence
        if not isinstance(sentence, Phrase):
            return translations().get(sentence, sentence)
        values = {name: self._value(name, value) for name, value in sentence.values.items()}
        return translations().get(sentence.template, sentence.template).format_map(values)

    def _value(self, name: str, value: object) -> object:
        """The store's own words are translated. What a person or a model wrote is not."""
        if name in ("noun", "field", "flag"):
            return self.get(f"{name}.{value}", self.said(str(value)))
        is_ours = isinstance(value, Phrase) or name in ("cause", "more", "what")
        return self.said(value) if is_ours and isinstance(value, str) else value

    def reason(self, reason: str) -> str:
        """Translated if lorelog gave it. What a person or a model wrote stays as it is."""
        if self.language == LANGUAGES[0] or not isinstance(reason, reasons.Reason):
            return reason
        values = {
            name: self.get(f"{name}.{value}", value) if name in ("noun", "actor") else value
            for name, value in reason.values.items()
        }
        try:
            return self(f"reason.{reason.code}", **values)
        except KeyError:
            return reason

    def held(self, item: Item) -> str:
        return self("item.held", flag=self.get(f"flag.{item.flag}", item.flag))

    def verb(self, step: Step) -> str:
        """Of a proposal, also what it would do."""
        name = step.kind.partition(".")[2]
        verb = self.get(f"verb.{name}", name)
        if not isinstance(step.item, Proposal):
            return verb
        actions = dict.fromkeys(self(f"action.{edit.action}") for edit in step.item.edits)
        return self("action.proposed", verb=verb, actions="/".join(actions))

    def headline(self, error: Error) -> str:
        code = next((key for name, key in _HEADLINES.items() if name in error.data), error.code)
        return self.get(f"error.{code}", self("error.other"))

    def particulars(self, error: Error) -> str:
        return " ".join(map(self.said, error.phrases)).strip()

    def refusal(self, error: Error) -> tuple[str, str]:
        headline = self.headline(error)
        if error.code == "full" and "shortfall" in error.data:
            return headline, self("error.shortfall", n=error.data["shortfall"])
        return headline, "" if error.code in _SELF_SUFFICIENT else self.particulars(error)

    def ago(self, moment: datetime) -> str:
        minutes = int((datetime.now(UTC) - moment).total_seconds() / 60)
        if not 0 <= minutes < 30 * 1440:
            return self.date(moment)
        for unit, length in (("days", 1440), ("hours", 60), ("minutes", 1)):
            if minutes >= length:
                return self(f"time.{unit}", n=minutes // length)
        return self("time.now")

    def date(self, moment: datetime) -> str:
        local = self.local(moment)
        return self("time.date", year=local.year, month=self("time.months").split()[local.month - 1], day=local.day)

    def time(self, moment: datetime) -> str:
        return self("time.full", date=self.date(moment), clock=self.clock(moment), zone=self.zone_label(moment))

    def clock(self, moment: datetime) -> str:
        return f"{self.local(moment):%H:%M}"

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone)

    def offset(self, moment: datetime | None = None) -> int:
        """Minutes ahead of UTC, by default now."""
        return (self.local(moment or datetime.now(UTC)).utcoffset() or timedelta()) // timedelta(minutes=1)

    def zone_label(self, moment: datetime | None = None) -> str:
        offset = self.offset(moment)
        hours, minutes = divmod(abs(offset), 60)
        return f"UTC{'+' if offset > 0 else '−'}{hours}:{minutes:02}".removesuffix(":00") if offset else "UTC"
