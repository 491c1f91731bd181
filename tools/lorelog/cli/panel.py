"""`lorelog panel`."""

import sys
import threading
import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

from cyclopts import Parameter, validators

from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import say
from lorelog.core.extras import missing_extra

Port = Annotated[int, Parameter(help="The port; 0 picks a free one.", validator=validators.Number(gte=0, lte=65535))]
Open = Annotated[bool | None, Parameter(negative="--no-open", help="Open a browser; by default, only on a terminal.")]


def panel(*, port: Port = 0, open: Open = None, common: Common = COMMON) -> None:
    """See what the agent learned, and take it back, in a browser. Only this machine can connect, with the link.

    Example: `lorelog panel --port 8765 --no-open`
    """
    if not all(map(find_spec, ("jinja2", "starlette", "uvicorn"))):
        raise missing_extra("panel", "The panel")
    from lorelog.panel.server import Panel

    with common.open() as store, Panel(store, port) as server, suppress(KeyboardInterrupt):
        common.emit({"url": server.link, "port": server.port}, lambda _: _print_link(server.link))
        sys.stdout.flush()
        if open or (open is None and sys.stdout.isatty() and not common.json):
            threading.Thread(target=webbrowser.open, args=[server.single_use_link()], daemon=True).start()
        server.serve()


def _print_link(link: str) -> None:
    say("The panel is at ", (link, "bold"))
    say(("Whoever has this link can act as you. Press Ctrl+C to stop.", "dim"))
