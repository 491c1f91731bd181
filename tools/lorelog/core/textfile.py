"""Reading the files that people bring, within a stated size."""

import os
import stat
from pathlib import Path

from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error, phrase


def read_bytes(path: Path, limit: int) -> bytes | None:
    """The file's bytes, or None if it is missing. Unreadable is never taken for empty."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Error("unreadable", phrase("{path} is not a regular file.", path=path), "Move it out of the way.")
        if status.st_size > limit:
            message = phrase("{path} is over the limit of {limit:,} bytes.", path=path, limit=limit)
            raise Error("too-large", message, "Shorten it or move it away.")
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as failure:
        raise disk_error(path, failure) from failure


def read_text(path: Path, limit: int, encoding: str = "utf-8") -> str:
    data = read_bytes(path, limit)
    if data is None:
        raise Error("not-found", f"{path} does not exist.", "Check the path.")
    return decode(data, path, encoding)


def decode(data: bytes, path: Path, encoding: str = "utf-8") -> str:
    hint = "Save it as UTF-8; an import also takes --encoding."
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as failure:
        message = phrase("{path} is not {code} text: see byte {at}.", path=path, code=encoding, at=failure.start)
        raise Error("bad-encoding", message, hint) from None
    except LookupError:
        raise Error("bad-encoding", f"There is no encoding named {encoding!r}.", "Try cp1252, gbk or utf-16.") from None
    if "\0" in text:
        message = phrase("{path} is not {code} text: byte {at} is NUL.", path=path, code=encoding, at=data.index(0))
        raise Error("bad-encoding", message, hint)
    return text.removeprefix("\ufeff")


def yaml_fault(failure: Exception) -> str:
    """The parser's own message would quote the file, which may hold keys."""
    mark = getattr(failure, "problem_mark", None)
    return f"not valid YAML at line {mark.line + 1}" if mark else "not valid YAML"
