"""Loopback model servers that speak the providers' wire formats, for the real SDKs and clients to talk to."""

import base64
import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DUMMY_KEY = "sk-dummy-0123456789-loopback-only"


@dataclass(frozen=True)
class Fault:
    """An HTTP error if `status` is set. Otherwise a stream of `text` that ends badly."""

    status: int | None = None
    message: str = "made to fail"
    retry_after: str | float | None = 0
    text: str = ""
    stop_reason: str | None = None  # "refusal" or "max_tokens"; None drops the stream
    stall: bool = False  # falls silent until the server closes
    stream_error: bool = False
    location: str | None = None
    error: dict | None = None  # further fields of the error's body
    thinking: str | None = None  # streamed before the text; empty for thinking that the service doesn't show
    hang_up: bool = False  # closes the connection without a reply


class _Server:
    """`respond(body)` gives the answer's text, or a Fault. Use as a context manager."""

    def __init__(self, respond, usage=None, delay=0.0, keep_requests=True):
        self.respond = respond
        # A dict, or a function of the request's body that gives one.
        self.usage = usage or {"input": 1000, "output": 200, "cache_read": 0, "cache_write": 0}
        # Thinking time: as with a real service, it passes after the stream has begun.
        self.delay = delay
        self.keep_requests = keep_requests
        self.exchanges = []
        self.paths = []
        self.pages = {}  # a function for each path that takes a GET
        self.closing = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def requests(self):
        return [body for body, _ in self.exchanges]

    @property
    def headers(self):
        return [headers for _, headers in self.exchanges]

    def counts(self, body):
        usage = self.usage(body) if callable(self.usage) else self.usage
        return {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0} | usage


class MessagesServer(_Server):
    """Anthropic's Messages API."""

    path = "/v1/messages"

    @property
    def environment(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": DUMMY_KEY}

    def error_body(self, fault):
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        kind = kinds.get(fault.status or 529, "api")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": fault.message, **(fault.error or {})}}

    def events(self, body, reply):
        counts = self.counts(body)
        usage = {
            "input_tokens": counts["input"],
            "output_tokens": 1,
            "cache_read_input_tokens": counts["cache_read"],
            "cache_creation_input_tokens": counts["cache_write"],
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": usage}}
        self.closing.wait(self.delay)
        blocks = [(kind, text) for kind in ("thinking", "text") if (text := getattr(reply, kind)) is not None]
        for index, (kind, text) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": {"type": kind, kind: ""}}
            for piece in _halves(text):
                yield {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: piece}}
            if reply.stop_reason:
                yield {"type": "content_block_stop", "index": index}
            elif not reply.text:
                break
        if reply.stop_reason:
            delta = {"stop_reason": reply.stop_reason, "stop_sequence": None}
            yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": counts["output"]}}
            yield {"type": "message_stop"}


class ChatServer(_Server):
    """OpenAI's Chat Completions. For an image request, `respond` gives the picture's bytes."""

    path = "/chat/completions"

    def environment_for(self, prefix):
        return {f"{prefix}_BASE_URL": f"{self.url}/v1", f"{prefix}_API_KEY": DUMMY_KEY}

    def error_body(self, fault):
        return {"error": {"message": fault.message, "type": "error", "code": None, **(fault.error or {})}}

    def events(self, body, reply):
        def chunk(choices, **more):
            return {"id": "c", "object": "chat.completion.chunk", "model": body["model"], "choices": choices, **more}

        self.closing.wait(self.delay)
        for piece in _halves(reply.thinking or ""):
            yield chunk([{"index": 0, "delta": {"reasoning": piece}, "finish_reason": None}])
        for piece in _halves(reply.text):
            yield chunk([{"index": 0, "delta": {"content": piece}, "finish_reason": None}])
        if reply.stop_reason:
            finish = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}[reply.stop_reason]
            yield chunk([{"index": 0, "delta": {}, "finish_reason": finish}])
            counts = self.counts(body)
            if prompt := counts["input"] + counts["cache_read"]:
                usage = {
                    "prompt_tokens": prompt,
                    "completion_tokens": counts["output"],
                    "total_tokens": prompt + counts["output"] + counts.get("thinking", 0),
                    "prompt_tokens_details": {"cached_tokens": counts["cache_read"]},
                }
                yield chunk([], usage=usage)


def texts(body):
    """The text of each message of a request, in either format."""
    contents = [message["content"] for message in body["messages"]]
    return [c if isinstance(c, str) else "".join(block.get("text", "") for block in c) for c in contents]


def system_text(body):
    """The system text of a Messages request."""
    return "".join(block["text"] for block in body.get("system", ()))


def in_turn(*replies):
    """A `respond` that gives these replies in order, and then repeats the last."""
    queue = list(replies)
    return lambda _body: queue.pop(0) if len(queue) > 1 else queue[0]


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


class _Http(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.owner.pages.get(self.path)
        self._json(200 if page else 404, page() if page else {})

    def do_POST(self):
        # The client may have been killed or cancelled.
        with contextlib.suppress(ConnectionError):
            length = int(self.headers["content-length"])
            if len(data := self.rfile.read(length)) == length:
                self._answer(self.server.owner, json.loads(data))

    def _answer(self, owner, body):
        if not self.path.split("?")[0].endswith((owner.path, "/images/generations", ":generateContent")):
            return self._json(404, owner.error_body(Fault(404, "no such path")))
        if owner.keep_requests:
            owner.paths.append(self.path)
            owner.exchanges.append((body, {name.lower(): value for name, value in self.headers.items()}))
        reply = owner.respond(body)
        if isinstance(reply, bytes) and self.path.endswith(":generateContent"):
            part = {"inlineData": {"mimeType": "image/png", "data": base64.b64encode(reply).decode()}}
            usage = {"promptTokenCount": 10, "candidatesTokenCount": 1120, "totalTokenCount": 1130}
            candidate = {"content": {"role": "model", "parts": [{"text": "Here."}, part]}, "finishReason": "STOP"}
            return self._json(200, {"candidates": [candidate], "usageMetadata": usage})
        if isinstance(reply, bytes):
            counts = owner.counts(body)
            usage = {"input_tokens": counts["input"], "output_tokens": counts["output"]}
            return self._json(200, {"data": [{"b64_json": base64.b64encode(reply).decode()}], "usage": usage})
        if isinstance(reply, str):
            reply = Fault(text=reply, stop_reason="end_turn")
        if reply.hang_up:
            return None
        if reply.status:
            headers = {"retry-after": reply.retry_after, "location": reply.location}
            return self._json(reply.status, owner.error_body(reply), headers)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in owner.events(body, reply):
            self._event(event)
        if reply.stream_error:
            self._event(owner.error_body(reply))
        if reply.stall:
            owner.closing.wait()
        return None

    def _event(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
