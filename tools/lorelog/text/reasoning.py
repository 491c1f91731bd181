"""Parting a model's answer from the reasoning that some servers leave before it.

Many chat templates write the opening tag themselves, so only the closing one is in the reply.
"""

import json
import re

_NAME = r"(?:\w{1,20}:)?(?:think|thinking|thought|reasoning)"
_OPENS = rf"<{_NAME}>|\[THINK\]|◁think▷|<\|channel\|>analysis"
_CLOSES = rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
_OBJECT = r'\{\s*"\w{1,40}"\s*:'
_FENCED = r"(?m:^(?P<fence>```++).*\n(?:(?!(?P=fence)).*\n)*+(?P=fence)$)"
_IN_BACKTICKS = rf"(?:{_CLOSES})`(?![\w`])"
_MENTION = rf"""(?<=[ "'(])(?:{_CLOSES})(?=["').,;:]| (?-i:[a-z]))"""


def answer_of(reply: str, *, prose: bool = False) -> str:
    """What follows the reasoning; "" if that never ends. A tag that the answer quotes is not taken for its end.

    In JSON such a tag is inside a string. In `prose` it may also be in code, or in the middle of a sentence.
    """
    text = reply.strip()
    if not re.search(_CLOSES, text, re.IGNORECASE):
        return "" if re.match(_OPENS, text, re.IGNORECASE) else text
    quoted = f"|{_FENCED}|{_IN_BACKTICKS}|{_MENTION}" if prose else ""
    search = re.compile(f"(?P<object>{_OBJECT}){quoted}|(?P<closes>{_CLOSES})", re.IGNORECASE).search
    start = position = 0
    while found := search(text, position):
        position = _end_of_object(text, found.start()) if found["object"] else found.end()
        if found["closes"]:
            start = position
    return "" if not start and re.match(_OPENS, text, re.IGNORECASE) else text[start:].strip()


def _end_of_object(text: str, start: int) -> int:
    """A draft that breaks off hides nothing."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return start + 1
