"""error-improvement's error counts and promotions.

The plugin keeps only a hint of each call: lower-cased, cut at 160 characters, with # for long numbers. So a promotion
becomes a rule only if its hint is whole, and even then one that warns.
"""

import json
from contextlib import suppress
from typing import Any

import attrs

from lorelog.adapters.dsh.importer.sources import Job, record
from lorelog.core.settings.ranges import ranged
from lorelog.decide import calls, rules
from lorelog.decide.calls import Failure
from lorelog.decide.context import Context
from lorelog.importers.common import tally
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.rules import Occurred, Rule
from lorelog_projections import rules as tables
from lorelog_projections.calls import Attempt
from lorelog_projections.state import State


@attrs.frozen
class _Count:
    tool: str
    count: int = ranged(1, 1, 10**9)
    lastAt: float = ranged(0.0, 0.0, 1e15)
    argsHint: str = ""
    sample: str = ""


@attrs.frozen
class _Promotion:
    signature: str
    tool: str
    argsHint: str = ""
    mode: str = "warn"


def bring(job: Job, saved: dict[str, Any]) -> None:
    path = job.home / "error-improvement" / "state.json"
    counts: dict[str, _Count] = {}
    for number, (signature, data) in enumerate(job.shaped(f"{path}, errors", saved.get("errors"), dict).items(), 1):
        with job.skipping(f"{path}, error {number}"):
            counts[signature] = record(_with_numbers(data), _Count)
    _bring_counts(job, path, counts)
    found = []
    for number, data in enumerate(job.shaped(f"{path}, promotions", saved.get("promotions"), list), 1):
        with job.skipping(f"{path}, promotion {number}"):
            found.append(_rule(job, record(data, _Promotion), counts))
    if found:
        tally(job.writer.commit(lambda state, context: _new_rules(state, context, found), job.reason), job.report)


def _with_numbers(data: Any) -> Any:
    """A tool that has been over the file may have left 3.0 or "3" for 3."""
    for name in ("count", "lastAt"):
        with suppress(ValueError, TypeError, LookupError):
            if (number := float(str(data[name]))).is_integer():
                data = data | {name: int(number)}
    return data


def _bring_counts(job: Job, path: object, counts: dict[str, _Count]) -> None:
    horizon = rules.horizon(job.writer.context())
    recent = []
    for signature, count in counts.items():
        if count.lastAt > horizon:
            with job.skipping(f"{path}, an error of {brief(count.tool)}"):
                recent.append((_failure(count.tool, count.argsHint, count.sample or signature), count))
    if old := sum(count.lastAt <= horizon for count in counts.values()):
        job.skip(path, f"error counts that are too old to count towards a rule: {old}.")

    def decide(state: State, context: Context) -> list[NewEvent]:
        events = []
        for failure, count in recent:
            call_id = f"dsh {count.lastAt:.0f} {count.count}"
            if not (
                tables.is_counted(state.db, "", call_id) or tables.tally(state.db, failure.call, "", failure.cause)
            ):
                occurred = Occurred(
                    call=failure.call, cause=failure.cause, sample=failure.sample, call_id=call_id,
                    count=count.count, when=min(int(count.lastAt), context.now),
                )  # fmt: skip
                events.append(NewEvent("error.occurred", occurred))
        return events

    if recent and (noted := job.writer.commit_routine(decide, job.reason)):
        job.report.counts["error counts"] += len(noted)


def _rule(job: Job, promotion: _Promotion, counts: dict[str, _Count]) -> Rule:
    count = counts.get(promotion.signature)
    failure = _failure(
        promotion.tool, promotion.argsHint, count.sample if count else promotion.signature.partition("|")[2]
    )
    name = brief(f"{failure.call.tool} {failure.call.arguments}")
    if failure.call.check or not _is_whole(promotion.argsHint):
        raise Error(
            "lossy", f"the plugin kept too little of the call {name}. If it still fails, it will get a new rule."
        )
    if flag := failure.threat:
        raise Error("unsafe", f"the scanner flags its error ({flag}).")
    if promotion.mode == "deny":
        job.report.notes.append(f"The rule for {name} warns, where it used to deny. `lorelog rule mode` switches it.")
    return Rule(call=failure.call, everywhere=True, automatic=True, cause=failure.cause, mode="warn")


def _new_rules(state: State, context: Context, found: list[Rule]) -> list[NewEvent]:
    unique = {rule.key: rule for rule in found}
    return [
        NewEvent("rule.added", r.with_fields(id=context.new_id()))
        for key, r in unique.items()
        if not state.ever(Rule, key)
    ]


def _failure(tool: str, hint: str, sample: str) -> Failure:
    return calls.failure(Attempt(tool, hint), sample)


def _is_whole(hint: str) -> bool:
    with suppress(ValueError):
        return "#" not in hint and isinstance(json.loads(hint), dict)
    return False
