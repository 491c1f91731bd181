"""RULES.md: the lessons, recipes and rules, for reading."""

from lorelog_projections.state import State

NOUNS = ("lesson", "recipe", "rule")


def render(state: State) -> str:
    """The file's text; "" while there is nothing to show."""
    return ""
