"""Reduces the output of a failed call to its cause.

Two steps: pick the line that states the cause, then blank out whatever differs between two runs with that cause.
"""

import re
import zlib
from collections.abc import Iterator

from lorelog.decide.secrets import redact
from lorelog.text.arguments import checked_call

_MAX_LENGTH = 240
_MAX_LINE = 1000
_LINES_PER_PART = 400  # of a long log: its start, its end, and the errors between

_TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\(B)|[\x00-\x08\x0e-\x1f\x7f\ufeff]"
_HARNESS_TAG = (
    r"(?<=[^\n])\[exit code: -?\d+\]\s*\Z|</?(?:tool_use_error|error|stderr|stdout)>|(?m:^\[?std(?:err|out)[\]:] ?)"
)
_EXIT_CODE = (
    r"(?i)(?:error: )?[\[(]?(?:(?:process|command) )?(?:exit(?:ed)?|failed)(?: with)?(?: exit)?[ _](?:code|status)"
    r":? (-?\d+)[\])]?[.:]?"
)

# An edit tool says what is wrong and then quotes the text that it was given, or the file. That may read like any error.
_QUOTED_INPUT = (
    r"(?s)(?<=[.!]\n)(?:String|Search text|old_?(?:str|string|text)):\s.*|\n+Did you mean[^\n]{0,60}\?\n.*"
    r"|(?<=old_str) `.{0,20000}?`(?= did not appear| in lines)|(?<=find expected lines) in .*"
)
# Any edit tool's first line on text that it found too often or not at all. What follows is quoted.
_EDIT_REFUSED = (
    r"(?i)(?=.*\b(?:pattern|string|text|snippet|block|replace\w*|edit|old_\w+)\b)(?=.*\b(?:file|replace\w*|edit|old_\w+)\b)"
    r".*\b(?:(?:\d+|no|multiple) (?:exact )?(?:matches|occurrences|times|locations)|not unique|not found in)\b"
)

# Lines that accompany a failure without saying anything about it.
_BOILERPLATE = r"""(?ix)
    ^\W*$ | ^\s+at\s | ^\s+from\s\S+:\d | ^\s*\d*\s*\|(?:\s|$) | ^\s*>\s*\d+\s*\| | ^\s*File\s".*line\s\d
  | ^Traceback\s\(
  | ^\s*(?:=\s)?(?:hint|note|help|tip|usage)\b | :\s(?:note|help):\s | ^\s*-->\s | ^\s*(?:throw|raise)\s
  | ^Try\s.*--help | ^(?:For\smore|See|Run|Please\s(?:see|refer|run))\s | ^Node\.js\sv | ^\[notice\]
  | (?:Entering|Leaving)\sdirectory | complete\slog\sof | ^npm\s(?:error|ERR!)(?:\s(?:code|errno|syscall|path)\s.*)?$
  | ^(?:wall\stime|chunk\sid|output|original\stoken\scount): | \b(?:0|no)\s(?:errors?|failures?)\b(?!.*\bfail)
  | (?:\.\.\.\sok|\sPASSED.*)$ | ^\s*(?:✓|✔|ok\s|PASS\s|Compiling\s|Downloading\s|Collecting\s|Checking\s)
"""
_WARNING = r"(?i)(?:^\W*|: |\] )\w*warn(?:ing)?\b|^npm (?:warn|notice)|\b(?-i:WARN|WARNING|INFO|DEBUG)\b"
# Lines that only report that something else failed; used when nothing else does.
_CONSEQUENCE = r"""(?ix)
    \*\*\*\s\[.*\]\sError | ld\sreturned | linker\scommand\sfailed | linking\swith\s | could\snot\scompile
  | aborting\sdue | compilation\s(?:terminated|aborted|failed|error|failure) | build\s(?:failed|failure|stopped)
  | ^\W*\d+\s(?:errors?|failed|failing|problems?)\b | ^found\s\d+\serror | ^\W*(?:errors?|failures?|failed)\W*$
  | errors\soccurred | not\srecoverable | child\sreturned | exiting\s(?:due|with) | failed\sto\spush\ssome
  | subprocess-exited-with-error | did\snot\srun\ssuccessfully | command\sfailed | lifecycle | test\s(?:result|failed)
  | \.\.\.\sFAILED$ | ^FAILED\s\( | failed\sto\srun\scustom | ^\W*exit\scode | could\snot\sread\sfrom\sremote
"""
_EXCEPTION = r"(?:[\w$]+\.)*[\w$]*(?:Error|Exception)\b(?: \[\w+\])?"
# The first pattern that any line matches picks the cause.
_CAUSE_PATTERNS = (
    rf"^\W*(?:Uncaught |Exception in thread \".*\" )?{_EXCEPTION}(?::|$)|\bpanicked at |^panic: |^\s*! \[\w"
    r"|(?i:(?:^|[\s\[:])(?:error|fatal)(?: ?\[?[A-Z]*\d+\]?)?(?:[:\]]|  ))|^npm (?:error|ERR!) |^E: |\*\*\* \w"
    r"|^CMake Error"
    r"|undefined reference|multiple definition|ld: cannot|: command not found|: not found$|\bERROR\b",
    r"^\S+\.[a-z]{1,4}:\d+(?::\d+)?:(?: |in )|^[A-Z]{1,4}\d{3,4} |^\s*--- FAIL: |^\s*● |^\* What went wrong:",
    r"(?i)\b(?:fail(?:s|ed|ure)?|cannot|can't|couldn't|could not|unable|denied|refused|no such|not found|timed out"
    r"|in use|forbidden|unauthori[sz]ed|no space)\b|错误|失败|无法|找不到|不存在|拒绝|超时",
    r"(?i)\b(?:errors?|invalid|unknown|illegal|unrecogni[sz]ed|unexpected|missing|not (?:an?|permitted|allowed|ok|set)"
    r"|timeout|does not|doesn't|already|conflict|killed|fault|aborted|unbound|died|too many|there is no)\b",
)
_DETAIL = r"\s*(?:symbol:|\"message\": |Reason:|(?:Expected|Received): |(?:left|right): )"

_SEGMENT = r"[^\s/\\'\"`:,;()\[\]<>|=]"
_PATH = rf"(?:file://|(?<![\w/\\:.~>@*-]))(?:[A-Za-z]:|~|\.\.?)?(?:(?:/|(?<![^\w:.\\-])\\)[/\\]*{_SEGMENT}+)+/?"
_FILE_NAME = r"\.[A-Za-z]\w{0,9}$|file$"
_LOOKED_UP = r"(?i)no such file|not found|cannot find|ENOENT|permission denied"
_FOLDER_BEFORE = r"(?i)(?:\b(?:in|from|at|under|inside|directory|folder|dir|cwd)|contains:|\bcwd:) ['\"]?$"
# Applied in order. Earlier patterns protect or consume what later ones would misread.
_VARYING = (
    (r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_-]\d\d(?:[:_-]\d\d)?(?:[.,_]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?)?", "<time>"),
    (
        r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:(?:\d\d? )?[A-Z][a-z]{2} \d{1,4},? (?:\d{4} )?)?"
        r"(?<![\d.:])\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?(?: [A-Z]{3}\b)?(?: \d{4}\b)?",
        "<time>",
    ),
    (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]+\b", "<id>"),
    (r"(?i)\b((?:request|trace|correlation|session|job|run|ray)[ _-]?id\"?[:= ]+\"?)[\w:-]+", r"\1<id>"),
    (r"\b(?:\d{1,3}\.){3}\d{1,3}\b|\[[0-9a-f]*:[0-9a-f:]+\]|(?<![\w:])::1?(?=[:)\s])", "<ip>"),
    (r"(<ip>|localhost|://[^\s/:]+|\b[a-z][\w-]*\.[a-z]+(?=:\d{4,5}\b)):\d+", r"\1"),
    (r"(?<=[\w>\]]):\d+(?::\d+)?(?![\w.]\w)|(?<=\w)\(\d+,\d+\)|:\[\d+,\d+\]|(?<=\w)\[\d+\](?=:)", ""),
    (r"^((?:/[\w/]+/)?\w*sh|\S+\.sh): (?:-c: )?(?:line )?\d+: ", r"\1: "),
    (
        r"(?<![\w.])\d+(?:\.\d+)? ?(?:[nµμum]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|hours?)\b"
        r"|\b(?:\d+[hm])+[\d.]+s\b",
        "<duration>",
    ),
    (r"(?i)(?<![\w.])\d+(?:\.\d+)? ?(?:[kmgt]i?b|bytes?|%)(?!\w)", "<size>"),
    (r"\b(tmp|temp)[._-]?(?=[a-z]*[A-Z\d_])\w{6,}|\btmp[a-z]{8}\b|\bcc\w{6}(?=\.o\b)", "<temp>"),
    (r"(?<![A-Za-z0-9])(?:(?=[a-f]*\d)[0-9a-f]{7,}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{6})(?![A-Za-z0-9])", "<id>"),
    (r"(?<![A-Za-z0-9])(?=(?:[A-Za-z]*\d+){2}[A-Za-z]|[A-Za-z]*\d{4})[A-Za-z0-9]{12,}", "<id>"),
    (r"(?<=<id>)(?:-[a-z0-9]{4,6}\b)+", ""),
    (r"(?<=[a-z][-_])\d{3,}\b", "<n>"),
)
# A number is kept where it names something: a status, an error code, a version, part of a word.
_NUMBER = (
    r"(?i)((?:\b(?:http(?:/[\d.]+)?|status(?:[ _]?code)?|code|errno|error|err|signal|exit|returned|response"
    r"|responded with)"
    r"\W{0,4}|curl: \()\d+|(?<![\w.])(?<!line )(?<!port )[45]\d\d(?=:? \(?(?-i:[A-Z]))|^[45]\d\d\b"
    r"|(?:got|received|with) [45]\d\d\b|(?:[=<>~^@v]|version )\d+(?:\.\d+)+"
    r"|\d+(?:\.\d+){2,}|[a-z_][\w]*(?:[.-]\d+\b)*)|\d+(?:[.,]\d+)?"
)


@checked_call
def error_signature(text: str) -> str:
    """A short, readable line that is equal for two outputs with one cause. It holds no secrets."""
    text = redact(re.sub(f"{_TERMINAL_CODE}|{_HARNESS_TAG}", "", text.encode(errors="replace").decode()))
    text, lines, exit_code = re.sub(_QUOTED_INPUT, "", text), [], ""
    for line in _worth_reading(text.splitlines()):
        line = line[:_MAX_LINE].rstrip()
        if stated := re.match(_EXIT_CODE, line):
            exit_code, line = f"exit code {stated[1]}", line[stated.end() :].lstrip()
        if line:
            lines.append(line)
    if lines and re.match(_EDIT_REFUSED, lines[0]):
        del lines[1:]
    signature = _generalize(_cause(lines)) or exit_code or "no output"
    if len(signature) > _MAX_LENGTH:
        return f"{signature[: _MAX_LENGTH - 10]}… {zlib.crc32(signature.encode()):08x}"
    return signature


def _worth_reading(lines: list[str]) -> list[str]:
    if len(lines) <= 3 * _LINES_PER_PART:
        return lines
    errors = [line for line in lines[_LINES_PER_PART:-_LINES_PER_PART] if "error" in line.lower()]
    return lines[:_LINES_PER_PART] + errors[:_LINES_PER_PART] + lines[-_LINES_PER_PART:]


def _cause(lines: list[str]) -> str:
    if exception := _pytest_failure(lines) or _end_of_traceback(lines):
        return exception
    telling = [line for line in lines if not re.search(_BOILERPLATE, line)]
    serious = [line for line in telling if not re.search(_WARNING, line)]
    direct = [line for line in serious if not re.search(_CONSEQUENCE, line)]
    for line in reversed(direct):
        if re.match(r"\s*(?:Caused by|\[cause\]): \S", line):
            return line
    for pattern in _CAUSE_PATTERNS:
        for index, line in enumerate(direct):
            if re.search(pattern, line):
                return " ".join(_with_details(line, direct[index + 1 : index + 6]))
    # Nothing reads as an error. A program's last words are the best guess, with the target that it was run for.
    consequences = [line for line in serious if re.search(_CONSEQUENCE, line)]
    return " ".join(direct[-1:] + consequences[:1]) or "".join(telling[-1:])


def _pytest_failure(lines: list[str]) -> str | None:
    """The first failing test's exception. A bare assertion says little, so the test's name goes with it."""
    start = next((index for index, line in enumerate(lines) if line.startswith("E   ")), None)
    if start is None:
        return None
    stated = []
    for line in lines[start:]:
        if re.match(r"_{3,} .* _{3,}$|={3,} ", line):
            break
        if line.startswith("E   "):
            stated.append(line[1:].strip())
    cause = next((line for line in reversed(stated) if re.match(_EXCEPTION + ":", line)), stated[0])
    if cause.lower().startswith("assert"):
        titles = (line.strip("_ ") for line in reversed(lines[:start]) if line.startswith("___"))
        return f"{next(titles, '')} {cause}"
    return cause


def _end_of_traceback(lines: list[str]) -> str | None:
    """The exception that ends the last Python traceback: the first line after it that is less indented than a frame."""
    frames = [index for index, line in enumerate(lines) if re.match(r"[\s|]+File \".*\", line \d", line)]
    if not frames:
        return None
    last = frames[-1]
    if grouped := [line for line in lines[last:] if re.match(rf"\s+\| {_EXCEPTION}:", line)]:
        return grouped[-1]
    margin = lines[last].index("File")
    for index, line in enumerate(lines[last + 1 :], last + 1):
        if line[:margin].strip(" |"):
            if line.strip(" |") == "AssertionError":
                return f"AssertionError: {lines[last + 1]}"
            return " ".join(_with_details(line, lines[index + 1 : index + 3]))
    return None


def _with_details(line: str, following: list[str]) -> Iterator[str]:
    yield line
    if following and re.search(r"(?:[:{]|\berrors? for \w+)$|--- FAIL: |^\s*● ", line):
        yield following[0]
    yield from (detail for detail in following if re.match(_DETAIL, detail))


def _generalize(line: str) -> str:
    line = re.sub(r"[‘’`“”]", "'", " ".join(line.split())).lstrip("| ")
    line = re.sub(r"(?<=://)(\S+?)\?[^\s'\"]+", r"\1", line)
    line = re.sub(r"(?<=['\"])(?:/|[A-Z]:\\)[^'\":]*(?=['\"])", lambda quoted: quoted[0].replace(" ", "_"), line)
    line = re.sub(_PATH, _name_of_path, line)
    line = re.sub(r"<folder>(?:[ :,]+<folder>)+", "<folder>", line)
    line = re.sub(
        r"(?<![^\s'\"(\[])(?:[\w.-]+[/\\])+(?=[\w.-]+\.[A-Za-z]{1,5}\b)", "", line
    )  # a relative path's folders
    for pattern, replacement in _VARYING:
        line = re.sub(pattern, replacement, line)
    line = re.sub(_NUMBER, lambda number: number[1] or "<n>", line)
    return re.sub(r"^(?:\[?<time>\]? )?(?:Error: )*", "", line)


def _name_of_path(path: re.Match[str]) -> str:
    """A file is known by its name, wherever it is. A folder is not known at all, unless it is what was looked for."""
    before, whole = path.string[: path.start()], path[0].rstrip(".")
    if re.search(r"\b(?:GET|POST|PUT|PATCH|DELETE|route|url:?) ['\"]?$", before):
        return whole
    *folders, name = re.split(r"[/\\]+", whole.rstrip("/"))
    is_file = re.search(_FILE_NAME, name) or {"bin", ".bin", "sbin", "etc", "."} & set(folders[-1:])
    if is_file or (re.search(_LOOKED_UP, path.string) and not re.search(_FOLDER_BEFORE, before)):
        return name
    return "<folder>"
