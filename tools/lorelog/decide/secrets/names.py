"""Reads a name as words, to tell one that holds a secret (`DB_PASSWORD_PROD`) from one about it (`password_file`)."""

import functools
from enum import Enum, auto

from lorelog.decide.secrets.layout import compiled

CUES = ("pass", "pw", "secret", "token", "key", "cred", "auth", "psk")  # every name of a secret holds one


class Holds(Enum):
    PAYLOAD = auto()  # whatever a secrets manager hands out
    PASSWORD = auto()  # chosen by a person, so it may be a plain word
    SECRET = auto()  # issued or chosen
    TOKEN = auto()  # a secret, unless the value reads like a name
    KEY = auto()  # a secret only if the value is random


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HEAD = (
    r"(?P<password>\w*pass(?:wor[dt]|wd|phrase|code)|(?:db|my|root|bind|admin|user)?pwd?|psk|masterauth"
    r"|(?:db|ssh|require|store|key|user|admin|root|smtp|ftp|mail|wifi|(?:my)?sql|pg)?pass)"
    r"|(?P<secret>\w*secret|(?:api|access|secret|private|priv|auth|app|license|master|preshared)key"
    r"|(?:api|access|auth|refresh)token)"
    r"|(?P<token>\w*token|credentials?|creds)|(?P<key>key|auth|authorization)"
)
# Before "key" or "token", these say that it opens something.
_GRANTING = _words(
    "api access secret private priv auth signing encryption master license licence account app application admin "
    "subscription client service shared hmac jwt refresh bot bearer oauth personal"
)
# Before "key" or "token", these say that it is public, or only tells things apart.
_IDENTIFYING = _words(
    "public pub publishable site cache primary foreign sort partition idempotency routing object row "
    "dedup gpg file project issue design page next continuation pagination cursor max min num eos bos pad unk"
)
# Before it, these make the name that of a switch, a hash, or a secret that is kept elsewhere.
_ABOUT = _words("existing no has show hide forgot hashed")
# After it, these only say which one is meant, or how it is spelled.
_VARIANTS = _words(
    "prod production dev development test testing stage staging live local qa uat ci sandbox old new current previous "
    "primary secondary backup default admin root user ro rw readonly v b value val data str string text "
    "plain plaintext raw base hex encoded confirm confirmation"
)
# After it, these make the name that of some fact about the secret.
_ATTRIBUTES = _words(
    "file filename path dir name names id ids ref arn url uri endpoint env var header type kind length len size "
    "count limit hash digest sha fingerprint checksum version prefix pattern regex policy field label hint prompt "
    "message error expiry expires ttl at algorithm alg method mode provider format address command cmd stdin alias"
)


@functools.lru_cache(maxsize=1024)
def what_it_holds(name: str) -> Holds | None:
    words = [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
    if words[-2:] == ["key", "material"]:
        return Holds.SECRET
    if words[-2:] in (["secret", "string"], ["secret", "binary"]):
        return Holds.PAYLOAD
    for index in reversed(range(len(words))):
        if head := compiled(_HEAD).fullmatch(words[index]):
            break
    else:
        return None
    before, after = words[:index], words[index + 1 :]
    kind = before[-1] if before and head[0] in ("key", "token") else ""
    if kind in _IDENTIFYING or _ABOUT.intersection(before) or _ATTRIBUTES.intersection(after):
        return None
    holds = Holds[str(head.lastgroup).upper()]
    if kind in _GRANTING:
        holds = Holds.SECRET
    elif head[0] == "secret" and before[-1:] in ([], ["tls"], ["pull"]):  # as often the name of one
        holds = Holds.TOKEN
    if _VARIANTS.issuperset(after) or (holds is Holds.KEY and name.isupper()):
        return holds
    # An unknown last word may be a customer's name or a setting's, so the value has to show more.
    return {Holds.PASSWORD: Holds.TOKEN, Holds.SECRET: Holds.TOKEN, Holds.TOKEN: Holds.KEY}.get(holds)
