"""Turns any text into the things to look for. Nothing in it is ever read as FTS5 syntax."""

import re

import attrs

from lorelog_projections.tokens import (
    STOP_WORDS,
    completions,
    identifier_parts,
    indexable,
    irregular_forms,
    is_unspaced,
    pairs,
    stems,
    without_particles,
    words,
)

MAX_CHARACTERS = 2000
MAX_TERMS = 60
MAX_KEYWORDS = 2  # more terms are taken for a sentence
PART_WEIGHT = 0.5  # of `app` beside `src/app.py`
CHARACTER_WEIGHT = 0.5  # of 猫 beside 猫叫
SENTENCE = 5  # a longer unspaced run is more than one word

_QUOTED = re.compile(r'"([^"]*)"|“([^“”]*)”|「([^「」]*)」')
_POSSESSIVE = re.compile(r"['’]s\b")


@attrs.frozen
class Term:
    """Words that must be next to each other; usually just one."""

    words: tuple[str, ...]
    weight: float = 1
    loose: bool = False  # counts only as a last resort, or beside other terms
    prefix: bool = False
    forms: tuple[str, ...] = ()  # any of which will do

    @property
    def match(self) -> str:
        if self.forms:
            return "({})".format(" OR ".join(f'"{form}"' for form in self.forms))
        phrase = f'"{indexable(" ".join(self.words))}"'
        if self.prefix:
            return "({})".format(" OR ".join([f"{phrase}*", *(f'"{word}"' for word in completions(self.words[0]))]))
        return phrase


@attrs.frozen
class Query:
    text: str
    terms: tuple[Term, ...]
    required: tuple[Term, ...]  # the quoted phrases, which are terms too
    whole: Term | None  # all its words in their order, if that says more than the terms do

    @property
    def is_sentence(self) -> bool:
        return len(self.terms) > MAX_KEYWORDS

    @property
    def literal(self) -> str:
        """What an exact match holds."""
        return self.text.rstrip("?？.。!！,，").strip('"“”「」') if self.terms else self.text


def parse(text: str) -> Query:
    text = text[:MAX_CHARACTERS].strip()
    quoted = [Term(tuple(found)) for match in _QUOTED.finditer(text) if (found := words(match[match.lastindex or 0]))]
    chunks = _POSSESSIVE.sub("", _QUOTED.sub(" ", text)).split()
    terms = quoted + [term for chunk in chunks for term in _terms(chunk)]
    terms += (Term((part,), PART_WEIGHT, loose=True) for part in identifier_parts(text) if part not in STOP_WORDS)
    everything = tuple(words(text))
    if not terms and everything:  # only stop words, so they are what is meant
        terms = [Term(everything), *(Term((word,), PART_WEIGHT, loose=True) for word in everything)]
    unique: dict[object, Term] = {}
    for term in sorted(terms, key=lambda term: -term.weight):
        if tokens := tuple(stem for word in term.words for stem in stems(word)):
            unique.setdefault(tokens, term)
    kept = tuple(term if term in quoted else _with_forms(term) for term in [*unique.values()][:MAX_TERMS])
    covered = any(term.words == everything for term in kept)
    return Query(text, kept, tuple(quoted[:MAX_TERMS]), None if covered or not kept else Term(everything))


def _with_forms(term: Term) -> Term:
    """The question "What did we buy?" is answered by "We bought it" too."""
    return term if term.prefix or len(term.words) > 1 else attrs.evolve(term, forms=irregular_forms(term.words[0]))


def _terms(chunk: str) -> list[Term]:
    """The terms of some text without spaces, such as `src/app.py` or `把redis缓存迁走`."""
    found = words(chunk)
    spaced = [word for word in found if not is_unspaced(word)]
    terms = [term for word in found if is_unspaced(word) for term in _unspaced_terms(word, alone=len(found) == 1)]
    telling = [word for word in spaced if word not in STOP_WORDS]
    if len(spaced) > 1 and len(spaced) == len(found) and telling:
        return [Term(tuple(found)), *(Term((word,), PART_WEIGHT, loose=True) for word in telling)]
    return terms + [Term((word,), prefix=chunk.endswith("*") and len(word) > 2) for word in telling]


def _unspaced_terms(run: str, alone: bool) -> list[Term]:
    if len(run) <= 2 and alone:
        return [Term((run,))] if any(without_particles(run)) else []
    parts = list(without_particles(run))
    terms = [Term((pair,), 1 if len(pair) > 1 else CHARACTER_WEIGHT) for part in parts for pair in pairs(part)]
    if len(run) >= SENTENCE or parts != [run]:  # many words are one character, and nothing marks them
        terms += (Term((character,), CHARACTER_WEIGHT) for part in parts for character in part)
    return terms
