"""The panel's socket and its link."""

import os
import socket
from typing import Self

import uvicorn

from lorelog.panel.app import application
from lorelog.panel.guard import Guard
from lorelog.store import Store
from lorelog_eventlog.error import Error

LOOPBACK = "127.0.0.1"


class Panel:
    """Listens from the moment it is made, so its link can be used before `serve` is reached."""

    def __init__(self, store: Store, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as failure:
            message = f"Cannot listen on port {port}: {os.strerror(failure.errno or 0)}."
            raise Error("port", message, "Choose another with --port; 0 picks a free one.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
        self.port: int = self._socket.getsockname()[1]
        self._guard = Guard(application(store))
        self.link = self._link(self._guard.token)
        # No access log: every path holds the token.
        config = uvicorn.Config(
            self._guard,
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def single_use_link(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        return self._link(self._guard.issue_ticket())

    def serve(self) -> None:
        """Answer until interrupted, or until another thread calls `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def _link(self, secret: str) -> str:
        return f"http://{LOOPBACK}:{self.port}/{secret}/"
