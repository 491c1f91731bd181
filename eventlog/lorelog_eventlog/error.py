"""The one error that lorelog raises, and sentences that an interface can translate."""

from typing import Any


class Phrase(str):
    """An English sentence that keeps its template and the values of its fields."""

    template: str
    values: dict[str, object]


def phrase(template: str, /, **values: object) -> Phrase:
    """For a sentence with fields that the panel shows. Its Chinese is filed under the template."""
    sentence = Phrase(template.format_map(values))
    sentence.template, sentence.values = template, values
    return sentence


class Error(Exception):
    """A refusal: `code` is stable for programs, `hint` names the next step, `data` holds what recovery needs."""

    def __init__(self, code: str, message: str, hint: str = "", **data: Any) -> None:
        super().__init__(code, str(message))
        self.code = code
        self.message = str(message)
        self.hint = str(hint)
        self.phrases = message, hint  # for translation; encoders take only plain strings
        self.data = data

    def __str__(self) -> str:
        return self.message
