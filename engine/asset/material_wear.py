"""The signs of age that a material's prompt names, such as "chipped" or "heavily rusted"."""

import re

from .material_kinds import Kind, Wear

_WORDS = {
    "worn": "worn|scuffed|scratched|distressed|battered|weathered|aged",
    "chipped": "chipped|peeling|flaking|battered",
    "rusty": "rust|rusty|rusted|rusting|corroded|patina|patinated|verdigris",
    "dusty": "dust|dusty",
    "dirty": "dirty|grimy|grubby|greasy|muddy|tarnished|weathered|aged",
}
_NO_WEAR = re.compile(
    r"\brust (?:red|orange|brown|colou?r\w*|proof\w*|free|resistant)\b|\bdusty (?:pink|rose|blue)\b"
    r"|\bdust (?:cover|cap|seal|proof|free)\b"
)
_STRENGTHS = (("slightly|lightly|gently|faintly", 0.6), ("heavily|very|badly|deeply", 1.4))


def wear_of(text: str, surface: Kind, bulk: Kind) -> Wear | None:
    """`text` is in lower case, with spaces between its words."""
    text = _NO_WEAR.sub("", text)
    strength = next((amount for words, amount in _STRENGTHS if re.search(rf"\b(?:{words})\b", text)), 1.0)
    amounts = {sign: strength * bool(re.search(rf"\b(?:{words})\b", text)) for sign, words in _WORDS.items()}
    if not any(amounts.values()) or surface.transparency:
        return None
    if "weathered" in text:
        amounts["chipped"] = amounts["chipped"] or 0.7 * strength * (surface.family == "paint")
        amounts["rusty"] = amounts["rusty"] or 0.7 * strength * (bulk.family == "metal")
    return Wear(**amounts, beneath=None if bulk.name == surface.name else bulk)
