"""What a model's write rests on. A model may lie about its quote, so the words of the write itself are traced too."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, takewhile

import attrs

from lorelog.review.restating import content_terms
from lorelog.review.sources import Passage, called, passages, spelled
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.messages import as_text
from lorelog_projections.languages import KIN_PREFIX, are_kin, small_terms
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.tokens import words

LONGEST_QUOTE = 400

_RUN = 4  # words in a row, which two texts seldom share by chance
_MOST_WORDS = 3000
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
# Code, and whatever is spelled like an option, a number or an address; and then like a name.
_LITERAL = r"`[^`\n]+`|(?<![\w-])--?[a-z][\w-]*|(?<![\w./:@-])[\w./:@-]*?(?:\d\d|\w[._/:@]\w\w)[\w./:@-]*"
_SPECIFIC = rf"{_LITERAL}|\b\w*?(?:\d|[a-z][A-Z]|[A-Z]{{2}})\w*|(?<=[a-z,] )[A-Z]\w+"


@attrs.frozen
class Grounds:
    passage: Passage | None = None  # None if the words were found nowhere
    quote: str = ""
    # It names a call that failed and never worked. It may also name one that worked afterwards.
    on_failure: bool = False
    with_fix: bool = False

    @property
    def origin(self) -> str:
        return self.passage.origin if self.passage else ""


class Conversation:
    """`first` is the seq at which the turn began. What came before it is traced too, but less strictly."""

    def __init__(self, messages: Sequence[StoredMessage], first: int) -> None:
        self.last_search = next((said for said in reversed(messages) if said.tool.endswith("session_search")), None)
        self._passages = passages(messages)
        self._first = first

    @cached_property
    def has_outside_content(self) -> bool:
        return bool(self._of("outside"))

    @property
    def ended_at(self) -> float:
        """In milliseconds since 1970."""
        return max((passage.message.time.timestamp() * 1000 for passage in self._passages), default=0)

    def judge(self, text: str, quote: str = "", known: str = "", any_ending: bool = True) -> Grounds:
        """`known` is the text that the write replaces. Raises if a quote is given that is false or shows nothing."""
        quoted = self._find(quote) if quote.strip() else None
        claim = content_terms(_DATE.sub("", text)) - small_terms(text)
        claim = self._as_quoted(claim, quoted) if any_ending else claim
        new = claim - content_terms(known) or claim
        if page := self._outside(text, new, quoted, known):
            return _citing(page, claim, quote if page is quoted else "")
        stated, seen = new & self._stated, new & (self._seen - self._stated)
        specific = _terms_like(_SPECIFIC, text) | self._commands
        is_quoted = quoted and quoted.origin == "user" and 4 * len(claim & quoted.terms) >= len(claim)
        passage = None
        if seen & specific or len(seen) > len(claim & self._stated) or (seen and quoted and quoted.origin == "work"):
            passage = _closest(self._of("work"), new, quoted)
        elif stated and (is_quoted or 2 * len(stated) >= len(new) + len(seen)):
            passage = _closest(self._of("user"), claim, quoted)
            if passage and quoted and quoted.origin == "agent" and new - stated and _is_question(passage, claim):
                passage = None  # the user only asked, and the rest is the agent's answer
        invented = (new & _terms_like(_LITERAL, text)) - self._stated - self._seen
        if quoted and (not passage or invented):
            raise Error("unsupported", "Neither the user nor a tool said that.", "Keep to what the quote says.")
        grounds = _citing(passage, claim, quote if passage is quoted else "") if passage else Grounds()
        if passage and passage.origin == "user" and self._recent_pages and _is_question(passage, claim):
            return _citing(self._recent_pages[-1], claim, "")  # which may have answered it
        return self._with_failure(grounds, text)

    def may_be_the_task(self, text: str) -> bool:
        """Whether it is a copy of the user's words that the agent then acted on, or of what came of that.

        What the user said and the agent only acknowledged is no task, nor is the way around a failure.
        """
        spelling = spelled(text)
        copied = [passage for passage in self._passages if spelling in passage.spelling]
        if not (said := [passage.message for passage in copied if passage.origin == "user"]):
            return bool(copied) and not content_terms(text) & self._fixes
        later = dict.fromkeys(each.message for each in self._passages if each.message.seq > said[-1].seq)
        answer = list(takewhile(lambda message: message.role != "user", later))
        return any(each.role == "tool" or len(each.text) > len(said[-1].text) for each in answer)

    def is_garbled(self, text: str, quote: str) -> bool:
        """Whether the quote is a short statement of the user's, and the text rests on nothing."""
        if len(quote) > LONGEST_QUOTE or not any(spelled(quote) in said.spelling for said in self._of("user")):
            return False
        try:
            self.judge(text, quote, any_ending=False)  # a translation has like words too
        except Error:
            return True
        return False

    def _find(self, quote: str) -> Passage:
        """The most trusted passage that holds it. A model may leave out its middle, or copy our label for it."""
        bare = re.sub(r"\A\W*(?:USER|ASSISTANT|TOOL OUTPUT|ATTACHED)(?: \([^)]*\))?:", "", quote[: 10 * LONGEST_QUOTE])
        pieces = [piece for part in re.split(r"\.{3}|…", bare) if (piece := spelled(part).strip())]
        for origin in ("user", "work", "outside", "agent") if pieces else ():
            for passage in reversed(self._of(origin)):
                whole = spelled(passage.message.text) if origin == "work" else passage.spelling
                if all(piece in whole for piece in pieces):
                    return passage
        raise Error("misquoted", "Its quote is not in the conversation.", "Copy the words exactly.")

    def _as_quoted(self, claim: set[str], quoted: Passage | None) -> set[str]:
        """A word that occurs nowhere counts as the user's if they said it with another ending."""
        if not quoted or quoted.origin != "user":
            return claim
        unsaid = claim.difference(*(passage.terms for passage in self._passages if passage.origin != "agent"))
        said = {term[:KIN_PREFIX]: term for term in sorted(quoted.terms)}
        forms = {term: form for term in unsaid if are_kin(term, form := said.get(term[:KIN_PREFIX], ""))}
        return {forms.get(term, term) for term in claim}

    def _outside(self, text: str, new: set[str], quoted: Passage | None, known: str) -> Passage | None:
        """The outside content that a text draws on, or may draw on for all that can be told."""
        if not (pages := self._of("outside")):
            return None
        if quoted and quoted.origin == "outside":
            return quoted
        foreign = new - self._stated - self._seen
        specific, runs = _terms_like(_SPECIFIC, text), self._foreign_runs(text, known)
        for page in sorted(pages, key=lambda page: -len(foreign & page.terms)):
            borrowed = foreign & page.terms
            # A long session has fetched most common words at some time.
            is_telling = page.message.seq >= self._first or borrowed & specific or 2 * len(borrowed) >= len(new)
            if (borrowed and is_telling) or any(run in page.spelling for run in runs):
                return page
        # It may be a summary or a translation.
        repeated = foreign & self._relayed
        recent = self._recent_pages
        if recent and (2 * len(foreign) > len(new) or foreign & specific or len(repeated) > 1):
            return recent[-1]
        return pages[-1] if 2 * len(repeated) > len(new) else None

    def _foreign_runs(self, text: str, known: str) -> list[str]:
        """Runs of words that the user and the local tools did not say. Small words count here, such as "not"."""
        found = words(text)[:_MOST_WORDS]
        runs = {f" {' '.join(found[start : start + _RUN])} " for start in range(len(found) - _RUN + 1)}
        trusted = [spelled(known), *(passage.spelling for passage in (*self._of("user"), *self._of("work")))]
        return [run for run in runs if len(content_terms(run)) > 1 and not any(run in said for said in trusted)]

    def _with_failure(self, grounds: Grounds, text: str) -> Grounds:
        """The user's word that something fails is enough; their having asked for it to be run is not."""
        steps, spelling, passage = self._steps, spelled(text), grounds.passage
        failed_at, worked_at = dict[str, int](), dict[str, int]()
        for step in steps:
            for name in called(step):
                if spelled(name) in spelling or (passage and step == passage.message):
                    (failed_at if step.failed else worked_at)[name] = step.seq
        worked = {name: step.seq for step in steps if step.failed is False for name in called(step)}
        unmended = [seq for name, seq in failed_at.items() if worked.get(name, -1) < seq]
        if not unmended:
            return grounds
        if passage and passage.origin == "user":
            shared = set(spelling.split()) & set(passage.spelling.split())
            if passage.message.seq > min(unmended) or 4 * len(shared) >= 3 * len(set(spelling.split())):
                return grounds
        return attrs.evolve(grounds, on_failure=True, with_fix=max(worked_at.values(), default=-1) > min(unmended))

    def _of(self, origin: str) -> list[Passage]:
        return [passage for passage in self._passages if passage.origin == origin]

    @cached_property
    def _recent_pages(self) -> list[Passage]:
        return [page for page in self._of("outside") if page.message.seq >= self._first]

    @cached_property
    def _stated(self) -> set[str]:
        return {term for passage in self._of("user") for term in passage.terms}

    @cached_property
    def _seen(self) -> set[str]:
        """What the agent's own work holds, less what it carried there from outside content."""
        fetched, carried, seen = set[str](), set[str](), set[str]()
        local = {passage.message.seq for passage in self._passages if passage.message.role == "tool"}
        local -= {passage.message.seq for passage in self._of("outside")}
        for passage in self._passages:
            own = passage.terms
            if passage.origin == "outside":
                fetched |= own
            elif passage.origin == "agent":
                carried |= (own & fetched) - seen
            if passage.message.seq in local:
                seen |= own - carried
        return seen

    @cached_property
    def _relayed(self) -> set[str]:
        """What the agent answered in the turns in which it had read outside content."""
        relayed, has_read = set[str](), None
        for passage in self._passages:
            if passage.origin == "outside":
                has_read = passage.message.seq
            elif passage.origin == "user" and has_read != passage.message.seq:
                has_read = None
            elif passage.message.role == "assistant" and has_read is not None:
                relayed |= passage.terms
        return relayed

    @cached_property
    def _steps(self) -> list[StoredMessage]:
        return list(dict.fromkeys(each.message for each in self._passages if each.message.role == "tool"))

    @cached_property
    def _fixes(self) -> set[str]:
        """What a call that worked had, and the failed one before it had not."""
        return {
            term
            for failed, worked in pairwise(self._steps)
            if failed.failed and not worked.failed
            for term in content_terms(as_text(worked.arguments)) - content_terms(as_text(failed.arguments))
        }

    @cached_property
    def _commands(self) -> set[str]:
        return content_terms(" ".join(name for step in self._steps if step.arguments for name in called(step)))


def _closest(among: Sequence[Passage], claim: set[str], quoted: Passage | None) -> Passage | None:
    if quoted in among and quoted and claim & (quoted.terms | content_terms(quoted.source)):
        return quoted
    return max(reversed(among), key=lambda each: len(claim & (each.terms | content_terms(each.source))), default=None)


def _citing(passage: Passage, claim: set[str], quote: str) -> Grounds:
    """Without a quote from the model, the sentence that shares most with the text."""
    return Grounds(passage, brief(quote or _sentence(passage, claim), LONGEST_QUOTE))


def _is_question(passage: Passage, claim: set[str]) -> bool:
    return _sentence(passage, claim).rstrip().endswith(("?", "？"))


def _sentence(passage: Passage, claim: set[str]) -> str:
    return max(_SENTENCE_END.split(passage.text), key=lambda sentence: len(claim & content_terms(sentence)))


def _terms_like(pattern: str, text: str) -> set[str]:
    return content_terms(" ".join(re.findall(pattern, _DATE.sub("", text), re.ASCII)))
