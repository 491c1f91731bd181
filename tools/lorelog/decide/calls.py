"""A call and its error, as the log may keep them."""

import json
import re
from hashlib import sha256

import attrs

from lorelog.decide import signature
from lorelog.decide.scanner import scan
from lorelog.decide.secrets import redact
from lorelog.text.checks import well_formed
from lorelog_eventlog.events.rules import Call, Rule
from lorelog_projections.calls import ANY_ARGUMENTS, CHECK_LENGTH, Attempt, canonical

STOPPED = "Stopped by lorelog"
MAX_ARGUMENTS = 1000
MAX_SAMPLE = 300
MAX_ERROR = 200_000  # characters read of a long output: half from each end

_MAX_SEARCHED = 2_000_000  # characters; of a longer call only a hash is kept, so it need not be searched for secrets
_BLAMES_TIMING = r"(?i)time[ds]?[ _-]?out|deadline|too long|background|超时"
_OWN_TOOL = r".*lorelog[_.:/-].*|memory|skill_(learn|read|doctor)|evolution_log|improve_record_recipe|session_search"


@attrs.frozen
class Failure:
    call: Call
    cause: str
    sample: str
    blamed: dict[str, str]

    @property
    def threat(self) -> str:
        """Why its cause must stay out of prompts, or "". The sample is read too, since a signature drops words."""
        return scan(self.cause) or scan(self.sample) or scan(self.call.tool) or ""


def is_own_tool(name: str) -> bool:
    """Whether it is one of lorelog's, under its own name or behind a harness's prefix."""
    return re.fullmatch(_OWN_TOOL, name) is not None


def is_mistake(attempt: Attempt, error: str) -> bool:
    """What lorelog itself refuses is nothing to learn from, and the text that it refuses must not be logged."""
    return STOPPED not in error and not is_own_tool(attempt.tool)


def stored(attempt: Attempt) -> Call:
    arguments = _kept(attempt.arguments)
    tool = _kept(attempt.tool, is_json=False)
    exact = (tool, arguments) == (attempt.tool, attempt.arguments)
    return Call(tool=tool, arguments=arguments, check="" if exact else attempt.key[:CHECK_LENGTH])


def failure(attempt: Attempt, error: str) -> Failure:
    if len(error) > MAX_ERROR:  # whole lines, so that no secret is cut in two and missed
        start, end = error[: MAX_ERROR // 2], error[-MAX_ERROR // 2 :]
        error = "\n".join((start.rpartition("\n")[0] or start, end.partition("\n")[2]))
    error = well_formed(error).replace("\0", "")
    cause, text = signature.error_signature(error), " ".join(redact(error).split())
    sample = text if len(text) <= MAX_SAMPLE else f"{text[: MAX_SAMPLE // 3]} … {text[-MAX_SAMPLE * 2 // 3 :]}"
    blames = {
        "timing": bool(re.search(_BLAMES_TIMING, cause)),
        "remarks": any(name.lower() in cause.lower() for name in ("description", *attempt.remarks)),
    }
    return Failure(stored(attempt), cause, sample, {part: _aside(attempt, part) for part in blames if blames[part]})


def matches(rule: Rule, attempt: Attempt) -> bool:
    """More time after a timeout, or a new description after a complaint about it, makes a corrected call."""
    if rule.by_words:
        return attempt.runs(rule.command)
    if rule.call.arguments == ANY_ARGUMENTS:
        return rule.call.tool == attempt.tool
    call = stored(attempt) if rule.call.check else Call(tool=attempt.tool, arguments=attempt.arguments)
    return rule.call == call and all(_aside(attempt, part) == was for part, was in rule.blamed.items())


def _aside(attempt: Attempt, part: str) -> str:
    return _kept(canonical(attempt.timing if part == "timing" else attempt.remarks))


def _kept(text: str, is_json: bool = True) -> str:
    """Without secrets and of bounded length, yet different for two texts that differ in anything else."""
    text = well_formed(text).replace("\0", "")
    if len(text) > _MAX_SEARCHED:
        return f"… {sha256(text.encode()).hexdigest()[:16]}"
    text = redact(canonical(_without_secrets(json.loads(text))) if is_json else text)
    if len(text) > MAX_ARGUMENTS:
        return f"{text[:MAX_ARGUMENTS]}… {sha256(text.encode()).hexdigest()[:16]}"
    return text


def _without_secrets(value: object) -> object:
    """Each string by itself, since JSON's escapes would hide a secret's quotes and line breaks."""
    if isinstance(value, dict):
        return {name: _without_secrets(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_without_secrets(part) for part in value]
    return redact(value) if isinstance(value, str) else value
