"""JSON lines between a harness's plugin and its child.

The plugin sends `{id, method, params}` and gets `{id, result}`. In between, the child may send `{id, callback}` to have
the harness do something, such as call a model, and gets `{id, answer}`.
"""

import json
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

Json = dict[str, Any]
CallBack = Callable[[Json], Json]

_LAST_WORDS = 10  # seconds to finish what was sent before the end


class Wire:
    """The methods of `in_order` are answered one after another. Each of the rest may take long, so gets a thread."""

    def __init__(self, out: IO[bytes], answer: Callable[[str, Json, CallBack], object], in_order: Collection[str]):
        self._out, self._answer, self._in_order = out, answer, in_order
        self._writing = threading.Lock()
        self._waiting: dict[int, SimpleQueue[Json]] = {}

    def serve(self, lines: Iterable[bytes]) -> None:
        lane = ThreadPoolExecutor(1)
        for line in lines:
            try:
                message = json.loads(line)
            except ValueError:  # the harness ended in the middle of it
                break
            if "answer" in message:
                self._waiting.pop(message["id"]).put(message["answer"])
            elif message["method"] in self._in_order:
                lane.submit(self._reply, message)
            else:
                threading.Thread(target=self._reply, args=[message], daemon=True).start()
        with suppress(TimeoutError):
            lane.submit(lambda: None).result(_LAST_WORDS)

    def _reply(self, request: Json) -> None:
        def call_back(question: Json) -> Json:
            inbox = self._waiting[request["id"]] = SimpleQueue()
            self._send({"id": request["id"], "callback": question})
            return inbox.get()

        self._send({"id": request["id"], "result": self._answer(request["method"], request["params"], call_back)})

    def _send(self, message: Json) -> None:
        with self._writing, suppress(OSError):  # the harness has gone, and what it sent is still worth recording
            self._out.write(json.dumps(message).encode() + b"\n")
            self._out.flush()
