"""Keeping notes in step with the files that they came from. What was removed or changed here stays so."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import attrs

from lorelog.decide import notes
from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, fold_text
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.reasons import because
from lorelog_projections import projects, versions
from lorelog_projections.refusals import refused_by
from lorelog_projections.state import State

_COPIERS = ("import", "sync")
_ALIKE = 0.5  # the share of their words that two wordings of one point have in common
_MOST_PAIRS = 1_000_000  # beyond this, a reworded point is removed and added instead


@attrs.define(eq=False)
class _Imported:
    """A note that once came from one of the files."""

    texts: list[str]  # as the file had it, the latest last
    live: Note | None
    follows: bool  # nobody else has had the last word on it


@attrs.frozen
class Outcome:
    events: list[NewEvent]
    left_out: int  # points that were removed here


def follow(
    state: State, context: Context, project: str, found: Sequence[Note], was_read: Callable[[str], bool]
) -> Outcome:
    """`found` is all that the files of one project hold now, and `was_read` tells those files by their `source`."""
    keys = projects.keys(state.db, project)
    old, new = _imported(state, keys, was_read), list({note.text: note for note in reversed(found)}.values())[::-1]
    pairs = _pair(old, new, lambda each: [each.live.text] if each.live else [], lambda text: text)
    new = [note for note in new if not _is_there(state, keys, note)]
    pairs += _pair(old, new, lambda each: each.texts, lambda text: text)
    pairs += _pair(old, new, lambda each: each.texts[-1:], _without_headings)
    pairs += _pair_reworded(old, new)
    wanted = [note for note in new if not refused_by(state.db, Edit(after=note))]
    events = [e for each in old if each.live and each.follows and not each.live.pinned for e in notes.remove(each.live)]
    unchanged = {(note.source, note.text) for note in found}
    for each, note in pairs:
        if each.live and (each.live.source, each.live.text) not in unchanged:
            events += _update(state, context, each, each.live, note)
    events += [NewEvent("note.added", admit(context, note.with_fields(id=context.new_id()))) for note in wanted]
    return Outcome(events, len(new) - len(wanted) + sum(not each.live for each, _ in pairs))


def _imported(state: State, keys: frozenset[str], was_read: Callable[[str], bool]) -> list[_Imported]:
    """Without those that an import removed, since their points may return."""
    texts: dict[str, list[str]] = defaultdict(list)
    for note in versions.select(state.db, "v.noun = 'note' AND instr(t.text, '\"source\":') ORDER BY +v.pos"):
        is_ours = isinstance(note, Note) and note.project in keys and was_read(note.source)
        if is_ours and note.actor in _COPIERS:
            texts[note.id].append(note.label)
    last_ended_by = """
        SELECT actor FROM events WHERE pos = (SELECT until FROM item_versions WHERE item = ? ORDER BY pos DESC LIMIT 1)
    """
    found = []
    for item, wordings in texts.items():
        if isinstance(live := state.get(item), Note):
            found.append(_Imported(wordings, live, live.actor in _COPIERS))
        elif state.db.execute(last_ended_by, (item,)).get != "import":
            found.append(_Imported(wordings, None, False))
    return found


def _is_there(state: State, keys: frozenset[str], note: Note) -> bool:
    alike = (other for key in keys for other in state.keyed(Note, note.with_fields(project=key).key))
    return any(other.text == note.text for other in alike)


def _pair(
    old: list[_Imported], new: list[Note], texts: Callable[[_Imported], list[str]], key: Callable[[str], Hashable]
) -> list[tuple[_Imported, Note]]:
    """Takes those with equal keys out of both lists."""
    waiting: dict[Hashable, list[Note]] = defaultdict(list)
    for note in reversed(new):
        waiting[key(note.text)].append(note)
    pairs = []
    for each in old:
        if matches := next(filter(None, (waiting.get(key(text)) for text in reversed(texts(each)))), None):
            pairs.append((each, matches.pop()))
    return _taken(old, new, pairs)


def _pair_reworded(old: list[_Imported], new: list[Note]) -> list[tuple[_Imported, Note]]:
    live = [each for each in old if each.live]
    if len(live) * len(new) > _MOST_PAIRS:
        return []
    free = {note.text: (note, set(_without_headings(note.text).split())) for note in new}
    pairs = []
    for each in live:
        was = set(_without_headings(each.texts[-1]).split())
        shares = ((len(was & words) / (len(was | words) or 1), text) for text, (_, words) in free.items())
        share, text = max(shares, default=(0, ""))
        if share >= _ALIKE:
            pairs.append((each, free.pop(text)[0]))
    return _taken(old, new, pairs)


def _taken(old: list[_Imported], new: list[Note], pairs: list[tuple[_Imported, Note]]) -> list[tuple[_Imported, Note]]:
    paired = {thing for each, note in pairs for thing in (each, note.text)}
    old[:] = [each for each in old if each not in paired]
    new[:] = [note for note in new if note.text not in paired]
    return pairs


def _without_headings(text: str) -> str:
    folded = fold_text(text)
    return folded.partition(": ")[2] or folded


def _update(state: State, context: Context, each: _Imported, live: Note, note: Note) -> list[NewEvent]:
    """A change in the file to a note that was also changed here is only proposed, and only once."""
    after = admit(context, live.with_fields(text=note.text, source=note.source), live)
    if each.follows:
        return [transition(live, after)]
    is_known = _without_headings(note.text) in map(_without_headings, [*each.texts, live.text])
    if is_known or state.ever(Proposal, Edit(after=after).dedupe_key):
        return []
    return propose(state, context, [transition(live, after)], because("import-differs", noun="note"))
