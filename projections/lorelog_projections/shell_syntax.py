"""The commands that a line of shell runs, read without running it. The hook uses this, so it imports little."""

import re
from collections import namedtuple
from contextlib import suppress

# `words` begin with the program as it was written. `extras` are its variables and redirections. `depth` is 0 unless
# another command runs it. `optional` says that the line may do without it, as in `a || b` or `if a`.
# `checked` says that the line fails if it does, unlike in `a | b` or `a; b`.
Command = namedtuple("Command", "words extras depth optional checked")

SHELLS = frozenset(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh", "powershell", "cmd"))
# Programs that run the rest of their words, each with its short options that take a value.
_WRAPPERS = {
    "sudo": "CDghpRrTtUu", "doas": "uC", "env": "uC", "nohup": "", "time": "fo", "nice": "n", "ionice": "cnp",
    "timeout": "ks", "xargs": "adEILnPs", "stdbuf": "eio", "setsid": "", "watch": "n", "exec": "a", "command": "",
}  # fmt: skip
_CONDITIONS = ("if", "elif", "while", "until", "!")
_KEYWORDS = (*_CONDITIONS, "then", "else", "do", "{", "}", "fi", "done", "esac")
_MAX_DEPTH = 12

_BETWEEN_WORDS = re.compile(
    r"[ \t\r]+|\\\r?\n|#[^\n]*|(?P<heredoc><<(?!<)-?)|(?P<redirect>&>>?|\d?(?:<<<|[<>]&|>[>|]|[<>](?!\()))"
    r"|(?P<end>&&|\|[|&]?|[;&\n()])"
)
_IN_WORD = re.compile(r"""([^ \t\r\n;&|()<>'"`\\$]+)|\$?'([^']*)'?|\\\r?\n|\\(.?)|([$<>]\(|`)|(")|(\$)""", re.S)
_IN_QUOTES = re.compile(r"""([^"`\\$]+)|\\(["`\\$])|\\\n|(\$\(|`)|(")|(.)""", re.S)
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]?|-Command|/[cC]")
_VARIABLE = re.compile(r"[A-Za-z_]\w*\+?=")


def commands(script: str) -> list[Command]:
    """In order, with those inside `$(...)`, `sh -c` and wrappers: `sudo git push` gives itself and `git push`."""
    found: list[Command] = []
    with suppress(RecursionError):  # nested beyond all real use; what was read so far still counts
        _Reader(script, found, 0).read_list()
    return found


def program(command: Command) -> str:
    """Its name without folder or `.exe`."""
    return str(command.words[0]).replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def is_wrapper(command: Command) -> bool:
    """Whether it is there only to run the commands that follow it in the list."""
    name, rest = program(command), command.words[1:]
    if name in SHELLS or name == "su":
        return any(_SCRIPT_FLAG.fullmatch(word) for word in rest)
    return name == "eval" or (name in _WRAPPERS and bool(rest) and (name, rest[0].lower()) != ("command", "-v"))


class _Reader:
    def __init__(self, text: str, found: list[Command], depth: int) -> None:
        self._text, self._found, self._depth, self._at = text, found, depth, 0
        self._heredocs: list[tuple[str, bool, list[str]]] = []  # the last line, if it is expanded, and who reads it

    def read_list(self, closer: str = "") -> None:
        words: list[str] = []
        extras: list[str] = []
        groups, after_or = 0, False
        unchecked = ended = len(self._found)  # the commands between them cease to count if another follows

        def add(end: str) -> None:
            nonlocal unchecked, ended
            start = len(self._found)
            self._add(words, extras, self._depth, optional=after_or or end == "||")
            if len(self._found) > start:
                self._uncheck(unchecked, ended)
                unchecked = ended
            if end in ("|", "|&", "&"):
                self._uncheck(start, len(self._found))
            elif end in (";", "||") or (end == "\n" and words):
                ended = len(self._found)

        while self._at < len(self._text) and not (closer == "`" and self._text[self._at] == "`"):
            if not (token := _BETWEEN_WORDS.match(self._text, self._at)):
                words.append(self._word(closer))
                continue
            self._at = token.end()
            if token["heredoc"] or token["redirect"]:
                while self._text.startswith((" ", "\t"), self._at):
                    self._at += 1
                start, target = self._at, self._word(closer)
                if token["heredoc"]:
                    self._heredocs.append((target, self._text[start : self._at] == target, words))
                else:
                    extras.append(token["redirect"] + target)
            elif end := token["end"]:
                add(end)
                words, extras, after_or = [], [], end == "||" or (after_or and not words)
                groups += {"(": 1, ")": -1}.get(end, 0)
                if end == "\n":
                    self._read_heredocs()
                elif groups < 0 and closer == ")":
                    return
        add("")
        self._at += len(closer)

    def _uncheck(self, start: int, stop: int) -> None:
        self._found[start:stop] = [command._replace(checked=False) for command in self._found[start:stop]]

    def _word(self, closer: str) -> str:
        parts = []
        while (part := _IN_WORD.match(self._text, self._at)) and not part[0] == closer == "`":
            self._at = part.end()
            plain, literal, escaped, opener, quote, dollar = part.groups("")
            parts.append(self._substitute(opener) if opener else self._quoted() if quote else "")
            parts.append(plain + literal + escaped + dollar)
        return "".join(parts)

    def _quoted(self) -> str:
        parts = []
        while part := _IN_QUOTES.match(self._text, self._at):
            self._at = part.end()
            plain, escaped, opener, closing, other = part.groups("")
            if closing:
                break
            parts.append(self._substitute(opener) if opener else plain + escaped + other)
        return "".join(parts)

    def _substitute(self, opener: str) -> str:
        """Read the commands inside. What they will print is unknown."""
        self._depth += 1
        start = len(self._found)
        self.read_list("`" if opener == "`" else ")")
        self._uncheck(start, len(self._found))
        self._depth -= 1
        return "$()"

    def _read_heredocs(self) -> None:
        for last_line, expanded, reader in self._heredocs:
            lines = []
            while self._at < len(self._text):
                end = self._text.find("\n", self._at) + 1 or len(self._text)
                line, self._at = self._text[self._at : end], end
                if line.strip() == last_line:
                    break
                lines.append(line)
            if any(word.rpartition("/")[2] in SHELLS for word in reader):
                self._run("".join(lines), self._depth)
            elif expanded and self._depth < _MAX_DEPTH:
                body = _Reader("".join(lines), self._found, self._depth)
                while body._at < len(body._text):
                    body._quoted()
        self._heredocs.clear()

    def _add(self, words: list[str], extras: list[str], depth: int, optional: bool) -> None:
        start = 0
        while start < len(words) and (words[start] in _KEYWORDS or _VARIABLE.match(words[start])):
            start += 1
        if start == len(words) or words[start] in ("for", "case", "function") or depth > _MAX_DEPTH:
            return
        variables = [word for word in words[:start] if word not in _KEYWORDS]
        optional = optional or any(word in _CONDITIONS for word in words[:start])
        command = Command(tuple(words[start:]), (*variables, *extras), depth, optional, checked=not optional)
        self._found.append(command)
        name, rest = program(command), words[start + 1 :]
        if name in _WRAPPERS and is_wrapper(command):
            self._add(_wrapped(name, rest), list(command.extras), depth + 1, optional)
        elif name == "find" and (flag := next((word for word in rest if word in ("-exec", "-execdir")), "")):
            self._add(rest[rest.index(flag) + 1 :], [], depth + 1, optional)
        elif name == "eval":
            self._run(" ".join(rest), depth)
        elif name in SHELLS or name == "su":
            flags = (place for place, word in enumerate(rest) if _SCRIPT_FLAG.fullmatch(word))
            script = rest[next(flags, len(rest)) + 1 :]
            self._run(" ".join(script if name in ("cmd", "pwsh", "powershell") else script[:1]), depth)

    def _run(self, script: str, depth: int) -> None:
        if depth < _MAX_DEPTH:
            _Reader(script, self._found, depth + 1).read_list()


def _wrapped(wrapper: str, words: list[str]) -> list[str]:
    start = 0
    while start < len(words) and words[start].startswith("-"):
        option = words[start]
        start += 2 if option[-1] in _WRAPPERS[wrapper] and len(option) <= 4 and option[1] != "-" else 1
    return words[start + 1 :] if wrapper == "timeout" else words[start:]
