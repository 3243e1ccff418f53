"""Reading a free-text prompt, such as "matte red painted steel", as a kind of material with a finish."""

import re
from dataclasses import replace
from functools import lru_cache

from .material_kinds import COLOR_WORDS, GLASS, KINDS, METAL, PAINT, PLASTIC, Kind, Rgb
from .material_wear import wear_of

_CLAUSE_BREAK = re.compile(r"[,;.()]| (?:with|and|on|over|for|behind|under) ")
# What follows a material's name when only its look is meant: "brass-coloured", "cherry red".
_ONLY_A_LOOK = re.compile(
    rf" (?:colou?r(?:ed)?|toned?|tint(?:ed)?|look|effect|like|{'|'.join(COLOR_WORDS)})\b(?! \w+ed\b)"
)
_AS_COATING = re.compile(
    r" (?:plated|plating|coated|coating|wrapped|covered|clad|lined|veneer|veneered|leaf|finish|upholstery)\b"
)
_AS_PAINT = re.compile(r" paint\b")
_COATING_WORDS = {"chromed", "galvanised", "galvanized", "gilt", "gilded", "rubberised", "rubberized", "upholstered"}
_NO_MATERIAL = re.compile(r"\bmirror (?=polish|finish)|\b\w+ (?:filled|reinforced)\b|\b(?:no|not|without) \w+")
_GLOWING = (
    "glow|glowing|lit|illuminated|luminous|emissive|backlit|leds?|bulb|lightbulb|filament|neon (?:tube|sign|light)"
    "|(?:head|tail)?(?:lamp|light)(?: lens| glass| diffuser)?$"
)
LAMPLIGHT, DARK_SCREEN = (1.0, 0.93, 0.78), (0.078, 0.094, 0.122)
_ROUGHNESS = (
    ("matte?|flat|unglazed|sandblasted|blasted|frosted|raw|rough|weathered|rusty|rusted|suede", 0.68),
    ("satin|semi ?gloss|eggshell|oiled|waxed", 0.42),
    ("gloss|glossy|polished|shiny|lacquered|lacquer|varnished|glazed", 0.16),
)


def _says(text: str, words: str) -> bool:
    return re.search(rf"\b(?:{words})\b", text) is not None


def _mentions(clause: str) -> list[tuple[re.Match[str], Kind]]:
    found = [(match, kind) for kind in KINDS for match in re.finditer(rf"\b(?:{kind.words})\b", clause)]
    return sorted(found, key=lambda mention: mention[0].start())


def _head(kinds: list[Kind]) -> Kind:
    """English puts the main noun last ("silver plastic"), but "oak wood" and "oak plywood" are oak."""
    last = kinds[-1]
    if screen := next((kind for kind in kinds if kind.family in ("screen", "mirror")), None):
        # A glass screen is a display, and a steel screen a sieve.
        return next((kind for kind in kinds if kind.family not in ("glass", screen.family)), screen)
    exact = [kind for kind in kinds if kind.family == last.family and not kind.generic] or [last]
    return exact[0] if last.family == "wood" else exact[-1]


def _layers(text: str) -> tuple[Kind | None, Kind | None, Kind | None]:
    """The surface, the bulk beneath it, and a kind that lends only its colour."""
    coating = bulk = look = None
    for clause in _CLAUSE_BREAK.split(text):
        kinds = []
        # "Oak with painted edges" is oak; "steel, painted red" and "steel with a chrome finish" are coated.
        may_coat = bulk is None or f"with {clause}" not in text or _says(clause, "finish|coat|coating|plating|paint")
        for match, kind in _mentions(clause):
            if kind is not PAINT and _ONLY_A_LOOK.match(clause, match.end()) and len(_mentions(text)) > 1:
                look = look or kind
            elif kind is not PAINT and _AS_PAINT.match(clause, match.end()):
                look = look or (kind if kind.metallic else None)
            elif kind is PAINT or match[0] in _COATING_WORDS or _AS_COATING.match(clause, match.end()):
                if may_coat and (coating is None or kind is PAINT):
                    look, coating = look or coating, kind
            else:
                kinds.append(kind)
        if kinds and bulk is None:
            bulk = _head(kinds)
            if kinds[0].family == "metal" and kinds[0] is not bulk and not kinds[0].generic:
                look = look or kinds[0]
        elif kinds and _says(text, f"(?:over|on) {re.escape(clause.strip())}"):
            coating, bulk = coating or bulk, _head(kinds)
    if coating is PAINT and bulk and bulk.name in ("gold", "silver"):
        look, bulk = bulk, None
    return coating or bulk or look, bulk, look


def _finished(kind: Kind, text: str) -> Kind:
    if kind.family == "metal":
        if _says(text, "brushed|machined|spun|turned|ground"):
            return replace(kind, pattern="brushed", tile_size=0.15, roughness=0.37, metallic=1.0)
        if _says(text, "cast|forged|hammered|wrought") and not _says(text, "polished"):
            return replace(kind, pattern="cast", tile_size=0.12, roughness=0.52)
    elif kind.family in ("paint", "plastic", "rubber") and _says(text, r"textured|powder ?coat\w*|wrinkle|cast"):
        kind = replace(kind, pattern="stipple", tile_size=0.08, roughness=max(kind.roughness, 0.48))
    if kind.family == "plastic" and _says(text, "clear|transparent|translucent|smoked"):
        kind = replace(kind, color=GLASS.color, transparency=GLASS.transparency, roughness=0.08, pattern="plain")
    if kind.transparency and _says(text, "frosted|translucent|smoked|tinted|opal|milk|opaque|black"):
        kind = replace(kind, transparency=0.0 if _says(text, "opaque|black|milk") else 0.4)
    for words, roughness in _ROUGHNESS:
        if _says(text, words) and kind.family not in ("fabric", "mirror"):
            if roughness > 0.5:
                return replace(kind, roughness=max(kind.roughness, roughness - 0.16 * kind.metallic))
            return replace(kind, roughness=roughness, pattern="plain" if kind.metallic else kind.pattern)
    return kind


def _lit(kind: Kind, text: str) -> Kind:
    """A screen is on unless it is said to be off. A brass lamp is brass, and does not glow."""
    if _says(text, "off|unlit|blank"):
        return replace(kind, color=DARK_SCREEN, glows=False) if kind.family == "screen" else kind
    if kind.family in ("plastic", "glass", "paper", "fabric", "rubber") and _says(text, _GLOWING):
        return replace(kind, glows=True, color=LAMPLIGHT, transparency=0.0)
    return kind


def with_finish(kind: Kind, finish: str) -> Kind:
    return replace(kind, roughness=next(roughness for words, roughness in _ROUGHNESS if _says(finish, words)))


def _named_color(text: str, kind: Kind) -> Rgb | None:
    first = re.split(r" (?:with|and) ", text)[0]
    named = [COLOR_WORDS[word] for word in re.findall(r"[a-z]+", first) if word in COLOR_WORDS]
    if _says(first, "blackened|blued|smoked") and kind.family != "wood":
        named.append(COLOR_WORDS["charcoal"])
    # White oak and black walnut are species, not stains.
    if not named or (kind.family == "wood" and not _says(text, "stain|stained|dyed|lacquer|lacquered")):
        return None
    return named[0]


@lru_cache(maxsize=1024)
def kind_of(prompt: str) -> Kind:
    """The kind that a prompt describes, in the colour and finish it names. Unknown words give plastic."""
    text = _NO_MATERIAL.sub("", " ".join(re.sub(r"[-_/]", " ", prompt.lower()).split()))
    surface, bulk, look = _layers(text)
    if surface is None:
        guess = "metal" if _says(text, "brushed|anodi[sz]ed|knurled|rusty|rusted") else "plastic"
        surface = next(kind for kind in KINDS if kind.name == guess) if text else PLASTIC
    kind = _lit(_finished(surface, text), text)
    red, green, blue = _named_color(text, kind) or (look or kind).color
    if _says(text, "dark"):
        red, green, blue = red * 0.65, green * 0.65, blue * 0.65
    elif _says(text, "light(?!$)|pale"):
        red, green, blue = (value + (1 - value) * 0.3 for value in (red, green, blue))
    # Paint on nothing named is taken to be on steel.
    wear = wear_of(text, kind, bulk or (METAL if surface is PAINT else kind))
    return replace(kind, color=(red, green, blue), density=(bulk or kind).density, wear=wear)
