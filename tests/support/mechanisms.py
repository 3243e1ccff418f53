"""Small, sound mechanisms made without Blender: real cavities, bores and clearances."""

import math
from dataclasses import replace

import numpy as np
from manifold3d import Manifold
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.geometry.mesh import Mesh

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
PIN, BORE = 0.004, 0.0043


def box(low, high):
    return Manifold.cube(tuple(np.subtract(high, low))).translate(tuple(low))


def cylinder(start, end, radius, segments=24):
    along = np.subtract(end, start, dtype=float)
    length = np.linalg.norm(along)
    tilt, turn = math.degrees(math.acos(along[2] / length)), math.degrees(math.atan2(along[1], along[0]))
    return Manifold.cylinder(length, radius, radius, segments).rotate((0, tilt, turn)).translate(tuple(start))


def mesh_of(solid):
    data = solid.to_mesh64()
    return Mesh.flat_shaded(np.array(data.vert_properties)[:, :3], np.array(data.tri_verts))


def joint(name, parent, child, kind="fixed", origin=None, axis=None, limit=None, **more):
    fields = {"origin_xyz": origin, "axis": axis, "limit": limit, **more}
    return {"name": name, "parent": parent, "child": child, "type": kind, **fields}


def loop(a, b, origin, axis):
    return {"a": a, "b": b, "origin_xyz": origin, "axis": axis}


def assemble(name, shapes, joints, loops=(), part_fields=None, **design_fields):
    """An assembly of Manifolds or Meshes by part name, whose design has their exact boxes."""
    meshes = {part: shape if isinstance(shape, Mesh) else mesh_of(shape) for part, shape in shapes.items()}
    parts = [
        {
            "name": part,
            "world_xyz": mesh.bounds.mean(axis=0).round(9).tolist(),
            "world_extents": np.ptp(mesh.bounds, axis=0).round(9).tolist(),
            **(part_fields or {}).get(part, {}),
        }
        for part, mesh in meshes.items()
    ]
    design = {"robot_name": name, "parts": parts, "joints": joints, "loops": loops, **design_fields}
    return Assembly.of(Design.model_validate(design), meshes)


def with_joint(assembly, name, **changes):
    """The assembly with some fields of one of its design's joints changed."""
    return _with_entry(assembly, "joints", name, changes)


def with_part(assembly, name, **changes):
    return _with_entry(assembly, "parts", name, changes)


def _with_entry(assembly, section, name, changes):
    design = assembly.design.model_dump()
    next(entry for entry in design[section] if entry["name"] == name).update(changes)
    return Assembly.of(Design.model_validate(design), part_meshes(assembly))


def part_meshes(assembly):
    return {assembly.instances[name].part.name: mesh for name, mesh in assembly.meshes.items()}


def cabinet():
    """A drawer over two mirrored, glazed doors, on four rotated legs."""
    carcass = box((-0.25, -0.2, 0.08), (0.25, 0.2, 0.68))
    carcass -= box((-0.232, -0.3, 0.098), (0.232, 0.182, 0.48)) + box((-0.232, -0.3, 0.498), (0.232, 0.182, 0.662))
    drawer = box((-0.23, -0.203, 0.499), (0.23, 0.16, 0.65)) - box((-0.218, -0.202, 0.509), (0.218, 0.148, 0.7))
    drawer += box((-0.25, -0.22, 0.491), (0.25, -0.202, 0.68))
    frame = box((-0.25, -0.22, 0.082), (-0.002, -0.202, 0.487)) - box((-0.205, -0.3, 0.127), (-0.047, 0, 0.442))
    door = mesh_of(frame + box((-0.21, -0.213, 0.122), (-0.042, -0.209, 0.447)))
    glazed = (np.abs(door.vertices[door.triangles][:, :, 1] + 0.211) < 0.003).all(axis=1)
    knob = cylinder((-0.025, -0.22, 0.3), (-0.025, -0.237, 0.3), 0.005)
    knob += cylinder((-0.025, -0.235, 0.3), (-0.025, -0.245, 0.3), 0.012)
    shapes = {
        "Carcass": carcass,
        "Leg": cylinder((0.16, 0.16, 0), (0.16, 0.16, 0.08), 0.02),
        "Drawer": drawer,
        "Pull": box((-0.06, -0.25, 0.58), (0.06, -0.22, 0.592)) - box((-0.05, -0.24, 0.5), (0.05, -0.2, 0.6)),
        "Door": replace(door, regions=glazed.astype(np.int32), region_names=("", "glass")),
        "Knob": knob,
    }
    joints = [
        joint("leg_mount", "Carcass", "Leg"),
        joint("drawer_slide", "Carcass", "Drawer", "prismatic", (0, -0.2, 0.58), (0, -1, 0), (0, 0.25)),
        joint("pull_mount", "Drawer", "Pull"),
        joint("door_hinge", "Carcass", "Door", "revolute", (-0.25, -0.202, 0.285), (0, 0, -1), (0, 1.75)),
        joint("knob_mount", "Door", "Knob", contact_xyz=(-0.025, -0.22, 0.3)),
    ]
    pair = [{}, {"mirror": "x"}]
    fields = {
        "Carcass": {"material": "oak"},
        "Leg": {"material": "oak", "instances": [{"rotation_euler": (0, 0, n * math.pi / 2)} for n in range(4)]},
        "Drawer": {"texture": {"prompt": "painted wood"}, "color_rgba": (0.25, 0.4, 0.45, 1)},
        "Pull": {"material": "brass"},
        "Door": {"material": "oak", "instances": pair},
        "Knob": {"material": "brass", "instances": pair},
    }
    materials = {
        "oak": {"prompt": "oiled oak", "color_rgba": (0.65, 0.47, 0.28, 1)},
        "brass": {"prompt": "brushed brass", "color_rgba": (0.8, 0.62, 0.28, 1)},
        "glass": {"prompt": "clear glass", "color_rgba": (0.8, 0.9, 0.92, 0.3)},
    }
    return assemble("cabinet", shapes, joints, part_fields=fields, materials=materials)


def _disc(point, layer, radius, axis=Y):
    """A cylinder along `axis` through `point`, between the two coordinates of `layer`."""
    return cylinder(*(np.where(axis, end, point) for end in layer), radius)


def _link(start, end, layer, bores=(), pins=(), radius=0.01, axis=Y):
    """A flat bar with bores at some points, and pins (point, layer) that reach through a neighbouring layer."""
    bar = (_disc(start, layer, radius, axis) + _disc(end, layer, radius, axis)).hull()
    for point in bores:
        bar -= _disc(point, (-1, 1), BORE, axis)
    for point, other in pins:
        bar += _disc(point, (min(*layer, *other), max(*layer, *other)), PIN, axis)
    return bar


FRONT, MIDDLE, BACK = (-0.0105, -0.0005), (0, 0.01), (0.0105, 0.0205)
CRANK_PIVOT, CRANK_PIN = (0, 0, 0.1), (0, 0, 0.15)


def _post(top):
    return _link((top[0], 0, 0.012), top, BACK, pins=[(top, MIDDLE)])


def _crank_and_base():
    crank = _link(CRANK_PIVOT, CRANK_PIN, MIDDLE, [CRANK_PIVOT], [(CRANK_PIN, FRONT)])
    return crank, box((-0.08, -0.06, 0), (0.3, 0.06, 0.01)) + _post(CRANK_PIVOT)


def four_bar():
    """A crank-rocker in the XZ plane."""
    pivot, tip = (0.2, 0, 0.1), (0.2, 0, 0.22)
    crank, base = _crank_and_base()
    shapes = {
        "Base": base + _post(pivot),
        "Crank": crank,
        "Coupler": _link(CRANK_PIN, tip, FRONT, [CRANK_PIN, tip]),
        "Rocker": _link(pivot, tip, MIDDLE, [pivot], [(tip, FRONT)]),
    }
    joints = [
        joint("crank_turn", "Base", "Crank", "continuous", CRANK_PIVOT, Y),
        joint("coupler_pin", "Crank", "Coupler", "continuous", CRANK_PIN, Y, passive=True),
        joint("rocker_pivot", "Base", "Rocker", "revolute", pivot, Y, (-1, 1), passive=True),
    ]
    return assemble("four_bar", shapes, joints, [loop("Coupler", "Rocker", tip, Y)])


def slider_crank():
    wrist = (0.19, 0, 0.1)
    crank, base = _crank_and_base()
    guide = box((0.11, 0, 0.005), (0.28, 0.0205, 0.123)) - box((0, -1, 0.0875), (1, 0.0105, 0.1125))
    shapes = {
        "Base": base + guide,
        "Crank": crank,
        "Rod": _link(CRANK_PIN, wrist, FRONT, [CRANK_PIN, wrist]),
        "Slider": box((0.17, 0, 0.088), (0.21, 0.01, 0.112)) + _disc(wrist, (-0.0105, 0.005), PIN),
    }
    joints = [
        joint("crank_turn", "Base", "Crank", "continuous", CRANK_PIVOT, Y),
        joint("rod_pin", "Crank", "Rod", "continuous", CRANK_PIN, Y, passive=True),
        joint("slider_slide", "Base", "Slider", "prismatic", wrist, X, (-0.045, 0.058), passive=True),
    ]
    return assemble("slider_crank", shapes, joints, [loop("Rod", "Slider", wrist, Y)])


def scissor_lift():
    """Two stages, raised by pushing the foot inwards."""
    left, right = ([(x, 0, 0.04 + 0.12 * stage) for stage in range(3)] for x in (0, 0.24))
    cross = [(0.12, 0, 0.1), (0.12, 0, 0.22)]
    shapes = {
        "Base": box((-0.04, -0.08, 0), (0.28, 0.08, 0.01))
        + _link((0, 0, 0.012), left[0], MIDDLE, pins=[(left[0], FRONT)]),
        "Foot": box((0.22, -0.0105, 0.0105), (0.26, -0.0005, 0.052)) + _disc(right[0], (-0.005, 0.01), PIN),
        "LowerFront": _link(left[0], right[1], FRONT, [left[0]], [(cross[0], MIDDLE), (right[1], MIDDLE)]),
        "LowerBack": _link(right[0], left[1], MIDDLE, [right[0], cross[0]], [(left[1], FRONT)]),
        "UpperFront": _link(left[1], right[2], FRONT, [left[1], right[2]], [(cross[1], MIDDLE)]),
        "UpperBack": _link(right[1], left[2], MIDDLE, [right[1], cross[1], left[2]]),
        "Platform": box((-0.04, -0.08, 0.31), (0.28, 0.08, 0.32))
        + _link((0, 0, 0.308), left[2], FRONT, pins=[(left[2], MIDDLE)]),
        "Shoe": box((0.22, 0, 0.268), (0.26, 0.01, 0.3095)) + _disc(right[2], (-0.0105, 0.005), PIN),
    }
    pivots = [
        ("lower_front_pivot", "Base", "LowerFront", left[0]),
        ("lower_back_pivot", "Foot", "LowerBack", right[0]),
        ("upper_back_pivot", "LowerFront", "UpperBack", right[1]),
        ("upper_front_pivot", "LowerBack", "UpperFront", left[1]),
        ("platform_pivot", "UpperBack", "Platform", left[2]),
    ]
    joints = [
        joint("foot_slide", "Base", "Foot", "prismatic", right[0], (-1, 0, 0), (0, 0.1)),
        *(joint(*names, "revolute", at, Y, (-1.3, 1.3), passive=True) for *names, at in pivots),
        joint("shoe_slide", "Platform", "Shoe", "prismatic", right[2], (-1, 0, 0), (0, 0.1), passive=True),
    ]
    loops = [
        loop("LowerFront", "LowerBack", cross[0], Y),
        loop("UpperFront", "UpperBack", cross[1], Y),
        loop("UpperFront", "Shoe", right[2], Y),
    ]
    return assemble("scissor_lift", shapes, joints, loops)


def pedal_lid():
    """A bin whose pedal pushes a rod up the back, which lifts the lid."""
    pivot, heel, lift, hinge = (0, -0.04, 0.04), (0, 0.135, 0.04), (0, 0.135, 0.41), (0, 0.165, 0.41)
    thin = {"radius": 0.008, "axis": X}
    body = box((-0.12, -0.12, 0), (0.12, 0.12, 0.4)) - box((-0.112, -0.112, 0.088), (0.112, 0.112, 1))
    body -= box((-0.08, -1, -1), (0.08, 1, 0.08))
    body += _link((0, -0.04, 0.079), pivot, BACK, pins=[(pivot, MIDDLE)], **thin)
    body += _link((0, 0.121, 0.36), hinge, BACK, pins=[(hinge, MIDDLE)], **thin)
    shapes = {
        "Bin": body,
        "Pedal": _link((0, -0.15, 0.04), heel, MIDDLE, [pivot], [(heel, FRONT)], **thin)
        + box((-0.04, -0.18, 0.044), (0.04, -0.13, 0.05)),
        "Rod": _link(heel, lift, FRONT, [heel, lift], **thin),
        "Lid": box((-0.12, -0.12, 0.401), (0.12, 0.12, 0.411))
        + _link((0, 0.09, 0.41), hinge, MIDDLE, [hinge], [(lift, FRONT)], **thin),
    }
    joints = [
        joint("pedal_press", "Bin", "Pedal", "revolute", pivot, X, (0, 0.16)),
        joint("rod_pin", "Pedal", "Rod", "revolute", heel, X, (-0.5, 0.5), passive=True),
        joint("lid_hinge", "Bin", "Lid", "revolute", hinge, (-1, 0, 0), (0, 1.4), passive=True),
    ]
    return assemble("pedal_lid", shapes, joints, [loop("Rod", "Lid", lift, X)])


LINKAGES = (four_bar, slider_crank, scissor_lift, pedal_lid)
MECHANISMS = (cabinet, *LINKAGES)


def sketch(boxes, joints, loops=(), part_fields=None, **design_fields):
    """An assembly without meshes, from each part's lowest and highest corner."""
    shapes = {name: box(low, high) for name, (low, high) in boxes.items()}
    return replace(assemble("sketch", shapes, joints, loops, part_fields, **design_fields), meshes={})


def flat_four_bar(pin, tip, pivot, limit=None):
    """Without meshes, from (x, z) points; the crank turns about the origin."""
    pin, tip, pivot = ((float(x), 0, float(z)) for x, z in (pin, tip, pivot))
    joints = [
        joint("drive", "Base", "Crank", "revolute" if limit else "continuous", (0, 0, 0), Y, limit),
        joint("coupler", "Crank", "Coupler", "continuous", pin, Y, passive=True),
        joint("rocker", "Base", "Rocker", "continuous", pivot, Y, passive=True),
    ]
    boxes = dict.fromkeys(("Base", "Crank", "Coupler", "Rocker"), ((-0.3, -0.01, -0.3), (0.3, 0.01, 0.3)))
    return sketch(boxes, joints, [loop("Coupler", "Rocker", tip, Y)], mounting="wall")


def five_bar(reach=0.4):
    """Without meshes: two driven arms whose forearms meet."""
    joints = [
        joint("left", "Base", "LeftArm", "revolute", (-0.1, 0, 0), Y, (-reach, reach)),
        joint("right", "Base", "RightArm", "revolute", (0.1, 0, 0), Y, (-reach, reach)),
        joint("left_elbow", "LeftArm", "LeftForearm", "continuous", (-0.1, 0, 0.1), Y, passive=True),
        joint("right_elbow", "RightArm", "RightForearm", "continuous", (0.1, 0, 0.1), Y, passive=True),
    ]
    boxes = dict.fromkeys(["Base", *(entry["child"] for entry in joints)], ((-0.2, -0.01, 0), (0.2, 0.01, 0.25)))
    return sketch(boxes, joints, [loop("LeftForearm", "RightForearm", (0, 0, 0.21), Y)], mounting="wall")
