"""Finds keys, tokens and passwords in text.

Every message passes through here, so a pattern is compiled and run only after a substring test has found its cue.
"""

import re
from collections.abc import Iterator

REDACTED = "[redacted]"

Span = tuple[int, int]

_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D))"  # also after an escape, as in JSON text or a URL
_ISSUED_TOKEN = rf"""(?ax){_WORD_START}(?:
    gh[pousr]_[A-Za-z0-9]{{16,}} | github_pat_\w{{20,}} | gl(?:pat|rt|dt|ptt)-[\w-]{{16,}}
  | (?:AKIA|ASIA)[A-Z0-9]{{16,}} | LTAI[A-Za-z0-9]{{16,}} | AKID[A-Za-z0-9]{{28,}}
  | AIza[\w-]{{30,}} | GOCSPX-[\w-]{{20,}} | ya29\.[\w.-]{{20,}}
  | sk-(?!(?:(?:[a-z]{{1,15}}\d?|\d{{1,4}})[-_]){{1,8}}(?:[a-z]{{1,15}}\d?|\d{{1,4}})(?![\w-]))[\w-]{{20,}}
  | [sr]k_(?:live|test)_\w{{12,}} | whsec_[A-Za-z0-9]{{20,}}
  | (?:xox[abeprs]|xapp)-[\w-]{{15,}} | (?:hf|npm|gsk|r8|ntn|shpat|sbp|dop_v1|lin_api)_[A-Za-z0-9]{{28,}}
  | (?:xai|pplx|tvly)-[A-Za-z0-9]{{28,}} | pypi-Ag[\w-]{{20,}} | dckr_pat_[\w-]{{20,}} | hvs\.[\w-]{{24,}}
  | SG\.[\w-]{{16,64}}\.[\w-]{{16,}} | \d{{8,10}}:AA[\w-]{{30,}} | AGE-SECRET-KEY-1[A-Z0-9]{{20,}}
  | (?<![-_])eyJ[\w-]{{8,}}+\.[\w-]{{3,}}+\.[\w-]*
)"""
# Every issued token holds a run of this many token characters, and little else does.
_TOKEN_RUN = b"x" * 20
_TOKEN_SHAPE = bytes(ord("x") if chr(byte).isalnum() or chr(byte) in "-_." else 32 for byte in range(256))

_PRIVATE_KEY = (
    r"(?i)-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----)){0,20000}+-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])*+(?:[A-Z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]+))*+)"  # a block that was cut off
)

_ARGUMENT = r"""(?:\\?["'])?((?<=")[^"\\\n]+|(?<=')[^'\n]+|[^\s"'`\\?-][^\s"'`\\?]*)"""
_SAME_COMMAND = r"\b[^\n|;&]{0,160}?"
# Cue -> a pattern over folded text, whose group is secret because of where it stands.
_POSITIONS = {
    "://": r"://(?:[^\s:/@\"'?]{0,128}+:(?!\d+[/,\"'])|(?=\w{20,256}+@))([^\s/\"'`]{1,256})@(?=[\w\[$<{-])",
    "bearer ": r"bearer +((?=[\w.~+/-]{0,64}?\d)[\w.~+/=-]{8,}|[\w.~+/=-]{20,})",
    "authorization": r"""authorization\\?["']?\]? ?[:=,] *\\?["']?(?:bearer|basic|token|bot|apikey) +"""
    r"""(?![a-z]{1,14}(?:[ .,`]|$))([\w.~+/=:-]{4,})""",
    "cookie": r"""cookie(?:: |\\?["']: ?\\?["'])[\w.-]{1,64}=([^\s"'`][^\n\r"'`\\]{7,})""",
    "hooks": r"hooks(?:\.slack\.com/services|(?<=/api/webhooks))/(\w+/[\w/-]{16,})",
    "sig": r"sig(?:(?<=[?&]sig)|nature(?<=[?&-]signature))=([\w%+/=-]{16,})",
    "curl ": rf"""curl{_SAME_COMMAND} (?:-u ?|--user[ =])["']?[^\s:"']{{1,64}}:([^\s"'`\\]+)""",
    "mysql": rf"mysql\w{{0,8}}{_SAME_COMMAND} -p{_ARGUMENT}",
    "sshpass": rf"sshpass -p ?{_ARGUMENT}",
    "redis-cli": rf"redis-cli{_SAME_COMMAND} -a {_ARGUMENT}",
    "docker login": rf"docker login{_SAME_COMMAND} -p {_ARGUMENT}",
    " --": r" --(?:[a-z]{1,12}-){0,3}(?:pass(?:word|wd|phrase)?|token|secret|(?:api|secret|access)-?key)"
    r"(?<!no-password) +"
    rf"(?!(?:flag|option|argument|and|or|the|for|with|instead|when|is|to|if|on|in)\b){_ARGUMENT}",
    "identified by": r"identified by '([^'\n]+)'",
}

_SIGN = (
    r"""(?:_(?:\d|prod|dev|test|live|staging))?(?P<sign>"""
    r"""(?:\\?["']\]?|\*\*)?[ \t]{0,40}+(?::=|=>|=(?!=)|:(?!:))(?:\*\* | ?str = )?[ \t]{0,40}|>(?=[^\s<]{1,200}</)"""
    r"""|(?: (?:for|of|to|on)(?: [\w.@'-]{1,30}){1,4}?)? (?:is|was|should be|set to):? """
    r"""|(?: ?\?{1,2} ?| )(?=[^\s?]{0,40}[\d!@#]))"""  # folding has turned 是 and ： into question marks
)
# Cue -> the end of a name that may be given a secret, with the sign that gives it.
_NAMES = {
    cue: cue + ending + _SIGN
    for cue, ending in [
        ("pass", "(?:word|wd|phrase|code)?"),
        ("pwd", ""),
        ("secret", ""),
        ("token", ""),
        ("key", "(?:_base)?"),
        ("credential", "s?"),
        ("auth", ""),
    ]
}
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_CHINESE_NAME = r"(?:密码|密碼|口令|密钥|密鑰|秘钥|令牌)(?: ?(?:是|为|為|[:：=]))* ?[`\"'“「]?([!#-&(-+\--_a-~]{6,})"
_VALUE = (
    r"""\\"((?:[^"\\\n]|\\[^"])*+)|"((?:[^"\\\n]|\\.)*+)|'([^'\n]*+)|`([^`\n]*+)"""
    r"""|((?:(?![&;,][\w.-]{1,40}=|\\[nr"]|</)[!#-&(-_a-~])*+)"""
)
_JUDGED_LENGTH = 120  # a value is judged by its start, so that rejecting one costs little

_PLACEHOLDER = r"""(?ix)
    \[redacted\] | ^\$(?:[{(]|(?-i:[A-Z_][A-Z0-9_]*\b|[a-z_]+$)|env:|\d$) | ^[<{\[] | ^%[\w(]+[%)]?s?$ | ^\#\{ | \$\{
  | ^(?:[\w-]{0,16}[-_])?(?:x{3,20}|\*+)$ | \.\.\. | … | ^\W*$ | (?:^|[-_ ])(?:your|insert|replace|paste)[-_ ]
  | (?-i:^(?:[A-Z]+_)*(?:KEY|TOKEN|SECRET|PASS|PASSWORD)$) | ^your | [-_]here$ | ^[a-z]{2,6}[-_]$ | placeholder
  | ^(?:none|null|nil|true|false|yes|no|undefined|redacted|required|optional)$
"""
_REFERENCE = r"""(?x)
    ^(?:~|\.\.?)/ | ^/[a-z_.-]+(?:/|$) | ^/Users/ | ^[A-Za-z]:\\ | ^\w+:// | ^arn: | ^env[:.(] | ^\d+\.\d+$ | ^\)
  | ^,\s | ^os\.(?:getenv|environ)
  | ^[\w./-]+\.(?:json|pem|key|txt|ya?ml|env|p12)$
  | ^(?=[A-Z_0-9]*(?:KEY|TOKEN|SECRET|PASS|PASSWORD)$)[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$
"""
_CODE = r"^[(*]|^[&!]?[A-Za-z_][\w.:?!>-]*(?:[(\[<]|$(?<=[.:]))|^[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,3})+$"
_NOT_A_PASSWORD = (
    r"(?i)pass|pw|secret|_|^(?:str|string|text|bytes|any|bool|boolean|int|number|value|input|hashed|hash|field"
    r"|missing|invalid|incorrect|wrong|empty|unset|hidden|changed|reset|expired)$"
)
_SECRET_NAME = (
    r"(?i)secret|(?:api|access|auth|private|signing|encryption|master|licen[cs]e|account|app|admin|subscription)"
    r"[-_ ]?key|(?:api|access|auth|refresh|bot|session|private|bearer)[-_ ]?token"
)
_PASSWORD_NAME = r"(?i)pass(?:word|wd|phrase|code)|(?:[_.-]|require|db|store)pass\b|pwd"
_PUBLIC_NAME = r"(?i)pub(?:lic|lishable)?[-_]?key|(?:cache|primary|foreign|sort|partition|idempotency)[-_]?key|bypass"


def redact(text: str) -> str:
    """Replace each secret with `[redacted]`. Idempotent."""
    spans = find_secrets(text)
    if not spans:
        return text
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept += (text[position:start], REDACTED)
        position = max(position, end)
    return "".join(kept) + text[position:]


def find_secrets(text: str) -> list[Span]:
    """Where the secrets in a text are, in no order and possibly overlapping."""
    ascii_bytes = text.encode("ascii", "replace")  # one byte a character, so offsets carry over
    folded = ascii_bytes.lower().decode()
    spans = _issued_tokens(text, ascii_bytes.translate(_TOKEN_SHAPE))
    if "-" in folded and "-----begin " in folded:
        spans += (found.span() for found in re.finditer(_PRIVATE_KEY, text))
    for cue in _POSITIONS:
        if cue in folded:
            for found in re.finditer(_POSITIONS[cue], folded):
                start, end = found.span(1)
                is_port = text.endswith(" -P", 0, start)  # folding made it look like -p
                if not is_port and not re.search(_PLACEHOLDER, text[start:end]):
                    spans.append((start, end))
    for cue in _NAMES:
        if cue in folded:
            spans += _named_values(text, folded, _NAMES[cue])
    if "密" in text or "令" in text or "秘" in text:
        for found in re.finditer(_CHINESE_NAME, text):
            if _looks_made_up(found[1]) and not _stands_for_a_secret(found[1]):
                spans.append(found.span(1))
    return spans


def _issued_tokens(text: str, shape: bytes) -> list[Span]:
    spans: list[Span] = []
    end = 0
    while (start := shape.find(_TOKEN_RUN, end)) >= 0:
        end = shape.find(b" ", start)
        end = len(text) if end < 0 else end
        spans += [found.span() for found in re.compile(_ISSUED_TOKEN).finditer(text, start, end)]
    return spans


def _named_values(text: str, folded: str, pattern: str) -> Iterator[Span]:
    position = 0
    while given := re.compile(pattern).search(folded, position):
        position = given.end()
        name = _name_at(text, folded, given.start(), given.start("sign"))
        if name == "key":
            continue  # most keys open a dictionary
        start, end = _value_at(text, position, position + _JUDGED_LENGTH)
        if _is_secret(name, given["sign"], text[start:end], start > position, text[end : end + 1]):
            start, position = _value_at(text, position, len(text))
            yield start, position


def _name_at(text: str, folded: str, cue: int, end: int) -> str:
    before = folded[max(0, cue - 40) : cue].replace("\\n", "  ")
    if before.endswith(("api ", "access ", "secret ")):
        return "api_" + text[cue:end]
    return text[cue - len(before) + len(before.rstrip(_NAME_CHARACTERS)) : end]


def _value_at(text: str, start: int, limit: int) -> Span:
    found = re.compile(_VALUE).match(text, start, limit)
    assert found and found.lastindex  # the last alternative matches anywhere
    first, last = found.span(found.lastindex)
    return (first, last) if first > start else (first, first + len(found[0].rstrip(".,;:)]}")))


def _is_secret(name: str, sign: str, value: str, quoted: bool, after: str) -> bool:
    if len(value) < 3 or _stands_for_a_secret(value) or re.search(_PUBLIC_NAME, name):
        return False
    password = re.search(_PASSWORD_NAME, name) is not None
    variable = name.isupper() and (quoted or sign == "=")
    if not quoted and re.search(_CODE, value) and (not variable or "env" in value or "(" in value):
        return False
    if not re.search(r"[=>]|(?<![a-z]):", sign):  # a sentence: "the password is ..."
        if password:
            return _looks_made_up(value) and not re.match(r"\d+[-/.]\d|\d+-[a-z]+$", value)
        return _looks_random(value) and re.search(_SECRET_NAME + "|token", name) is not None
    if password:
        if quoted and not variable:
            return value.isascii() and not re.search(r"(?i)^password$|(?=.*password).* |^\s|\s$", value)
        if variable or _looks_made_up(value):
            return True
        return (sign == "=" or (sign == ": " and after in "\r\n\\")) and not re.search(_NOT_A_PASSWORD, value)
    if " " in value:
        return False
    if re.search(_SECRET_NAME, name) or (variable and name.endswith("TOKEN")):
        return _looks_made_up(value) or (variable and not value.isdigit()) or (len(value) >= 8 and quoted)
    if "token" in name.lower():
        return _looks_made_up(value) and len(value) >= 8 and not value.isdigit()
    # A name such as "order_key" is often given an id, so here a UUID or git SHA is not enough.
    return _looks_random(value) and (variable or not re.fullmatch(r"[0-9a-f-]{36}|[0-9a-f]{40}", value))


def _stands_for_a_secret(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value) or re.search(_REFERENCE, value))


def _looks_made_up(value: str) -> bool:
    """Whether a value is neither a word, a name in code, a small number nor the name of an algorithm."""
    return len(value) >= 6 and bool(
        re.search(r"[\d!@#$%^+]|[A-Z]{12}|[A-Za-z]{28}", value)
        and value.isascii()
        and not re.search(r"(?i)\s|^(?:sha|aes|rsa|argon|pbkdf|base|utf|[hre]s|ed|oauth|1pass)-?\d*[\w-]{0,8}$", value)
    )


def _looks_random(value: str) -> bool:
    return _looks_made_up(value) and re.search(r"[A-Za-z0-9+/]{16}|^[0-9a-f-]{36}$", value) is not None
