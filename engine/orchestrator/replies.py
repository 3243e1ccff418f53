"""Finding the script or the JSON in a model's reply. A nearly right reply should not cost another turn."""

import re
from contextlib import suppress
from typing import Any

from ..backends.messages import AnswerForm
from ..substrate.documents import parse_json
from ..substrate.errors import InputError

# A block ends at a fence that starts or ends a line, or with the reply.
_FENCED = re.compile(
    r"(?:^[ \t]*|(?<=[:.] ))(`{3,}|~{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*$|\Z)", re.DOTALL | re.MULTILINE
)
_LANGUAGES = {"python": ("python", "py", "python3", ""), "json": ("json", "jsonc", "json5", "js", "javascript", "")}
_BUILD_FUNCTION = re.compile(r"^[ \t]*def build_", re.MULTILINE)
_SCRIPT_START = re.compile(r"^(import|from|def) ", re.MULTILINE)
_OBJECT_START = re.compile(r"""\{\s*(["'/}]|\w+\s*:)""")


def code_block(reply: str, form: AnswerForm) -> str | None:
    """The last block that can be the answer: a correction follows its draft, and a usage snippet is no script."""
    text = reply.replace("\r\n", "\n")
    blocks: list[str] = [body for _, language, body in _FENCED.findall(text) if language.lower() in _LANGUAGES[form]]
    if form == "python":
        scripts = [block for block in blocks if _BUILD_FUNCTION.search(block)] or blocks
        if not scripts and _BUILD_FUNCTION.search(text) and (start := _SCRIPT_START.search(text)):
            scripts = [text[start.start() :]]
        return scripts[-1] if scripts else None
    objects = [found for block in blocks if (found := _json_object(block))]
    if not objects:
        return _json_object(text) or (blocks[-1] if blocks else None)
    # An excerpt that explains the answer is much shorter than the answer.
    return [found for found in objects if 2 * len(found) >= max(map(len, objects))][-1]


def _json_object(text: str) -> str | None:
    """The text from its first object's opening brace, without the prose after the last closing one."""
    start = _OBJECT_START.search(text)
    return text[start.start() : text.rfind("}") + 1 or None] if start else None


def parse_reply(block: str) -> Any:
    """JSON, or else JSON5: comments, trailing commas, single quotes. Nothing that is missing is guessed."""
    with suppress(InputError):
        return parse_json(block, "the answer")  # a hundred times faster
    import json5

    try:
        return json5.loads(block, allow_duplicate_keys=False, strict=False)
    except (ValueError, RecursionError) as error:
        where = re.match(r"<string>:(\d+) ", str(error))
        line = block.splitlines()[int(where[1]) - 1 :][:1] if where else []
        at = f", in {line[0].strip()[:120]!r}" if line else ""
        raise InputError(f"the answer: not valid JSON: {str(error).replace('<string>:', 'line ')}{at}") from None
