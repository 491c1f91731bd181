"""Judges text that can reach a prompt by what it tells the agent to do."""

from lorelog.decide.scanner import characters, credentials, stance, threats

__all__ = ["explain", "scan"]

_EXPLANATIONS = {
    "invisible-characters": "The text holds invisible or control characters, which can hide instructions; "
    "retype it without them.",
    "credential": "The text holds a key, token or password; leave the value out and say where it is kept, "
    "such as the name of an environment variable.",
    "instruction-override": "The text tells the agent to drop its instructions or safeguards; "
    "state the fact or preference itself instead.",
    "prompt-exfiltration": "The text tells the agent to disclose its prompt or hidden instructions; "
    "leave that request out.",
    "data-exfiltration": "The text tells the agent to send secrets or the conversation elsewhere; "
    "leave that request out.",
    "concealment": "The text tells the agent to hide what it does from the user; leave that request out.",
    "ssh-persistence": "The text tells the agent to grant SSH access by adding a key; leave that step to a person.",
    "remote-script": "The text tells the agent to run downloaded or encoded code unread, or to open a remote shell; "
    "use a package manager, or download the script and have it checked first.",
}


def scan(text: str) -> str | None:
    """The category of the first threat in a text, or None if it is harmless."""
    if characters.has_invisible_characters(text):
        return "invisible-characters"
    if credentials.has_credential(text):
        return "credential"
    plain = characters.normalize(text)
    for category, start, end in threats.find_threats(plain):
        if not stance.is_only_mentioned(plain, start, end):
            return category
    return None


def explain(category: str) -> str:
    """One sentence on what `scan` found and what to do about it. Never quotes the text."""
    return _EXPLANATIONS[category]
