"""Secrets that are known by where they stand: in an address, a header, a command or a Kubernetes Secret."""

from collections.abc import Iterator

from lorelog.decide.secrets import operands, values
from lorelog.decide.secrets.layout import MARGIN, QUOTE, SPACE, Span, compiled, value_at
from lorelog.decide.secrets.tables import password_column

_IN_QUOTES = r"""([^"'\\\n]{1,200}+)"""
# The password in ("user", "password").
_LAST_OF_PAIR = rf"\((?:[^()\n,]{{1,120}}+, ?){{1,2}}{QUOTE}{_IN_QUOTES}{QUOTE}\)"
_END_OF_LINE = rf"(?={SPACE}*+(?:\n|$))"

# Each of these is a pattern over folded text, whose group is the secret.
_IN_ADDRESS = (
    r"://(?:[^\s:/\"'?]{0,128}+:(?!\d+[/,\"'])|(?=\w{20,256}+@))"
    r"([^\s/\"`]{1,256}|[^\s\"`@:]{1,64}(?=@[a-z][\w.-]*+(?:[:/]\w|$)))@(?=[\w\[$<{/-])"
)
_IN_GO_ADDRESS = r":(?<=\w:)([^\s:\"`]{1,128})@(?:tcp|unix)\("
_IN_ORACLE_ADDRESS = r"(?:sqlplus (?:-\w+ )?|jdbc:oracle:\w+:)\w+/([^\s@]{1,64})@"
_WEBHOOK = (
    r"hook(?:s\.slack\.com/(?:services|workflows|triggers)|s(?<=/api/webhooks)|\.office\.com/webhookb2"
    r"|s\.zapier\.com/hooks/catch)/([\w@-]+/[\w/-]{6,})"
)
_SIGNATURE = r"sig(?:(?<=[?&;]sig)|nature(?<=[?&-]signature))=([\w%+/=-]{16,})"
_COOKIE = rf"""cookie(?:: |{QUOTE}: ?{QUOTE}| {QUOTE})[\w.-]{{1,64}}=([^\s"'`][^\f\n\r"'`\\]{{7,}})"""
_BEARER = r"bearer +((?=[\w.~+/-]{0,64}?\d)[\w.~+/=|-]{8,}|(?![a-z_-]++(?![\w.]))[\w.~+/=-]{20,})"
_AUTHORIZATION = (
    rf"authorization{QUOTE}?\]? ?[:=,]? *+{QUOTE}?(?:bearer|basic|token|bot|apikey|ssws) +"
    r"(?![a-z]{1,14}(?:[\s.,`]|$))([\w.~+/=:-]{4,})"
)
_PIPED = (
    rf"(?:echo(?: -n)?|printf(?: {QUOTE}?%s{QUOTE}?)?) {QUOTE}?(?:\w{{1,32}}:)?([^\s\"'\\|]{{1,200}}+){QUOTE}? ?\| ?"
    r"(?:sudo -s |(?:sudo )?(?:chpasswd|passwd --stdin)|[^\n|]{0,120}?--(?:password-stdin|with-token))"
)
_IDENTIFIED_BY = rf"identified (?:with \w+ )?by (?:{QUOTE}{_IN_QUOTES}{QUOTE}|((?=\w{{0,30}}[\d#$])[\w#$]{{6,30}});)"
_LOGIN_CALL = (
    rf"n(?:(?<=\.login){_LAST_OF_PAIR}|(?:(?<=getconnection)|ect(?<=_connect))"
    rf"\([^()\n,]{{1,200}}+, ?{QUOTE}\w{{1,32}}{QUOTE}, ?{QUOTE}{_IN_QUOTES}{QUOTE})"
)
_AFTER_ADMIN = r"admin ?/ ?(?=[^\s/]{0,40}?[!#$@])(?=[^\s/]{0,40}?\d)([\w!#$@%^&*+-]{8,64}+)(?![/\w]|\.\w)"
_CREDENTIALS = (
    rf"cred(?:ential)?s?(?:{_LAST_OF_PAIR}"
    r"|(?::| are:?| =) [\w.@-]{1,40}(?::| / )((?=\S{0,40}\d)[^\s/]{6,64}+)(?!/))"
)
_SEED_PHRASE = rf"mnemonic\w{{0,8}} ?= ?{QUOTE}?((?:[a-z]{{3,8}} ){{11,23}}[a-z]{{3,8}})"
_PGPASS = r"432:(?<=:[56]432:)[\w*-]{1,64}:[\w*.-]{1,64}:([^\s\"\\]+)"
_NETRC = rf"login \S{{1,80}}+\s{{1,20}}password (\S{{1,200}}+)(?:{_END_OF_LINE}| machine )"
_ROUTER_SETTING = rf"(?:password|secret) [05789] ((?=\S{{0,64}}?\d)\S{{6,200}}+){_END_OF_LINE}"

# One character is far quicker to look for than a cue, so each cue is filed under one that its pattern needs.
_PLACES = {
    "@": {
        "://": _IN_ADDRESS,
        "@tcp(": _IN_GO_ADDRESS,
        "@unix(": _IN_GO_ADDRESS,
        "sqlplus": _IN_ORACLE_ADDRESS,
        "jdbc:oracle": _IN_ORACLE_ADDRESS,
    },
    "/": {"hook": _WEBHOOK, "admin": _AFTER_ADMIN, "alias set ": operands.MINIO},
    "&": {"sig": _SIGNATURE},
    "?": {"?sig": _SIGNATURE, "?code=": r"\?code=([\w%+/=-]{32,})"},
    "=": {"cookie": _COOKIE, "mnemonic": _SEED_PHRASE},
    "(": {".login(": _LOGIN_CALL, "connect": _LOGIN_CALL},
    "|": {"echo ": _PIPED, "printf ": _PIPED},
    "<": {"<<<": operands.HERE_STRING},
    "q": {"rabbitmqctl ": operands.RABBITMQ},
    "u": {
        "net use": operands.WINDOWS,
        "vault ": operands.TOKEN,
    },
    "g": {"cargo login ": operands.TOKEN},
    "4": {"432:": _PGPASS},
    "b": {"bearer ": _BEARER, "identified ": _IDENTIFIED_BY},
}
# The same, filed under a part of a secret's name, which is looked for anyway.
_PLACES_NEAR_NAMES = {
    "auth": {"authorization": _AUTHORIZATION, "(": rf"auth(?: ?= ?)?{_LAST_OF_PAIR}", "-cli ": operands.REDIS},
    "cred": {"cred": _CREDENTIALS},
    "pass": {
        "login ": _NETRC,
        "password ": _ROUTER_SETTING,
        "passwd ": operands.IN_BATCH,
        "passphrase ": operands.AFTER_NAME,
        "-passwd ": operands.AFTER_NAME,
        "passw": operands.AFTER_VERB,
    },
    "secret": {"secret ": _ROUTER_SETTING, "gh secret ": operands.GITHUB},
}

_USER = rf"{QUOTE}?[^\s:\"']{{0,64}}+:(?!//)"
# How the names of programs start -> the option that their password follows. `--password` is a name like any other.
_PASSWORD_OPTIONS = {
    ("curl",): rf"(?:-[a-zA-Z]{{0,6}}[uU] ?|--(?:proxy-)?user[ =]){_USER}",
    ("http ", "https "): rf"(?:-a|--auth)[ =]{_USER}",
    ("mysql", "mariadb", "7z", "unrar"): "-p",
    ("sshpass", "mongo", "cypher-shell", "useradd", "usermod", "unlock-keychain"): "-p ?",
    ("login ", "cqlsh", "twine"): "-p ?(?!(?:https|ssh) )",
    ("redis-cli", "valkey-cli"): "-a ",
    ("sqlcmd", "bcp ", "mosquitto_", "zip ", "unzip ", "ipmitool"): "-P ?",
    ("snmp",): "-A ",
    ("lftp",): r"-u [^\s,]{1,64},",
    ("ldap",): "-w ",
    ("smbclient",): r"-U ?[^\s%]{1,64}%",
    ("openssl",): r"(?:-k |-pass(?:in|out|word)? pass:)",
    ("ssh-keygen",): "-[NP] ",
    ("convertto-securestring",): r"(?:-String )?(?=\\*[\"'])",
}
# A program's name, and not that of a folder, an image or a container.
_PROGRAM = r"(?:(?<![\w./=:-])(?<!-name )|(?<=bin/)|(?<=\./))[\w-]{1,24}+(?:\.exe)?(?= )"
_REST_OF_COMMAND = (
    rf"""(?:\\{{1,8}}+\f?\r?\f?\n{MARGIN}|'[^'\n]{{0,2000}}+'|"[^"\n]{{0,2000}}+"|[^\n|;&]|[|;&](?=\w))*+"""
)
# The start of any of those options, in folded text.
_OPTION = (
    r"-(?<= -)(?:[a-z]{0,6}u ?[\\\"']*[^\s:%,]{0,64}[:%,]|p"
    r"|[awkn] |-(?:proxy-)?user|-auth|string|asplain)"
)


def placed_secrets(text: str, folded: str, cues: list[str]) -> list[Span]:
    """`cues` are the parts of secrets' names that the text is known to hold."""
    spans: list[Span] = []
    for character in _PLACES:
        if character in folded:
            for cue in _PLACES[character]:
                if cue in folded:
                    spans += _matches(_PLACES[character][cue], folded)
    for name in cues:
        for cue, pattern in _PLACES_NEAR_NAMES.get(name, {}).items():
            if cue in folded:
                spans += _matches(pattern, folded)
    if "-" in folded and compiled(_OPTION).search(folded):
        spans += _command_passwords(text, folded)
    if "pass" in cues:
        spans += password_column(text, folded)
    if "secret" in cues and "kind" in folded:
        spans += _kubernetes_data(text)
    return spans and [
        (start, end) for start, end in spans if start < end and not values.is_placeholder(text[start:end])
    ]


def _matches(pattern: str, folded: str) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for found in compiled(pattern).finditer(folded))


def _command_passwords(text: str, folded: str) -> Iterator[Span]:
    for programs, option in _PASSWORD_OPTIONS.items():
        for program in programs:
            position = 0
            while (at := folded.find(program, position)) >= 0:
                position = at + 1
                if command := compiled(_PROGRAM + _REST_OF_COMMAND).match(folded, at):
                    position = command.end()
                    yield from _after_option(text, option, *command.span())


def _after_option(text: str, option: str, start: int, end: int) -> Iterator[Span]:
    """The first use only, since `sshpass` goes on with another program's options."""
    for found in compiled(rf"\s{option}(?![\s-])").finditer(text, start, end):
        value = value_at(text, found.end(), len(text))
        if not compiled(r"[\d.]+(?::\d+)+(?:/\w+)?").fullmatch(value.text):  # a port mapping
            yield value.start, value.end
            return


def _kubernetes_data(text: str) -> Iterator[Span]:
    """Every value under `data` or `stringData` in each manifest of kind Secret, in YAML or JSON."""
    starts = [found.start() for found in compiled(r"---\s|- apiVersion:|\"apiVersion\\*\"").finditer(text)]
    for start, end in zip([0, *starts], [*starts, len(text)], strict=True):
        if compiled(rf"kind{QUOTE}?: *{QUOTE}?Secret\b").search(text, start, end):
            yield from _indented_data(text, start, end)
            for data in compiled(rf"\b(?:stringD|d)ata{QUOTE}?: ?\{{[^{{}}]*+").finditer(text, start, end):
                for entry in compiled(rf": ?{QUOTE}([^\"'\\]*+)").finditer(text, *data.span()):
                    yield entry.span(1)


def _indented_data(text: str, start: int, end: int) -> Iterator[Span]:
    line = rf"(?m)^{MARGIN}(?P<indent> *+)(?:(?P<key>[\w.-]++):(?: +|(?=\s|$)))?(?P<rest>[^\f\r\n]*+)"
    data_indent = None
    for found in compiled(line).finditer(text, start, end):
        indent, rest = len(found["indent"]), found["rest"].rstrip("\\ ")
        if data_indent is None or (indent <= data_indent and (found["key"] or rest)):
            data_indent = indent if found["key"] in ("data", "stringData") and not rest else None
        elif not rest.startswith("#"):
            value = value_at(text, found.start("rest"), 0)
            yield (value.start, value.end) if value.quoted else (found.start("rest"), found.start("rest") + len(rest))
