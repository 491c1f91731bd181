"""A scripted OpenAI-compatible server on loopback.

    with ModelServer("first answer", Reply(tool_calls=[("bash", {"command": "ls"})])) as server:
        ...  # point a client at server.url, then look at server.requests

A step of the script is text, a `Reply`, or a function from the request's body to either. Once the script has run out,
`otherwise` answers. Replies go out as plain JSON or as SSE, whichever the request asks for. It also streams
Anthropic's Messages format, which DSH and Claude Code use, and OpenAI's Responses format, which Codex uses.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

MODEL = "toy-model"


@dataclass
class Reply:
    text: str | None = ""
    tool_calls: list = field(default_factory=list)  # of (name, arguments)
    finish_reason: str = ""  # by default "stop", or "tool_calls"
    status: int = 200  # with any other, `text` is the error's message
    delay: float = 0  # seconds before it answers
    trickle: float = 0  # seconds between the bytes of its answer
    raw: bytes | None = None  # sent in place of a completion
    retry_after: str = ""


class ModelServer:
    def __init__(self, *script, otherwise="Done."):
        self.script = deque(script)
        self.otherwise = otherwise
        self.requests = []  # the body of each chat request
        self.headers = []  # and its headers
        self.closing = threading.Event()
        self._ids = count(1)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def next_reply(self, body):
        try:
            step = self.script.popleft()
        except IndexError:
            step = self.otherwise
        step = step(body) if callable(step) else step
        return step if isinstance(step, Reply) else Reply(step)

    def completion(self, reply, stream):
        calls = [
            {
                "index": index,
                "id": f"call_{next(self._ids)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(reply.tool_calls)
        ]
        message = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
        finish = {"index": 0, "finish_reason": reply.finish_reason or ("tool_calls" if calls else "stop")}
        head = {"id": f"chatcmpl-{next(self._ids)}", "created": 0, "model": MODEL}
        usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}}
        if not stream:
            return json.dumps(head | usage | {"object": "chat.completion", "choices": [finish | {"message": message}]})
        head["object"] = "chat.completion.chunk"
        chunks = [
            head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            head | usage | {"choices": [finish | {"delta": {}}]},
        ]
        return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])

    def message_events(self, reply):
        parts = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] if reply.text else []
        for name, arguments in reply.tool_calls:
            call = {"type": "tool_use", "id": f"call_{next(self._ids)}", "name": name, "input": {}}
            parts.append((call, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
        usage = {"usage": {"input_tokens": 10, "output_tokens": 10}}
        message = {"id": f"msg_{next(self._ids)}", "type": "message", "role": "assistant", "content": []}
        events = [("message_start", {"message": message | usage | {"model": MODEL}})]
        for index, (block, delta) in enumerate(parts):
            events.append(("content_block_start", {"index": index, "content_block": block}))
            events.append(("content_block_delta", {"index": index, "delta": delta}))
            events.append(("content_block_stop", {"index": index}))
        stop = {"delta": {"stop_reason": "tool_use" if reply.tool_calls else "end_turn"}}
        events += [("message_delta", stop | usage), ("message_stop", {})]
        return _stream(events)

    def response_events(self, reply):
        """A call is named NAME or NAMESPACE.NAME. One whose arguments are a string goes to a custom tool."""
        text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
        items = [text] if reply.text else []
        for path, arguments in reply.tool_calls:
            namespace, _, name = path.rpartition(".")
            call = {"call_id": f"call_{next(self._ids)}", "name": name, "namespace": namespace or None}
            if isinstance(arguments, str):
                items.append(call | {"type": "custom_tool_call", "input": arguments})
            else:
                items.append(call | {"type": "function_call", "arguments": json.dumps(arguments)})
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        response = {"response": {"id": f"resp_{next(self._ids)}", "usage": usage}}
        done = [("response.output_item.done", {"item": item}) for item in items]
        return _stream([("response.created", response), *done, ("response.completed", response)])


def _stream(events):
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)


def text_of(body):
    """All the text in a request's messages, tools' results included."""
    return _text(body["messages"] if "messages" in body else body["input"])


def _text(part):
    if isinstance(part, list):
        return "\n".join(map(_text, part))
    return (
        _text(part.get("text") or part.get("content") or part.get("output") or "") if isinstance(part, dict) else part
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/models":
            self._send(200, json.dumps({"object": "list", "data": [{"id": MODEL, "object": "model"}]}).encode())
        else:
            self._send(404, b"{}")

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if not path.endswith(("/chat/completions", "/messages", "/responses")):
            self._send(404, b"{}")
            return
        model, body = self.server.model, json.loads(data)
        model.requests.append(body)
        model.headers.append(self.headers)
        reply = model.next_reply(body)
        model.closing.wait(reply.delay)
        if reply.status != 200:
            error = json.dumps({"error": {"message": reply.text or "scripted failure"}}).encode()
            self._send(reply.status, error, retry_after=reply.retry_after)
        elif path.endswith("/messages"):
            self._send(200, model.message_events(reply).encode(), "text/event-stream")
        elif path.endswith("/responses"):
            self._send(200, model.response_events(reply).encode(), "text/event-stream")
        else:
            answer = model.completion(reply, body.get("stream")).encode() if reply.raw is None else reply.raw
            self._send(200, answer, "text/event-stream" if body.get("stream") else "application/json", reply.trickle)

    def _send(self, status, data, content_type="application/json", trickle=0, retry_after=""):
        with suppress(ConnectionError):  # the client gave up
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(data)))
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            for piece in [bytes([byte]) for byte in data] if trickle else [data]:
                self.wfile.write(piece)
                self.server.model.closing.wait(trickle)

    def log_message(self, *_):
        pass
