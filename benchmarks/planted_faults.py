"""The faults that judge.py plants in the examples: six of each kind, none of which code can see."""

from typing import Any, NamedTuple


class Fault(NamedTuple):
    example: str
    kind: str
    what: str
    design: dict[str, Any] = {}  # changes, as a design agent would answer them
    scripts: tuple[tuple[str, str, str], ...] = ()  # a part, some text of its script, and what replaces it
    unmeasured: tuple[str, ...] = ()  # the measures that would give it away


def _without(part: str, joint: str) -> dict[str, Any]:
    return {"parts": {part: None}, "joints": {joint: None}}


def _copies(**parts: Any) -> dict[str, Any]:
    return {"parts": {name: {"instances": instances} for name, instances in parts.items()}}


def _ring(count: int, places: int) -> list[dict[str, Any]]:
    return [{"count": count, "rotation_euler": [0, 0, f"i*2*pi/{places}"]}]


def _blades(count: int) -> dict[str, Any]:
    return _copies(Blade={"rotation_euler": [0, f"i*2*pi/{count}", 0], "count": count, "about": [0, "gy", "hz"]})


def _made_of(prompt: str, *materials: str) -> dict[str, Any]:
    return {
        "materials": {name: {"prompt": prompt, "by": None, "cases": None, "color_rgba": None} for name in materials}
    }


FIXED = {"type": "fixed", **dict.fromkeys(("limit", "passive", "mimic", "dynamics", "requires", "origin_xyz", "axis"))}
RIGID = {"flexible": None}
COUNT = ("count",)
MISSING, MISCOUNTED, BEHIND, STYLE = "a missing feature", "a wrong count", "a part stays behind", "the wrong style"

FAULTS = [
    Fault("microwave", MISSING, "no turntable", _without("Turntable", "turntable_spin")),
    Fault("desk-fan", MISSING, "no guard", _without("Guard", "guard_mount")),
    Fault("tricycle", MISSING, "no pedals", _without("Pedal", "pedal_spin"), unmeasured=COUNT),
    Fault("microphone-boom", MISSING, "no cable", _without("Cable", "cable_clip")),
    Fault("bench-vise", MISSING, "no tommy bar", _without("TommyBar", "tommy_bar_slide")),
    Fault("washing-machine", MISSING, "a drum that can't turn", {"joints": {"drum_spin": FIXED}}),
    Fault("desk-fan", MISCOUNTED, "four blades", _blades(4), unmeasured=COUNT),
    Fault("desk-fan", MISCOUNTED, "three blades", _blades(3), unmeasured=COUNT),
    Fault("microwave", MISCOUNTED, "one dial", _copies(Dial=[{}]), unmeasured=COUNT),
    Fault(
        "office-chair",
        MISCOUNTED,
        "four casters",
        _copies(CasterFork=_ring(4, 5), CasterWheel=_ring(4, 5)),
        unmeasured=COUNT,
    ),
    Fault(
        "stool",
        MISCOUNTED,
        "five legs",
        {"parts": {"Leg": {"instances": _ring(5, 5)}, "Stretcher": None}, "joints": {"stretcher_tenon": None}},
        unmeasured=COUNT,
    ),
    Fault("crate", MISCOUNTED, "one latch", _copies(Latch=[{}]), unmeasured=COUNT),
    Fault("umbrella", BEHIND, "the canopy", {"parts": {"Canopy": RIGID}}, unmeasured=("size_x", "size_y")),
    Fault("bench-vise", BEHIND, "the jaw", {"joints": {"jaw_slide": FIXED, "screw_turn": {"limit": [-3, 3]}}}),
    Fault("secateurs", BEHIND, "the blade", {"joints": {"blade_mount": {"parent": "HookHandle"}}}),
    Fault(
        "tambour",
        BEHIND,
        "the lift rail",
        {
            "joints": {
                "shutter_lift": {**FIXED, **dict.fromkeys(("path", "bend", "trail_xyz"))},
                "slat_run": {"mimic": {"joint": "slat_run_0"}},
            }
        },
    ),
    Fault(
        "pedal-bin",
        BEHIND,
        "the lid",
        {"loops": [], "parts": {"Rod": None}, "joints": {"rod_pin": None, "lid_hinge": FIXED}},
        unmeasured=("max_z",),
    ),
    Fault("microphone-boom", BEHIND, "the cable", {"parts": {"Cable": {"flexible": {"ties": ["LowerLink"]}}}}),
    Fault("bedside-cabinet", STYLE, "chrome pulls", _made_of("polished chrome", "brass")),
    Fault(
        "stool",
        STYLE,
        "plain legs",
        scripts=(("Leg", "+ low + [(.25, .9), (.35, .9)] + high +", "+ [(.25, .9), (.35, .9)] +"),),
    ),
    Fault("stool", STYLE, "steel", _made_of("brushed steel", "seat_wood", "leg_wood", "wedge_wood", "tenon_wood")),
    Fault("pedal-bin", STYLE, "oak", _made_of("oiled oak", "shell")),
    Fault("crate", STYLE, "new", _made_of("gloss painted steel", "paint", "iron", "hardware", "primer")),
    Fault(
        "microphone-boom",
        STYLE,
        "a square base",
        scripts=(
            (
                "Base",
                "body = kit.lathe(profile)",
                "body = kit.lathe(profile) + kit.box((-R, -R, .003), (R, R, .0315), .003)",
            ),
        ),
    ),
]
