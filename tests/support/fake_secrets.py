"""Obviously fake secrets, assembled at run time so that no file holds anything shaped like a key."""

import re


def fake(length):
    return ("FAKE0" * length)[:length]


def fill(text):
    """Replace each `{fake:N}` with a fake value of N characters, and each `{hex:N}` with N hexadecimal digits."""
    text = re.sub(r"\{hex:(\d+)\}", lambda slot: ("fa4e0" * int(slot[1]))[: int(slot[1])], text)
    return re.sub(r"\{fake:(\d+)\}", lambda slot: fake(int(slot[1])), text)
