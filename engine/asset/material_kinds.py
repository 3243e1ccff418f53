"""The built-in kinds of material, and the words that name them."""

from dataclasses import dataclass, replace
from typing import Literal

Pattern = Literal["plain", "wood", "brushed", "cast", "stipple", "weave", "leather", "marble", "speckle", "mottle"]
Rgb = tuple[float, float, float]


@dataclass(frozen=True)
class Wear:
    """How strong each sign of age is; 1 is plain to see."""

    worn: float
    chipped: float
    rusty: float
    dusty: float
    dirty: float
    beneath: "Kind | None"  # what shows where a coating is gone


@dataclass(frozen=True)
class Kind:
    name: str
    family: str
    words: str  # a regular expression, matched against whole words
    color: Rgb  # sRGB
    density: float  # kg/m³
    friction: float
    roughness: float
    metallic: float = 0.0
    transparency: float = 0.0
    pattern: Pattern = "plain"
    tile_size: float = 0.25  # metres that one repeat of the pattern covers
    contrast: float = 1.0
    generic: bool = False  # gives way to a more exact word of its family: "oak wood" is oak
    glows: bool = False
    wear: Wear | None = None


def _rgb(code: str) -> Rgb:
    red, green, blue = (round(value / 255, 4) for value in bytes.fromhex(code))
    return (red, green, blue)


def _wood(name: str, words: str, color: str, density: float, contrast: float) -> Kind:
    return Kind(name, "wood", words, _rgb(color), density, 0.5, 0.48, pattern="wood", tile_size=0.7, contrast=contrast)


def _metal(name: str, words: str, color: str, density: float, roughness: float) -> Kind:
    return Kind(name, "metal", words, _rgb(color), density, 0.4, roughness, metallic=1.0)


def _other(
    name: str, family: str, words: str, color: str, physics: tuple[float, float], roughness: float,
    pattern: Pattern = "plain", tile_size: float = 0.25,
) -> Kind:  # fmt: skip
    return Kind(name, family, words, _rgb(color), *physics, roughness, pattern=pattern, tile_size=tile_size)


PLASTIC = _other(
    "plastic", "plastic", "plastic|abs|nylon|pvc|pla|resin|bakelite|acetal|delrin|melamine|laminate|fibreglass"
    "|fiberglass|polymer|polypropylene|polyethylene|polyurethane|polycarbonate|hdpe|ptfe", "9fa4ab", (1100, 0.35), 0.4,
)  # fmt: skip
PAINT = _other(
    "paint", "paint", r"paint|painted|paintwork|enamel|enamell?ed|powder ?coat\w*|primer|primed|japanned",
    "e8e6e1", (1000, 0.45), 0.38,
)  # fmt: skip
GLASS = replace(_other("glass", "glass", "glass|crystal|glazing|lens", "cfe0e0", (2500, 0.4), 0.04), transparency=0.87)
WOOD = replace(_wood("wood", "wood|wooden|timber|hardwood|softwood|veneer|lumber", "b0845a", 650, 0.9), generic=True)
METAL = replace(_metal("metal", "metal|metallic|alloy", "b8babd", 7800, 0.36), generic=True)

KINDS = (
    WOOD,
    _wood("oak", "oak|chestnut|elm|hickory", "bf9b70", 720, 1.0),
    _wood("walnut", "walnut|acacia", "694a37", 640, 1.25),
    _wood("pine", "pine|spruce|fir|cedar|larch", "dcb985", 480, 1.0),
    _wood("maple", "maple|birch|plywood|poplar", "e0c7a0", 680, 0.5),
    _wood("beech", "beech|beechwood|rubberwood", "d2a878", 710, 0.55),
    _wood("ash", "ash", "d3ba94", 680, 0.95),
    _wood("cherry", "cherry|cherrywood", "a2603c", 580, 0.85),
    _wood("teak", "teak", "a06e3c", 660, 1.0),
    _wood("mahogany", "mahogany|rosewood|sapele", "703626", 640, 1.1),
    _wood("ebony", "ebony|wenge", "332823", 1050, 1.1),
    _wood("bamboo", "bamboo|rattan|wicker", "d4b478", 700, 0.6),
    METAL,
    _metal("steel", "steel|stainless|gunmetal", "bfc1c4", 7850, 0.33),
    replace(_metal("iron", "iron", "5a5a5d", 7200, 0.55), pattern="cast", tile_size=0.12, metallic=0.8),
    _metal("aluminium", "alumini?um|magnesium", "d6d8db", 2700, 0.38),
    _metal("brass", "brass", "dcbf7c", 8500, 0.3),
    _metal("bronze", "bronze", "ab7f50", 8800, 0.38),
    _metal("copper", "copper", "dc9a7a", 8960, 0.3),
    _metal("chrome", "chrome|chromed|chromium|nickel", "dcdee2", 7850, 0.1),
    _metal("zinc", "zinc|galvani[sz]ed|pewter|tin", "b4b9bd", 7100, 0.45),
    _metal("titanium", "titanium", "aaa7a3", 4500, 0.38),
    _metal("gold", "gold|gilt|gilded", "f2cb70", 19300, 0.2),
    _metal("silver", "silver", "e6e5e2", 10500, 0.2),
    PAINT,
    PLASTIC,
    _other("rubber", "rubber", "rubber|rubberi[sz]ed|silicone|neoprene|tpu|t[yi]re", "2a2a2c", (1150, 0.9), 0.72),
    _other("foam", "rubber", "foam|sponge", "3c3c3e", (60, 0.8), 0.95, "stipple", 0.1),
    GLASS,
    replace(GLASS, name="acrylic", words="acrylic|perspex|plexiglass?", density=1190),
    replace(_metal("mirror", "mirror", "eef1f2", 2500, 0.02), family="mirror"),
    replace(_other("screen", "screen", "screen|display|lcd|oled|touchscreen", "24548f", (2500, 0.4), 0.1), glows=True),
    _other("fabric", "fabric", "fabric|cloth|textile|linen|cotton|wool|felt|canvas|velvet|upholstery|upholstered|tweed"
           "|denim|webbing|rope|carpet", "9a9a96", (150, 0.7), 0.92, "weave", 0.1),
    _other("leather", "leather", "leather|leatherette|suede|vinyl", "7a4a2c", (860, 0.6), 0.5, "leather", 0.12),
    replace(_other("stone", "stone", "stone|rock|slate|sandstone|limestone", "a09c94", (2500, 0.65), 0.75, "mottle",
                   0.6), generic=True),
    _other("marble", "stone", "marble|onyx", "ebe9e4", (2700, 0.4), 0.18, "marble", 0.8),
    _other("granite", "stone", "granite|terrazzo|quartz", "807d7a", (2700, 0.5), 0.3, "speckle", 0.3),
    _other("concrete", "stone", "concrete|cement|plaster", "a8a7a2", (2350, 0.7), 0.88, "mottle", 0.8),
    _other("ceramic", "ceramic", "ceramic|porcelain|stoneware|china", "f0eeea", (2400, 0.45), 0.12),
    _other("terracotta", "ceramic", "terracotta|clay|brick", "b9694a", (1900, 0.65), 0.85, "mottle", 0.4),
    _other("cork", "cork", "cork", "bd9565", (240, 0.7), 0.85, "speckle", 0.2),
    _other("paper", "paper", "paper|cardboard|mdf", "d8ccb4", (700, 0.5), 0.85),
    _other("carbon fibre", "carbon", "carbon fib(?:re|er)", "303134", (1600, 0.35), 0.28, "weave", 0.2),
)  # fmt: skip

COLOR_WORDS = {
    word: _rgb(code)
    for word, code in {
        "black": "262628", "charcoal": "3c3e42", "anthracite": "3a3e43", "grey": "8c8f93", "gray": "8c8f93",
        "white": "f0f0ee", "ivory": "efe8d4", "cream": "eee3c6", "beige": "d6c5a6", "tan": "b98a58",
        "brown": "6e492e", "red": "bf2a26", "burgundy": "70202c", "maroon": "70202c", "pink": "e6a0b0",
        "orange": "e6761e", "amber": "d98f20", "yellow": "f0bf1c", "olive": "6a6e3a", "green": "36804a",
        "sage": "9aab8e", "mint": "a8d8c0", "teal": "22797e", "turquoise": "3cb4b4", "blue": "2c5fae",
        "navy": "22325a", "purple": "69409a", "violet": "69409a",
    }.items()
}  # fmt: skip

# For the design prompt: what a material's prompt may say.
MATERIAL_KINDS = (
    f"woods ({', '.join(kind.name for kind in KINDS if kind.family == 'wood' and not kind.generic)}); "
    "brushed, polished, cast or anodised metals "
    f"({', '.join(kind.name for kind in KINDS if kind.family == 'metal' and not kind.generic)}); "
    'paint over any of them ("painted steel", "powder-coated aluminium"); '
    f"{', '.join(kind.name for kind in KINDS if kind.family not in ('wood', 'metal', 'paint'))}. "
    "Finishes: matte, satin, gloss, textured, clear, frosted, smoked, glowing. "
    "For age add worn, chipped, rusty, dusty, dirty or weathered: the engine paints that on, so model none of it."
)
