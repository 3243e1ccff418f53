"""What a design agent states about physics, for examples that were recorded without it. Others stay as they are."""

import copy

FRONT, UP = (0, -1, 0), (0, 0, 1)


def _site(name, kind, xyz, direction):
    return {"name": name, "kind": kind, "xyz": xyz, "direction": direction}


# The asset's mass, its joints' kinds, and its parts' fields.
STATED = {
    "bedside-cabinet": (
        16,
        {"drawer_slide": "free"},
        {
            "Drawer": {
                "label": "drawer",
                "sites": [
                    _site("pull", "handle", (0, -0.226, 0.296), FRONT),
                    _site("inside", "cavity", (0, -0.01, 0.296), UP),
                ],
            }
        },
    ),
    "bench-vise": (12, {"screw_turn": "holds", "body_swivel": "holds", "swivel_lock_turn": "holds"}, {}),
    "desk-fan": (
        4,
        {"head_tilt": "holds", "speed_dial": "holds", "blade_spin": "free", "oscillation_knob_push": "holds"},
        {"Base": {"mass": 2.0}},
    ),
    "excavator": (2700, {"boom_lift": "holds", "cab_slew": "holds", "door_hinge": "latch"}, {}),
    "laptop": (1.4, {"lid_hinge": "holds"}, {"Lid": {"mass": 0.35}}),
    "microwave": (
        12,
        {"door_hinge": "latch", "turntable_spin": "free", "dial_turn": "holds"},
        {
            "Housing": {"mass": 9, "sites": [_site("oven", "cavity", (-0.058, 0, 0.16), FRONT)]},
            "Door": {"mass": 1.4, "label": "door", "sites": [_site("grip", "handle", (0.094, -0.219, 0.149), FRONT)]},
        },
    ),
    "office-chair": (
        15,
        {
            **dict.fromkeys(("caster_swivel", "caster_roll", "seat_swivel"), "free"),
            **dict.fromkeys(("height_lever_pivot", "back_recline"), "spring"),
            "seat_height": "holds",
        },
        {},
    ),
    "pedal-bin": (
        2.5,
        {"pedal_press": "spring"},
        {"Pedal": {"sites": [_site("tread", "button", (0, -0.163, 0.053), UP)]}},
    ),
    "secateurs": (0.25, {"squeeze": "spring", "catch_lock": "latch"}, {}),
    "stool": (4, {}, {}),
    "tricycle": (6, dict.fromkeys(("steering", "front_wheel_spin", "pedal_spin", "rear_wheel_spin"), "free"), {}),
    "washing-machine": (
        70,
        {"drum_spin": "free", "door_hinge": "latch", "programme_dial_turn": "holds"},
        {"Cabinet": {"mass": 58}},
    ),
}


def with_physics(example, design):
    if "mass" in design:
        return design
    design = copy.deepcopy(design)
    design["mass"], kinds, parts = STATED[example]
    for joint in design["joints"]:
        if joint.get("name") in kinds:
            joint["dynamics"] = {"kind": kinds[joint["name"]]}
    for part in design["parts"]:
        part.update(parts.get(part["name"], {}))
    return design
