"""error-improvement's lessons and recipes: in settings.yaml and state.json up to 0.2, in Markdown from 0.3."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from lorelog.adapters.dsh.importer.sources import SETTINGS_STAY, Job
from lorelog.decide import lessons
from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog.importers.common import tally
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.reasons import because
from lorelog_projections.state import State

SETTINGS_FILES = ("settings.yaml", "settings.yaml.imported")

_KINDS: dict[str, Any] = {"lesson": Lesson, "recipe": Recipe}
_BUILT_IN = ("builtin-no-repeated-tool-calls", "lesson-builtin-no-blind-retry")
_FIELD = re.compile(
    r"(?i)[-*]\s+(title|kind|applies_when|mistake|prevention|problem|solution|keywords|confirmed|enabled|maturity|hits"
    r"|created|updated|last_hit|evidence|attributed_to|supersedes)\s*:(.*)"
)
_HEADER = re.compile(r"(?i)#\s+dsh-error-improvement.*|<!--\s*(?:format|draft-kind):.*-->")
_LEFT_BEHIND = {
    "decisions.md": "it names rejected drafts, whose text the plugin has deleted.",
    "candidates.jsonl": "these were never distilled into lessons; add what matters with `lorelog lesson add`.",
}


@attrs.define
class _Found:
    item: Advice
    confirmed: bool
    fields: dict[str, Any]  # as the plugin wrote them


def bring(job: Job, saved: dict[str, Any]) -> None:
    folder = job.home / "error-improvement" / "memory"
    older, newer = (
        [*_from_settings(job), *_listed(job, "state.json", saved, "recipe", by_agent=True)],
        [*_from_markdown(job, folder)],
    )
    found = _distinct(_reconcile(older, newer, migrated=(folder / "lessons.md").exists()))
    for name, why in _LEFT_BEHIND.items():
        if (folder / name).exists():
            job.skip(folder / name, why)
    if any(str(one.fields.get("hits", "0")) != "0" for one in newer):
        job.skip(folder, "hits and maturity counted how often an entry was shown; lorelog counts help, from zero.")

    def decide(state: State, context: Context) -> list[NewEvent]:
        events = []
        for one in found:
            with job.skipping(f"{one.item.NOUN} {brief(str(one.fields.get('id', '')))}"):
                events += _decide(state, context, one)
        return events

    if found:
        change = job.writer.commit(decide, job.reason)
        tally(change, job.report)
        if change and change.proposals:
            job.report.notes.append("Unconfirmed lessons and recipes are drafts: see `lorelog pending`.")


def _decide(state: State, context: Context, found: _Found) -> list[NewEvent]:
    """Each wording comes in once, so what was removed, rejected or changed here stays so."""
    item = found.item
    versions = state.ever(type(item), item.key)
    drafts = [proposal.edits[0].item for proposal in state.ever(Proposal, Edit(after=item).dedupe_key)]  # type: ignore[arg-type]
    if any(list(old.words()) == list(item.words()) for old in (*versions, *drafts)):
        return []
    before = next(iter(state.keyed(type(item), item.key)), None)
    after = (
        item.with_fields(id=before.id, enabled=before.enabled and item.enabled)
        if before
        else item.with_fields(id=context.new_id())
    )
    events = [transition(before, admit(context, after, before))]
    if not found.confirmed:
        return propose(state, context, events, because("dsh-unconfirmed", noun=item.NOUN))
    if (versions or drafts) and not (before and before.actor == "import"):
        return propose(state, context, events, because("import-differs", noun=item.NOUN))
    return events


def _from_settings(job: Job) -> Iterator[_Found]:
    for path in (job.home / name for name in SETTINGS_FILES):
        section = job.shaped(path, job.yaml(path).get("error-improvement"), dict)
        yield from _listed(job, path, section, "lesson")
        yield from _listed(job, path, section, "recipe")
        if others := [str(name) for name in section if name not in ("lessons", "recipes")]:
            job.skip(f"{path} ({brief(', '.join(others))})", SETTINGS_STAY)


def _listed(job: Job, source: object, section: dict[str, Any], kind: str, by_agent: bool = False) -> Iterator[_Found]:
    for number, data in enumerate(job.shaped(f"{source}, {kind}s", section.get(f"{kind}s"), list), 1):
        where = f"{source}, {kind} {number}"
        with job.skipping(where):
            if fields := job.shaped(where, data, dict):
                yield _found(fields, kind, by_agent)


def _from_markdown(job: Job, folder: Path) -> Iterator[_Found]:
    for path in (folder / "lessons.md", folder / "recipes.md", *sorted(folder.glob("drafts/*.md"))):
        text, is_draft = job.text(path), path.parent.name == "drafts"
        if is_draft and re.match(r"\s*<!--[^>]*from: graduation", text):
            job.skip(path, "it proposes a skill; `lorelog recipe graduate` makes one from a recipe.")
            continue
        is_recipe = path.name == "recipes.md" or (is_draft and re.match(r"\s*<!-- draft-kind: recipe", text))
        for fields in _entries(job, path, text):
            with job.skipping(f"{path}, {brief(fields['id'])}"):
                by_agent = fields.get("attributed_to") in ("agent:improve_record_recipe", "migration:state.json")
                found = _found(fields, fields.get("kind", "recipe" if is_recipe else "lesson").lower(), by_agent)
                found.confirmed &= not is_draft
                yield found


def _entries(job: Job, path: Path, text: str) -> list[dict[str, str]]:
    entries: list[dict[str, str]] = []
    strays = []
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if re.match(r"##\s", line):
            entries.append({"id": line[2:].strip()})
        elif entries and (field := _FIELD.fullmatch(line)):
            # One pass, or the doubled backslash in C:\\new would end up as a line break.
            entries[-1][field[1].lower()] = re.sub(r"\\([\\n])", lambda m: m[1].replace("n", "\n"), field[2].strip())
        elif line and not _HEADER.fullmatch(line):
            strays.append(str(number))
    if strays:
        job.skip(f"{path}, line {brief(', '.join(strays))}", "not a field of an entry.")
    return entries


def _found(fields: dict[str, Any], kind: str, by_agent: bool) -> _Found:
    if fields.get("id") in _BUILT_IN:
        raise Error("built-in", "it is the plugin's built-in lesson against repeated calls, which rules now prevent.")
    if not (shape := _KINDS.get(kind)):
        raise Error("bad-file", f"its kind, {brief(kind)!r}, is neither lesson nor recipe.")
    given = {"scope": fields.get("applies_when"), **fields}
    texts = {name: _text(name, given.get(name)) for name in ("title", *shape.PARTS, "scope", "keywords")}
    item = shape(**texts, enabled=_switch(fields, "enabled", True), by_agent=by_agent and shape is Recipe)
    return _Found(lessons.tidy(item), _switch(fields, "confirmed", False), fields)


def _text(name: str, value: object) -> str:
    parts = value if isinstance(value, list) and name == "keywords" else [] if value is None else [value]
    if any(isinstance(part, list | dict) for part in parts):
        raise Error("bad-file", f"its {name} is not text.")
    return ", ".join(map(str, parts))


def _switch(fields: dict[str, Any], name: str, default: bool) -> bool:
    word = _text(name, fields.get(name)).lower() or str(default).lower()
    if word not in ("true", "false"):
        raise Error("bad-file", f"its `{name}` is {brief(word)!r}; write true or false.")
    return word == "true"


def _reconcile(older: list[_Found], newer: list[_Found], migrated: bool) -> list[_Found]:
    """0.3's migration cut long fields, confirmed what nobody had, and left the recipes of settings.yaml behind."""
    originals = {(old.item.NOUN, old.item.key): old for old in reversed(older)}
    superseded = {new.fields["supersedes"] for new in newer if new.confirmed and "supersedes" in new.fields}
    carried = set()
    for new in newer:
        old = originals.get((new.item.NOUN, new.item.key))
        if old and new.fields.get("attributed_to", "").startswith("migration:"):
            carried.add(id(old))
            whole = {name: getattr(old.item, name) for name in (*old.item.PARTS, "scope", "keywords")}
            cut = {name: text for name, text in whole.items() if _is_cut(getattr(new.item, name), text)}
            new.item, new.confirmed = new.item.with_fields(**cut), new.confirmed and old.confirmed
        if new.fields["id"] in superseded:
            new.item = new.item.with_fields(enabled=False)
    rest = [old for old in older if id(old) not in carried]
    for old in rest:  # a lesson that is gone from lessons.md was probably deleted on purpose
        old.confirmed &= not (migrated and isinstance(old.item, Lesson))
    return newer + rest


def _is_cut(text: str, whole: str) -> bool:
    return len(text) >= 200 and whole.split()[: len(text.split()) - 1] == text.split()[:-1] and len(whole) > len(text)


def _distinct(found: list[_Found]) -> list[_Found]:
    """The plugin lets titles repeat. A copy is dropped, and a namesake gets a number."""
    remedies: dict[tuple[str, str], set[tuple[str, str]]] = {}
    kept = []
    for one in found:
        seen = remedies.setdefault((one.item.NOUN, one.item.key), set())
        if (one.item.trouble, one.item.remedy) not in seen:
            seen.add((one.item.trouble, one.item.remedy))
            title = f"{one.item.title[:290]} ({len(seen)})" if len(seen) > 1 else one.item.title
            kept.append(attrs.evolve(one, item=one.item.with_fields(title=title)))
    return kept
