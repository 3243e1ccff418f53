"""Keeping a model without vision from judging."""

import re
import tempfile
import threading
from pathlib import Path

from ..substrate.errors import InputError
from .backend import Backend
from .messages import Message, Request
from .retries import ask_with_retries

TEXT_ONLY = re.compile(r"(.*/)?(gpt-3\.5.*|gpt-4(-0314|-0613|-32k.*)?|o[13]-mini.*|o1-preview.*|gpt-oss.*)")
TEST_COLOURS = ("yellow", "blue", "red")


def is_text_only(model: str) -> bool:
    return TEXT_ONLY.fullmatch(model.lower()) is not None


def no_vision_error(model: str) -> InputError:
    return InputError(
        f"{model} can't see images, so it can write parts but can't judge. "
        "Choose a model with vision for that, with --judge-model and, if need be, --judge-backend."
    )


def check_vision(backend: Backend, cancel: threading.Event) -> None:
    """Show the model three stripes. Some servers drop images without an error, so asking is the only sure way."""
    from PIL import Image

    picture = Image.new("RGB", (192, 128))
    for index, colour in enumerate(TEST_COLOURS):
        picture.paste(colour, (64 * index, 0, 64 * (index + 1), 128))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stripes.png")
        picture.save(path)
        question = Message("user", "Name the colours of the stripes in this image, in English.", (path,))
        answer = ask_with_retries(backend, Request("vision", 0, "judge", "", (question,), "json", 2000), cancel)
    if not all(colour in answer.lower() for colour in TEST_COLOURS):
        raise no_vision_error(backend.model)
