"""Which lessons and recipes bear on a request or an error."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from lorelog_eventlog.events.lessons import Advice
from lorelog_projections.tokens import is_unspaced, terms, words

MAX_QUERY = 8000  # characters read of a long request: half from each end
ENOUGH = 3  # a keyword; a telling word of the scope; a telling word and one other; three pairs of characters
TELLING = 2
FAINT = 1

# Words that nearly any request or error holds, whatever it is about.
_COMMONPLACE = """
add always anything before call change check code command create error fail failure file find first fix get give go good
help issue let like line look make need never new now one only out problem project run see set show something take tell
thing time try up update use want way work write
"""
_FAINT_TERMS = frozenset(terms(_COMMONPLACE))
_SEPARATOR = re.compile(r"[,;，；、]")


class Index:
    """Built once for a set of records; a query then costs only as much as its words."""

    def __init__(self, items: Iterable[Advice]) -> None:
        self.items = list(items)
        self._weights: dict[str, dict[int, int]] = defaultdict(dict)  # by term, then by place in `items`
        self._phrases: dict[str, list[tuple[frozenset[str], int]]] = defaultdict(list)  # by one of their terms
        self._characters: dict[str, list[int]] = defaultdict(list)  # keywords that are too short to be a pair
        for place, item in enumerate(self.items):
            for term in terms(f"{item.title}\n{item.trouble}\n{item.remedy}\n{item.keywords}"):
                self._weights[term][place] = _weight(term)
            for term in terms(item.scope):
                self._weights[term][place] = ENOUGH if _weight(term) == TELLING else FAINT
            for keyword in (*_keywords(item.keywords), *filter(_is_one_run, _SEPARATOR.split(item.scope))):
                self._add_keyword(keyword.strip(), place)

    def scores(self, query: str, without: str = "") -> dict[int, int]:
        """The score of each record that is relevant, by its place in `items`."""
        if len(query) > MAX_QUERY:
            query = f"{query[: MAX_QUERY // 2]}\n{query[-MAX_QUERY // 2 :]}"
        asked = set(terms(query)).difference(terms(without))
        totals: dict[int, int] = defaultdict(int)
        named: list[int] = []
        commonplace: set[int] = set()  # all such words together count as one
        for term in asked & self._weights.keys():
            if term in _FAINT_TERMS:
                commonplace.update(self._weights[term])
            else:
                for place, weight in self._weights[term].items():
                    totals[place] += weight
            named += (place for phrase, place in self._phrases.get(term, ()) if phrase <= asked)
        for place in commonplace:
            totals[place] += FAINT
        if self._characters:
            for character in self._characters.keys() & set(unicodedata.normalize("NFKC", query)):
                named += self._characters[character]
        needed = _needed(asked)
        for place in named:
            totals[place] += 2 * needed
        return {place: total for place, total in totals.items() if total >= needed}

    def _add_keyword(self, keyword: str, place: int) -> None:
        if len(keyword) == 1 and is_unspaced(keyword):
            self._characters[keyword].append(place)
        elif phrase := frozenset(terms(keyword)):
            self._phrases[min(phrase)].append((phrase, place))


def _keywords(text: str) -> list[str]:
    """With commas, `force push` is one keyword that needs both words. Without, each word is one."""
    return _SEPARATOR.split(text) if _SEPARATOR.search(text) else text.split()


def _is_one_run(phrase: str) -> bool:
    """A scope such as 数据库 has no words to weigh, so it counts when it appears whole."""
    found = words(phrase)
    return len(found) == 1 and is_unspaced(found[0])


def _weight(term: str) -> int:
    return FAINT if term in _FAINT_TERMS or len(term) < 2 or term.isdigit() or is_unspaced(term) else TELLING


def _needed(asked: set[str]) -> int:
    """A request with one telling word cannot share two, and a long one shares a few by chance."""
    weights = [_weight(term) for term in asked if term not in _FAINT_TERMS]
    return TELLING if weights == [TELLING] else ENOUGH + len(asked) // 20
