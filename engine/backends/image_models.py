"""Image models, for textures."""

import base64
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from ..substrate.documents import Document
from ..substrate.errors import TaskError
from ..substrate.images import is_image
from .address import address_of
from .backend import Call
from .estimates import text_tokens
from .faults import Unusable
from .messages import Usage
from .openai_client import OpenAIClient
from .prices import image_price

if TYPE_CHECKING:
    import openai

DEFAULT_IMAGE_MODELS = {"openai": "gpt-image-2.5-flare", "gemini": "gemini-3.1-flash-image"}
MAX_IMAGE_TOKENS = 4200
# Google's count for one 1024 px picture, for replies that give none.
USUAL_IMAGE_TOKENS = 1120


class ImageChoice(Document):
    backend: Literal["openai", "gemini"]
    model: str | None = None


class ImageModel:
    """Making one raises InputError if its key is missing, and calls nothing."""

    paid = True
    local = False

    def __init__(self, choice: ImageChoice) -> None:
        self.name: str = choice.backend
        self.model = choice.model or DEFAULT_IMAGE_MODELS[choice.backend]
        self._address = address_of(choice.backend, None)
        self._client = OpenAIClient(self.model, self._address)

    def price(self, usage: Usage) -> float | None:
        return image_price(usage, self.model, self._address.provider.price_id)

    def generate(self, prompt: str, call: Call) -> bytes:
        return call.interruptible(lambda: self._generate(prompt, call))

    def _generate(self, prompt: str, call: Call) -> bytes:
        # Google's OpenAI-compatible address answers 404 for its current image models.
        native = self.name == "gemini" and self._address.url.endswith("/openai")
        with self._client.calling() as client:
            try:
                encoded, usage = (self._from_google if native else self._from_openai)(client, prompt)
            except (AttributeError, LookupError, TypeError):
                raise TaskError(f"{self._address.service} didn't answer as an image service does") from None
            call.usage, call.estimated = usage or Usage(text_tokens(prompt), USUAL_IMAGE_TOKENS), usage is None
            picture = base64.b64decode(encoded)
        if not is_image(picture):
            raise Unusable("the reply held no picture")
        return picture

    def _from_openai(self, client: "openai.OpenAI", prompt: str) -> tuple[str, Usage | None]:
        # OpenAI's image models always answer in base64, and refuse to be told so.
        options: dict[str, Any] = (
            {"size": "1024x1024", "quality": "medium"} if self.name == "openai" else {"response_format": "b64_json"}
        )
        reply = client.images.generate(model=self.model, prompt=prompt, n=1, **options)
        usage = Usage(reply.usage.input_tokens, reply.usage.output_tokens) if reply.usage else None
        return (reply.data[0].b64_json or "") if reply.data else "", usage

    def _from_google(self, client: "openai.OpenAI", prompt: str) -> tuple[str, Usage | None]:
        import openai

        reply: Any = client.post(
            f"{self._address.url.removesuffix('/openai')}/models/{quote(self.model, safe='')}:generateContent",
            cast_to=object,
            body={"contents": [{"parts": [{"text": prompt}]}], "generationConfig": {"responseModalities": ["IMAGE"]}},
            options={"headers": {"x-goog-api-key": str(self._address.key), "Authorization": openai.omit}},
        )
        parts = [
            part for candidate in reply.get("candidates", ()) for part in candidate.get("content", {}).get("parts", ())
        ]
        # Drafts that the model makes while thinking come first.
        pictures = ["", *(part["inlineData"]["data"] for part in parts if "inlineData" in part)]
        counts = reply.get("usageMetadata", {})
        asked, total = counts.get("promptTokenCount", 0), counts.get("totalTokenCount", 0)
        return pictures[-1], Usage(asked, total - asked) if total else None
