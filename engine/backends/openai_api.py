"""OpenAI, Gemini and compatible servers, through Chat Completions: the one API that all of them serve."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..substrate.images import encoded_image
from .address import Address
from .api_backend import ApiBackend, Feature
from .backend import Call
from .estimates import estimate_split
from .faults import CutOff, Dropped, Unusable, quoted
from .messages import Message, Request, Usage
from .openai_client import OpenAIClient
from .prices import list_price
from .vision import is_text_only, no_vision_error

if TYPE_CHECKING:
    from openai.types import CompletionUsage
    from openai.types.chat import ChatCompletionChunk

CACHE_HERE = {"prompt_cache_breakpoint": {"mode": "explicit"}}
# From this version on, a cached prefix is only found at a breakpoint.
FIRST_GPT_WITH_BREAKPOINTS = (5, 6)


class OpenAIBackend(ApiBackend):
    def __init__(self, name: str, model: str, address: Address) -> None:
        super().__init__(name, model, address)
        self._client = OpenAIClient(model, address, self.local)
        if is_text_only(model):
            self._rejected.add("images")

    def price(self, usage: Usage) -> float | None:
        provider = self.address.provider.price_id if self.address.own else None
        return list_price(usage, self.model, provider, self.address.url)

    def _wanted(self, request: Request) -> set[Feature]:
        gpt = re.search(r"\bgpt-(\d)(?:\.(\d+))?\b", self.model)
        version = (int(gpt[1]), int(gpt[2] or 0)) if gpt else (0, 0)
        wanted: dict[Feature, object] = {
            "effort": True,
            "schema": request.schema,
            "images": any(message.images for message in request.messages),
            "cache_breakpoint": request.system and version >= FIRST_GPT_WITH_BREAKPOINTS,
            # OpenAI's reasoning models refuse `max_tokens`, and other servers ignore its newer name.
            "max_tokens": self.local or not self._client.at_openai,
        }
        return {feature for feature, wants in wanted.items() if wants}

    def _stream(self, request: Request, call: Call, features: set[Feature]) -> str:
        if "images" in self._wanted(request) - features:
            if request.role == "judge":
                raise no_vision_error(self.model)
            call.notes.append(f"{self.model} takes no images, so it worked from the text alone.")
        with self._client.calling() as client:
            stream = client.chat.completions.create(
                model=self.model, stream=True, stream_options={"include_usage": True}, **_body(request, features)
            )
            call.note_event()
            call.usage, call.estimated = estimate_split(request).uncached(), True
            with stream:
                return _read(stream, call)


def _body(request: Request, features: set[Feature]) -> dict[str, Any]:
    system: Any = request.system
    body: dict[str, Any] = {"max_tokens" if "max_tokens" in features else "max_completion_tokens": request.max_tokens}
    if "cache_breakpoint" in features:
        system = [{"type": "text", "text": request.system, **CACHE_HERE}]
        if request.role == "judge":
            # No breakpoint after its images: writing to the cache costs extra, and it is seldom asked again.
            body["prompt_cache_options"] = {"mode": "explicit"}
    body["messages"] = [{"role": "system", "content": system}] if system else []
    body["messages"] += [{"role": m.role, "content": _content(m, "images" in features)} for m in request.messages]
    if "effort" in features:
        body["reasoning_effort"] = request.effort
    if "schema" in features:
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def _read(stream: "Iterable[ChatCompletionChunk]", call: Call) -> str:
    pieces: list[str] = []
    finish, refused, reported = None, False, None
    for chunk in stream:
        call.note_event()
        reported = chunk.usage or reported
        for choice in chunk.choices or ():
            finish = choice.finish_reason or finish
            if delta := choice.delta:
                refused = refused or bool(delta.refusal)
                pieces.append(delta.content or "")
                # Compatible servers stream thinking under one of two names.
                thinking = getattr(delta, "reasoning", None) or getattr(delta, "reasoning_content", None)
                if output := pieces[-1] + str(thinking or ""):
                    call.note_output(output)
    if finish is None:
        raise Dropped("the stream ended before the answer did")
    if reported and reported.prompt_tokens:
        call.usage, call.estimated = _usage(reported), False
        # OpenRouter states what it charged.
        stated = getattr(reported, "cost", None)
        call.cost_usd = float(stated) if isinstance(stated, int | float) and stated > 0 else None
    if finish == "length":
        raise CutOff("the answer was cut off at its token limit")
    if refused or finish != "stop":
        raise Unusable("the model refused" if refused else f"the answer ended early ({quoted(finish)})")
    # Local reasoning models put their drafts, code blocks included, first. Some templates hold the opening tag.
    return re.sub(r"\A(\s*<think>.*?|.*?^)</think>\s*", "", "".join(pieces), flags=re.DOTALL | re.MULTILINE)


def _content(message: Message, with_images: bool) -> str | list[dict[str, Any]]:
    if not message.images:
        return message.text
    if not with_images:
        return f"{message.text}\n\n(The images were left out, since you can't see them.)"
    images = [
        {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}
        for media_type, data in map(encoded_image, message.images)
    ]
    return [*images, {"type": "text", "text": message.text}]


def _usage(reported: "CompletionUsage") -> Usage:
    details = reported.prompt_tokens_details
    read = getattr(details, "cached_tokens", None) or 0
    written = getattr(details, "cache_write_tokens", None) or 0
    # Gemini counts thinking, which is billed as output, in the total only.
    output = max(reported.completion_tokens or 0, (reported.total_tokens or 0) - reported.prompt_tokens)
    return Usage(max(0, reported.prompt_tokens - read - written), output, read, written)
