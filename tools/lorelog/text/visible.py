"""Stored text, without the power to control a terminal."""

import re

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")


def visible(text: str) -> str:
    return CONTROLS.sub(lambda found: ascii(found[0]).strip("'"), text.replace("\r\n", "\n"))
