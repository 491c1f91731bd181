"""Finds the value that a name is given, in whichever notation, and judges it by the name and the notation together."""

import re
from typing import NamedTuple

from lorelog.decide.secrets import values
from lorelog.decide.secrets.layout import NEXT_LINE, QUOTE, SPACE, Span, Value, compiled, value_at
from lorelog.decide.secrets.names import Holds, what_it_holds

_JUDGED_LENGTH = 100  # a bare value is judged by its start, so that rejecting one costs little
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"

_GAP = rf"{SPACE}{{0,60}}+"
_CLOSE = rf"(?:{QUOTE}\]?|\*\*|(?<=key) \d(?=:)|\[\d{{0,4}}\])?"
_TYPE = r"(?: ?: ?&?(?:'static )?[a-z][\w.\[\]<>?]{1,20}(?: \| \w{1,9})?(?= =)| string(?= =))?"
_OTHER_FIELD = rf"(?:{QUOTE}?(?:type|description|sensitive){QUOTE}? *[:=] ?(?:{QUOTE}[^\"\n]{{0,80}}\"|\w+),?)"
_VALUE_LABEL = (
    rf"<(?:value|string)>|--(?:value|body)[ =]|{QUOTE}?(?:(?:parameter)?value|default){QUOTE}?{_GAP}[:=]{_GAP}"
)
# A notation, a quick test of the folded text after a name, and all that stands between the name and its value.
# The first that fits counts. The quick test saves compiling the rest for ordinary prose.
_NOTATIONS = (
    (
        "pair",  # name: DB_PASSWORD, value: v
        r"(?s).{1,200}?(?:value|default|<string|--body)",
        rf"{QUOTE}?(?:</\w{{1,20}}>|[,;:]| ?[{{=] ?\{{?)?(?:{_OTHER_FIELD}|{NEXT_LINE}|{SPACE}{{1,60}}+){{0,7}}+"
        rf"(?:{_VALUE_LABEL})",
    ),
    ("block", r": [|>]", rf": [|>][-+]?{NEXT_LINE}"),
    (
        "setting",
        r"(?: string)?[^a-z\n]{0,64}?[:=<%]",
        rf"{_CLOSE}{_TYPE}{_GAP}(?::=|=>|\?=|<-|={{2,3}}(?= ?[\"'])|=(?!=)|:-?(?!:)|%3d)(?:\*\*(?= ))?{_GAP}",
    ),
    ("setting", r"\W{0,3} (?:\|\||\?\?|or) ", rf"(?:{QUOTE}[\])])? (?:\|\||\?\?|or) (?={QUOTE})"),  # a default in code
    ("element", r"\W{0,8}?>", rf"{QUOTE}?>(?:<!\[cdata\[|(?=[^\s<]{{1,200}}+</))"),
    ("argument", r"[\\\"'(]", rf"(?:{QUOTE}, ?|\()(?=[b@]?{QUOTE})"),
    (
        "sentence",  # folding has turned 是 and ： into question marks
        r"\W+(?:for|of|to|on|ist?|s|was|should|set|changed|reset) |\W+is:|\W*[?|]",
        rf"{_CLOSE}(?:(?: (?:for|of|to|on)(?: [\w.@'-]{{1,30}}){{1,4}}?)?"
        r"(?:'s | (?:ist?|was|should be|(?:is |was )?(?:set|changed|reset) to|to)(?: now| still)?:? |: )"
        r"| ?\?{1,2} ?| +\| +)",
    ),
    ("space", "", rf"{QUOTE}?{SPACE}{{1,60}}+"),
)
_VALUE_FIRST = rf"(?:- |\{{\s*){QUOTE}?value{QUOTE}?: ?(?=[^\n{{}}]+?(?:,|\n)[^a-z{{}}-]*name\W{{1,8}}[\w.-]+$)"
_REST_OF_BLOCK = rf"(?:{NEXT_LINE}[\w+/=-]{{4,}}+(?={SPACE}*+(?:\n|$)))+"
_CHINESE = (
    r"(?:密码|密碼|口令|密钥|密鑰|秘钥|令牌)(?: ?(?:是|为|為|改成|改为|[:：=]))* ?[`\"'“「]?([!#-&(-+\--_a-~]{6,})"
)

# Words that follow "password" in code, help texts and messages.
_ORDINARY_WORD = (
    r"(?i)(?:str|string!?|text|bytes|any|bool|boolean|int|number|value|input|hashed|hash|field|object|await|new|missing"
    r"|invalid|incorrect|wrong|changed|reset|expired|enabled|disabled|include|omit|same-origin|ok|pass(?:ed)?|password"
    r"|flag|option|argument|parameter|and|or|the|for|with|instead|when|is|to|if|on|in|not|from|prompt|unknown)"
)
_LONG_VALUE = r"[\s\"'=:>][\w+/-]{16}"
# "order_key" is often given an id, a hash or a path.
_IDENTIFIER = rf"{values.UUID}|[0-9a-f]{{40}}|[0-9a-f]{{64}}|(?:.*[-_/:.])?[a-z]{{4,}}[-_/:.].*|.*\.[a-z]{{2,4}}"


class _Given(NamedTuple):
    """A name with the value that it is given."""

    holds: Holds
    name: str
    notation: str
    lead: str  # the folded text before the name
    sign: str  # between the name and the value
    value: Value
    after: str


def named_secrets(text: str, folded: str, cues: list[str]) -> list[Span]:
    spans: list[Span] = []
    for cue in cues:
        spans += _after_cue(text, folded, cue)
    if not text.isascii() and ("密" in text or "令" in text or "秘" in text):
        for found in compiled(_CHINESE).finditer(text):
            if (
                values.is_made_up(found[1])
                and not values.is_placeholder(found[1])
                and not values.is_reference(found[1])
            ):
                spans.append(found.span(1))
    return spans


def _after_cue(text: str, folded: str, cue: str) -> list[Span]:
    spans: list[Span] = []
    position = 0
    while (at := folded.find(cue, position)) >= 0:
        earlier, later = folded[max(0, at - 60) : at], folded[at : at + 60]
        lead = earlier.rstrip(_NAME_CHARACTERS)
        position = at + len(later[: len(later) - len(later.lstrip(_NAME_CHARACTERS))].rstrip(".-"))
        name = text[at - len(earlier) + len(lead) : position]
        if lead.endswith(" ") and name.lower() in ("key", "token", "secret"):  # "API key", "design token"
            name = lead[len(lead[:-1].rstrip(_NAME_CHARACTERS)) :] + name
        holds = what_it_holds(name)
        if not holds or (holds is Holds.KEY and not compiled(_LONG_VALUE).search(folded, position, position + 100)):
            continue
        if link := _link(folded, lead, position):
            notation, sign = link
            value = value_at(text, sign.end(), _JUDGED_LENGTH)
            if _is_secret(_Given(holds, name, notation, lead, sign[0], value, folded[value.end : value.end + 12])):
                value = value_at(text, sign.end(), len(text))
                rest = notation == "block" and compiled(_REST_OF_BLOCK).match(text, value.end)
                spans.append((value.start, rest.end() if rest else value.end))
                position = max(position, spans[-1][1])
    return spans


def _link(folded: str, lead: str, name_end: int) -> tuple[str, re.Match[str]] | None:
    """The notation in which a name is given a value, and what leads up to the value."""
    if "name" in lead[-10:] and (sign := compiled(_VALUE_FIRST).search(folded, max(0, name_end - 300), name_end)):
        return "pair", sign
    for notation, quick_test, link in _NOTATIONS:
        if compiled(quick_test).match(folded, name_end) and (sign := compiled(link).match(folded, name_end)):
            return notation, sign
    return None


def _is_secret(given: _Given) -> bool:
    holds, name, notation, lead, sign, value, _ = given
    word = value.text
    if lead.endswith("/") and compiled(r"\d+:").match(word):  # a file and a line number, as grep prints them
        return False
    if name.startswith("-") and notation in ("space", "argument"):
        notation = "flag"
    elif notation == "space" and _is_directive(given):
        notation = "directive"
    elif notation == "argument" and sign != "(" and not compiled(r"\w\( ?[\\\"'#]+$").search(lead):
        return False  # one name in a list of them, not the first argument of a call
    if holds is Holds.PAYLOAD and value.quoted and word.startswith("{"):
        return notation in ("setting", "flag")
    in_prose = notation in ("sentence", "space") or (notation == "argument" and not name.isupper())
    if len(word) < 3 or word[0] in " ),;" or word[-1] == " " or (in_prose and not _is_secret_in_prose(given)):
        return False
    if values.is_placeholder(word) or values.is_reference(word):
        return False
    # An environment variable or a constant holds the thing itself, whatever it looks like.
    variable = name.isupper() and (sign == "=" or value.quoted or notation in ("pair", "directive"))
    if not value.quoted and not variable and values.is_expression(word):
        return False
    if holds is Holds.KEY:
        return values.is_generated(word) and (variable or not compiled(_IDENTIFIER).fullmatch(word))
    if in_prose:
        return True
    if holds is Holds.TOKEN and not (variable and name.endswith(("TOKEN", "SECRET"))):
        names_something = values.is_phrase(word) and not (variable and "PASS" in name)
        return len(word) >= 8 and values.is_made_up(word) and not names_something and not word.isdigit()
    if word.isdigit():
        return len(word) >= (4 if holds is Holds.PASSWORD else 8)
    if variable:
        return (word.isascii() or " " not in word) and not (value.quoted and word.upper() == name)
    if name == "PASS":  # a test's result
        return False
    return values.is_made_up(word) or _is_plain_secret(given._replace(notation=notation))


def _is_directive(given: _Given) -> bool:
    """Whether a name and a value with a space between are a whole line of configuration: `requirepass swordfish`."""
    return (
        not given.name.lower().endswith((" key", " token", " secret"))
        and given.name.lower() not in ("password", "pass", "secret", "token", "key", "credentials", "passphrase")
        and compiled(r"(?:^|\n|\benv |\bsetx? (?:-\w+ )*|\bsetenv )[ \t]*$").search(given.lead) is not None
        and compiled(rf"{QUOTE}?;?{SPACE}*(?:\n|$)").match(given.after) is not None
    )


def _is_secret_in_prose(given: _Given) -> bool:
    word = given.value.text
    if word.isalpha() and word.islower() and not given.value.quoted:
        return False
    if given.holds is not Holds.PASSWORD:
        return values.is_generated(word) or (
            given.holds is Holds.SECRET and values.is_scrambled(word) and values.is_made_up(word)
        )
    if _is_the_word_pass(given):
        return False
    if given.sign[0] == " " and given.value.quoted and not given.after.startswith("`") and _is_plain_secret(given):
        return True
    if given.notation == "sentence":
        return values.is_made_up(word) or compiled(r"[a-z]{3,}(?:-[a-z]{3,}){3,}").fullmatch(word) is not None
    return values.is_made_up(word) and (given.value.quoted or not values.is_phrase(word))


def _is_the_word_pass(given: _Given) -> bool:
    """Away from a user's name, "pass" is a verb, a filter or a test's result."""
    beside_a_user = compiled(r"(?:user|login|wifi|admin).{0,40}\n?.{0,12}$").search(given.lead)
    return given.name.lower().rpartition("-")[2] == "pass" and given.name[0] != "-" and not beside_a_user


def _is_plain_secret(given: _Given) -> bool:
    """Whether ordinary words are the secret itself, and not a variable, a type, a label or the rest of a sentence."""
    word = given.value.text
    if not word.isascii() or _is_the_word_pass(given) or compiled(_ORDINARY_WORD).fullmatch(word):
        return False
    if what_it_holds(word) in (Holds.PASSWORD, Holds.SECRET) or word.lower().endswith(
        ("token", "secret", "_key", "-key")
    ):
        return False
    if given.holds is not Holds.PASSWORD and len(word) < 8:
        return False
    if given.value.quoted and not given.after.startswith("`"):
        is_label = word[0].isupper() or given.holds is Holds.SECRET or "password" in word
        return not (" " in word and is_label)
    if given.sign == "=" and given.lead[-1:] in "\n":  # a line of a settings file
        return True
    if "_" in word or word[0] == "-" or compiled(r"[A-Z]?[a-z]+(?:[A-Z][a-z]+)+").fullmatch(word):
        return False
    if given.notation != "setting":
        return True
    if given.sign == "=":
        return not given.after.startswith((",", ")"))
    return compiled(rf"{SPACE}*(?:\n|$|#)").match(given.after) is not None
