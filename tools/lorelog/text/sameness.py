"""Whether two texts say the same. In doubt they do not: any word that carries meaning must be in both."""

import re
from typing import NamedTuple

from lorelog_projections.recall import terms_of

_FILLERS = frozenset(
    "a an the is are be do does that which please just really currently also always should user we our i my".split()  # noqa: SIM905
)
_SYNONYMS = {"using": "with", "via": "with", "at": "on", "in": "on"}
# With one of these, the order of the words decides what is said.
_ORDERING = frozenset("not never no without only except unless if before after than over instead but 不 别 没".split())  # noqa: SIM905
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff，。；：、！]+")
_NOT = re.compile(r"(?i)n't\b")


class Wording(NamedTuple):
    terms: tuple[str, ...]
    capitalised: dict[str, str]  # by term. Robert and Roberts share a stem, but are two names

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for all that may be the same."""
        return tuple(sorted(self.terms))

    def says_the_same_as(self, other: "Wording") -> bool:
        if self.key != other.key or any(other.capitalised.get(t, name) != name for t, name in self.capitalised.items()):
            return False
        is_ordered = not _ORDERING.isdisjoint(self.terms) or sum(bool(re.search(r"\d", t)) for t in self.terms) > 1
        is_ordered = is_ordered or len(self.terms) < 3
        return self.terms == other.terms or (not is_ordered and _one_phrase_moved(self.terms, other.terms))


def wording(text: str) -> Wording:
    """Numbers, paths, options and code are compared exactly; plain words by their stems."""
    words = [
        word.lstrip("`*\"“'(").rstrip("`*\"”'),;:.!") or word
        for word in _WORD.findall(_NOT.sub(" not", text.replace("’", "'")))
    ]
    terms, capitalised = [], {}
    for index, word in enumerate(words):
        folded = _SYNONYMS.get(word.casefold(), word.casefold())
        # In "plan A", the small word is the point.
        if folded in _FILLERS and index < len(words) - 1 and (word != "A" or not index):
            continue
        stems = terms_of(folded) if word.isalpha() and folded not in _ORDERING else []
        terms.append(stems[0] if len(stems) == 1 else folded if word.isalpha() else word)
        if word[0].isupper() and folded == word.casefold():
            capitalised[terms[-1]] = folded
    return Wording(tuple(terms) or (text,), capitalised)


def _one_phrase_moved(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """As in "run tests" and "tests run". Two things that trade places, as in "A calls B", say something else."""
    differing = [index for index, term in enumerate(one) if term != other[index]]
    mine, theirs = (terms[differing[0] : differing[-1] + 1] for terms in (one, other))
    return any(mine[cut:] + mine[:cut] == theirs for cut in range(1, len(mine)))
