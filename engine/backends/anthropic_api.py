"""Claude through Anthropic's Messages API."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..substrate.errors import InputError, TaskError
from ..substrate.images import encoded_image
from .address import Address, custom_header_names
from .api_backend import ApiBackend, Feature, timeout
from .backend import Call
from .faults import CutOff, Dropped, Unusable, connection_fault, quoted, retry_after, status_fault
from .messages import Message, Request, Usage
from .prices import list_price
from .proxies import client_options

if TYPE_CHECKING:
    import anthropic

CACHE_HERE = {"cache_control": {"type": "ephemeral"}}


def content_blocks(message: Message) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [
        {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
        for media_type, data in map(encoded_image, message.images)
    ]
    return [*blocks, {"type": "text", "text": message.text}]


def check_stop_reason(reason: str | None) -> None:
    if reason is None:
        raise Dropped("the stream ended before the answer did")
    if reason == "max_tokens":
        raise CutOff("the answer was cut off at its token limit")
    if reason not in ("end_turn", "stop_sequence"):
        raise Unusable("the model refused" if reason == "refusal" else f"the answer ended early ({quoted(reason)})")


def _connect(address: Address, local: bool) -> "anthropic.Anthropic":
    import anthropic

    withheld: dict[str, Any] = dict.fromkeys(custom_header_names("ANTHROPIC"), anthropic.omit)
    try:
        return anthropic.Anthropic(
            api_key=address.key,
            base_url=address.url,
            default_headers=None if address.own else withheld,
            max_retries=0,
            timeout=timeout(local),
            http_client=anthropic.DefaultHttpxClient(**client_options(address.url)),
        )
    except anthropic.AnthropicError as error:
        raise InputError(f"Anthropic's credentials can't be read: {quoted(error)}") from None


class AnthropicBackend(ApiBackend):
    def __init__(self, model: str, address: Address) -> None:
        super().__init__("anthropic", model, address)
        self._client = _connect(address, self.local)
        # The SDK also takes a bearer token or a stored profile.
        if address.key is None and not self._client.auth_token and self._client.credentials is None:
            raise address.missing_key()

    def price(self, usage: Usage) -> float | None:
        return list_price(usage, self.model)

    def _wanted(self, request: Request) -> set[Feature]:
        return {"effort", "schema"} if request.schema else {"effort"}

    def _stream(self, request: Request, call: Call, features: set[Feature]) -> str:
        import anthropic
        import httpx2

        service = self.address.service
        try:
            with self._client.messages.create(model=self.model, stream=True, **_body(request, features)) as stream:
                return _read(stream, call)
        except anthropic.APIStatusError as error:
            # An error in the middle of a stream comes with the stream's status.
            status = 529 if error.status_code == 200 else error.status_code
            wait = retry_after(error.response.headers)
            raise status_fault(service, self.model, self.address.key_hint, status, error.body, wait) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            raise connection_fault(service, error) from None
        except anthropic.CredentialsError as error:
            raise InputError(f"Anthropic's credentials can't be read: {quoted(error)}") from None
        except ValueError as error:
            raise Dropped(f"{service} sent a garbled stream ({quoted(error)})") from None
        except anthropic.AnthropicError as error:
            raise TaskError(f"{service}: {quoted(error)}") from None


def _body(request: Request, features: set[Feature]) -> dict[str, Any]:
    messages: Any = [{"role": message.role, "content": content_blocks(message)} for message in request.messages]
    if request.role == "agent":
        # Writing to the cache costs extra, and a judge is seldom asked a second time.
        messages[-1]["content"][-1].update(CACHE_HERE)
    body: dict[str, Any] = {"messages": messages, "max_tokens": request.max_tokens}
    if request.system:
        body["system"] = [{"type": "text", "text": request.system, **CACHE_HERE}]
    if "effort" in features:
        body["output_config"] = {"effort": request.effort}
    if "schema" in features:
        body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": request.schema}
    return body


def _read(stream: "Iterable[anthropic.types.RawMessageStreamEvent]", call: Call) -> str:
    pieces: list[str] = []
    stop_reason = None
    for event in stream:
        call.note_event()
        if event.type == "message_start":
            call.usage, call.estimated = _updated(call.usage, event.message.usage), True
        elif event.type == "content_block_start":
            call.note_output("")
        elif event.type == "content_block_delta" and event.delta.type == "thinking_delta":
            call.note_output(event.delta.thinking)
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            pieces.append(event.delta.text)
            call.note_output(event.delta.text)
        elif event.type == "message_delta":
            call.usage, call.estimated = _updated(call.usage, event.usage), False
            stop_reason = event.delta.stop_reason
    check_stop_reason(stop_reason)
    return "".join(pieces)


def _updated(usage: Usage, reported: "anthropic.types.Usage | anthropic.types.MessageDeltaUsage") -> Usage:
    counts = {
        "input": reported.input_tokens,
        "output": reported.output_tokens,
        "cache_read": reported.cache_read_input_tokens,
        "cache_write": reported.cache_creation_input_tokens,
    }
    return replace(usage, **{name: count for name, count in counts.items() if count is not None})
