"""The one error that lorelog raises."""

from typing import Any


class Error(Exception):
    """A refusal: `code` is stable for programs, `hint` names the next step, `data` holds what recovery needs."""

    def __init__(self, code: str, message: str, hint: str = "", **data: Any) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.hint = hint
        self.data = data

    def __str__(self) -> str:
        return self.message
