"""`lorelog completion`."""

from collections.abc import Callable
from typing import Literal

from cyclopts import App

from lorelog.cli.common import COMMON, Common


def command(build: Callable[[], App]) -> Callable[..., None]:
    """`build` makes the whole application."""

    def completion(shell: Literal["bash", "zsh", "fish"], *, common: Common = COMMON) -> None:
        """Print a script that completes lorelog's commands and options in a shell.

        Example: `lorelog completion bash > ~/.local/share/bash-completion/completions/lorelog`
        """
        common.emit(build().generate_completion(shell=shell), print)

    return completion
