"""What a harness has been doing, as its own files and its plugin tell it."""

import msgspec


class PluginReport(msgspec.Struct, frozen=True):
    """What a plugin found in its harness at the end of the latest turn."""

    version: str = ""
    lost: list[str] = []  # features that this version of the harness does not allow
    hidden: list[tuple[str, str, str]] = []  # each entry that it keeps from its prompts: id, change and cause
