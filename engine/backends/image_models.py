"""Image models, for textures."""

import base64
from typing import Any, Literal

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
        # OpenAI's image models always answer in base64, and refuse to be told so.
        options: dict[str, Any] = (
            {"size": "1024x1024", "quality": "medium"} if self.name == "openai" else {"response_format": "b64_json"}
        )
        with self._client.calling() as client:
            reply = client.images.generate(model=self.model, prompt=prompt, n=1, **options)
            if not hasattr(reply, "data"):
                raise TaskError(f"{self._address.service} didn't answer as an image service does")
            if reply.usage:
                call.usage = Usage(reply.usage.input_tokens, reply.usage.output_tokens)
            else:
                call.usage, call.estimated = Usage(text_tokens(prompt), USUAL_IMAGE_TOKENS), True
            picture = base64.b64decode(reply.data[0].b64_json or "") if reply.data else b""
        if not is_image(picture):
            raise Unusable("the reply held no picture")
        return picture
