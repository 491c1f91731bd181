"""Text on its way into the log."""

from lorelog_eventlog.error import Error, phrase


def well_formed(text: str) -> str:
    """The text with each lone surrogate, which UTF-8 cannot hold, turned into U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def checked(text: str, what: str, limit: int) -> str:
    """Well-formed text within a limit."""
    if not isinstance(text, str):
        raise Error("bad-argument", f"The {what} must be text, not {type(text).__name__}.", "Pass a string.")
    if len(text) > limit:
        message = phrase(
            "The {field} has {n:,} characters; the limit is {most:,}.", field=what, n=len(text), most=limit
        )
        raise Error("too-large", message, "Shorten it.")
    if "\0" in text:
        raise Error("bad-argument", phrase("The {field} holds a NUL character.", field=what), "Remove it.")
    return well_formed(text)


def brief(text: str, width: int = 80) -> str:
    """One line of at most `width` characters."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"
