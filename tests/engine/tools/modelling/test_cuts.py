import itertools
import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.solids import solid_of
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.errors import Stopped
from opentopos.engine.substrate.progress import watching
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling import cuts
from opentopos.engine.tools.modelling.carving import Carving
from opentopos.engine.tools.modelling.cuts import cut_clearances
from opentopos.tests.support import mechanisms
from opentopos.tests.support.mechanisms import X, Y, Z, assemble, box, cylinder, joint, mesh_of

BLOCK = box((-0.15, -0.15, 0), (0.15, 0.15, 0.1))
TURN = joint("move", "Host", "Mover", "continuous", (0, 0, 0), Z)
LIFT = joint("move", "Host", "Mover", "prismatic", (0, 0, 0), Z, (-0.02, 0.03))


def pair(host, mover, connection=TURN, clear=False):
    fields = {"Host": {"clear_of": ["Mover"]}} if clear else {}
    return assemble("pair", {"Host": host, "Mover": mover}, [connection], part_fields=fields)


def upright(radius, bottom, top, sides=24):
    return cylinder((0, 0, bottom), (0, 0, top), radius, sides)


def placed(assembly, name, pose=None):
    matrix = assembly.instances[name].matrix
    return solid_of(assembly.meshes[name]).manifold.transform((matrix if pose is None else pose @ matrix)[:3])


def worst_overlap(assembly, samples=14):
    """In cubic millimetres, over every driver's travel."""
    mechanism, worst = Mechanism(assembly), 0
    for driver in mechanism.drivers:
        for value in [0, *np.linspace(*mechanism.travel(driver), samples)]:
            solids = {
                name: placed(assembly, name, pose) for name, pose in mechanism.poses({driver.name: value}).items()
            }
            for a, b in itertools.combinations(solids, 2):
                if mechanism.body_of[a] != mechanism.body_of[b]:
                    worst = max(worst, (solids[a] ^ solids[b]).volume() * 1e9)
    return worst


def gap(assembly):
    return placed(assembly, "Host").min_gap(placed(assembly, "Mover"), 0.01)


def test_a_bore_takes_few_triangles_of_a_budget_and_still_clears_its_pin(workspace):
    budget = [{"text": "low-poly", "measure": "triangles", "range": [None, 200]}]
    assembly = assemble("pair", {"Host": BLOCK, "Mover": upright(0.004, 0.05, 0.15, 6)}, [TURN], requirements=budget)
    cut, _ = cut_clearances(workspace, assembly)
    assert len(assembly.meshes["Host"].triangles) < len(cut.meshes["Host"].triangles) <= 50
    assert worst_overlap(cut) == 0 and 0.0004 < gap(cut) < 0.0012


@pytest.mark.parametrize("make", mechanisms.MECHANISMS)
def test_a_sound_mechanism_is_left_as_it_is(workspace, make):
    assembly = make()
    assert cut_clearances(workspace, assembly) == (assembly, [])


@pytest.mark.parametrize("make", mechanisms.LINKAGES)
def test_every_missing_bore_of_a_linkage_is_cut_loop_pins_included(workspace, monkeypatch, make):
    monkeypatch.setattr(mechanisms, "BORE", 0.001)
    assembly = make()
    cut, findings = cut_clearances(workspace, assembly)
    assert worst_overlap(assembly, 2) > 100
    assert worst_overlap(cut, 5) < 0.01
    assert {(finding.code, finding.severity) for finding in findings} == {("bore_cut", "warning")}


LEVER = box((-0.01, -0.01, 0.12), (0.12, 0.01, 0.13))
PINS = {
    "round": (BLOCK, upright(0.01, -0.02, 0.125) + LEVER, TURN),
    "thin, with eight sides": (BLOCK, upright(0.002, 0.05, 0.125, 8) + LEVER, TURN),
    "blind": (BLOCK, upright(0.01, 0.05, 0.125) + LEVER, TURN),
    "hexagonal": (BLOCK, upright(0.012, 0.02, 0.125, 6) + LEVER, TURN),
    "knurled": (BLOCK, upright(0.012, 0.02, 0.125, 9) + upright(0.012, 0.02, 0.125, 9).rotate((0, 0, 20)), TURN),
    "flanged": (BLOCK, upright(0.006, 0.02, 0.125) + upright(0.02, 0.095, 0.11), TURN),
    "ball": (BLOCK, Manifold.sphere(0.02, 32).translate((0, 0, 0.095)) + upright(0.005, 0.1, 0.2), TURN),
    "tube": (BLOCK, upright(0.02, -0.02, 0.125) - upright(0.016, -1, 1), TURN),
    "knuckle in an edge": (BLOCK.translate((0.152, 0, 0)), upright(0.006, 0.03, 0.07), TURN),
    "sunk turntable": (BLOCK, upright(0.1, 0.09, 0.12), TURN),
    "too tight": (BLOCK - upright(0.007, -1, 1), upright(0.01, -0.02, 0.125), TURN),
    "through a sheet": (box((-0.15, -0.15, 0.05), (0.15, 0.15, 0.0508)), upright(0.004, 0, 0.1), TURN),
    "piston": (upright(0.025, 0, 0.3), upright(0.02, 0.1, 0.13) + upright(0.006, 0.12, 0.4), LIFT),
    "piston off the origin": (BLOCK, upright(0.01, 0.04, 0.2).translate((0.07, 0.02, 0)), LIFT),
    "square slide": (box((-0.03, -0.03, 0), (0.03, 0.03, 0.3)), box((-0.025, -0.025, 0.1), (0.025, 0.025, 0.4)), LIFT),
    "square bolt": (BLOCK, box((-0.01, -0.01, -0.035), (0.01, 0.01, 0.125)), LIFT),
    "button": (BLOCK, box((-0.01, -0.01, 0.09), (0.01, 0.01, 0.125)), LIFT),
}


@pytest.mark.parametrize("kind", PINS)
@pytest.mark.parametrize("swapped", [False, True], ids=["child holds it", "parent holds it"])
def test_a_pin_gets_its_bore_and_stays_whole(workspace, kind, swapped):
    host, pin, connection = PINS[kind]
    if swapped:
        connection = {**connection, "parent": "Mover", "child": "Host", "axis": (0, 0, -1)}
    assembly = pair(host, pin, connection)
    cut, [finding] = cut_clearances(workspace, assembly)
    assert (finding.code, finding.parts, finding.joint) == ("bore_cut", ("Host", "Mover"), "move")
    assert cut.meshes["Mover"] is assembly.meshes["Mover"]
    assert worst_overlap(cut, 6) < 0.01
    assert 0.0002 < gap(cut) < 0.001
    assert len(placed(cut, "Host").decompose()) == 1


TRAY = box((-0.04, -0.2, 0.02), (0.04, 0.1, 0.08)) - box((-0.035, -0.19, 0.025), (0.035, 0.09, 1))
PULL = joint("move", "Host", "Mover", "prismatic", (0, 0, 0), (0, -1, 0), (0, 0.1))
OPEN_BOX = BLOCK - box((-0.14, -0.14, 0.01), (0.14, 0.14, 1))
LID = box((-0.15, -0.15, 0.095), (0.15, 0.15, 0.11))
FLAP = joint("move", "Host", "Mover", "revolute", (0, 0.15, 0.1), (-1, 0, 0), (0, 1.5))
HOUSING = box((-0.15, -0.15, 0), (0.15, 0.15, 0.3)) - box((-0.14, -0.14, 0.01), (0.14, 0.14, 1))
FAULTS = {
    "hollow drawer in a block": (BLOCK, TRAY, PULL),
    "solid drawer in a block": (BLOCK, box((-0.1, -0.16, 0.02), (0.1, 0.1, 0.08)), PULL),
    "slender solid drawer in a block": (BLOCK, box((-0.018, -0.155, 0.03), (0.018, 0.1, 0.06)), PULL),
    "square peg that turns": (BLOCK, upright(0.012, 0.02, 0.125, 4) + LEVER, TURN),
    "small square peg that turns": (BLOCK, upright(0.008, 0.09, 0.11, 4), TURN),
    "drawer too wide": (BLOCK - box((-0.037, -1, 0.019), (0.037, 0.11, 0.081)), TRAY, PULL),
    "drawer too deep": (BLOCK - box((-0.041, -1, 0.019), (0.041, 0.096, 0.081)), TRAY, PULL),
    "hinged lid sunk": (OPEN_BOX, LID, FLAP),
    "lifting lid sunk": (OPEN_BOX, LID, LIFT),
    "square turntable sunk": (BLOCK, box((-0.08, -0.08, 0.095), (0.08, 0.08, 0.11)), TURN),
    "arm buried in a block": (BLOCK, box((-0.01, -0.01, 0.04), (0.3, 0.01, 0.06)), TURN),
    "door edge sunk": (box((-0.1, -0.1, 0), (0.009, 0.1, 0.4)), box((-0.009, -0.009, 0.01), (0.3, 0.009, 0.39)), TURN),
    "pin wider than its link": (box((-0.15, -0.005, 0.04), (0.15, 0.005, 0.05)), upright(0.01, 0, 0.1), TURN),
    "pin 0.2 mm too tight": (BLOCK - upright(0.0098, -1, 1), upright(0.01, -0.02, 0.125), TURN),
    "drum through the side walls": (HOUSING, upright(0.153, 0.02, 0.25), TURN),
    "drum that scrapes the side walls": (HOUSING, upright(0.144, 0.02, 0.25), TURN),
    "drum through one side wall": (HOUSING.translate((0.02, 0, 0)), upright(0.135, 0.02, 0.25), TURN),
    "drum through the end wall": (HOUSING, upright(0.12, -0.004, 0.25), TURN),
    "hollow drum through the end wall": (HOUSING, upright(0.12, -0.004, 0.25) - upright(0.11, -1, 0.24), TURN),
    "drum wider than a solid housing": (HOUSING.hull(), upright(0.153, 0.2, 0.31), TURN),
    "drum wider than a round housing": (
        upright(0.15, 0, 0.3) - upright(0.14, 0.01, 1),
        upright(0.153, 0.02, 0.25),
        TURN,
    ),
    "drum most of the way through its cheek": (
        box((-0.015, -0.1, 0), (0.015, 0.01, 0.01)),
        upright(0.04, 0.001, 0.06),
        TURN,
    ),
    "tyre in its mudguard": (box((0.146, -0.1, 0), (0.16, 0.1, 0.3)), upright(0.15, 0.1, 0.14, 96), TURN),
    "knuckle through a panel": (box((-0.1, -0.002, 0), (0.1, 0.002, 0.3)), upright(0.006, 0.1, 0.15), TURN),
    "piston wider than its barrel": (box((-0.019, -0.03, 0), (0.019, 0.03, 0.3)), upright(0.02, 0.1, 0.4), LIFT),
    "piston out of its barrel's side": (box((-0.018, -0.03, 0), (0.03, 0.03, 0.3)), upright(0.02, 0.1, 0.4), LIFT),
    "turntable sunk 0.3 mm": (BLOCK, upright(0.08, 0.0997, 0.11), TURN),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_what_is_not_a_missing_bore_is_not_cut(workspace, kind):
    assembly = pair(*FAULTS[kind])
    assert worst_overlap(assembly, 0) > 10
    assert cut_clearances(workspace, assembly) == (assembly, [])


@pytest.mark.parametrize("sunk", [0, 1e-8, 0.0004])
def test_faces_that_touch_around_a_pin_do_not_hide_it(workspace, sunk):
    plate = box((-0.03, -0.03, 0.1 - sunk), (0.14, 0.03, 0.11))
    cut, [finding] = cut_clearances(workspace, pair(BLOCK, plate + upright(0.005, 0.05, 0.105)))
    removed = BLOCK.volume() - placed(cut, "Host").volume()
    assert finding.code == "bore_cut"
    assert 0.0054 < math.sqrt(removed / 0.0505 / math.pi) < 0.0058


def test_a_wall_that_a_rod_reaches_only_by_sliding_is_not_bored(workspace):
    shell = upright(0.03, 0, 0.3) - upright(0.025, 0.01, 0.29)
    assembly = pair(shell, upright(0.005, 0.02, 0.4), {**LIFT, "limit": (-0.05, 0)})
    cut, _ = cut_clearances(workspace, assembly)
    assert worst_overlap(cut, 0) < 0.01
    assert worst_overlap(cut) > 500


BARREL = upright(0.03, 0, 0.2)
RAMS = {
    "rod": (upright(0.02, 0.1, 0.45), -0.2),
    "tube": (upright(0.02, 0.1, 0.45) - upright(0.016, 0, 1), -0.2),
    "square bar": (box((-0.012, -0.012, 0.1), (0.012, 0.012, 0.45)), -0.2),
    "piston drawn out": (upright(0.02, 0.08, 0.1) + upright(0.006, 0.09, 0.45), 0.2),
    "piston on a through rod": (upright(0.02, 0.1, 0.12) + upright(0.006, -0.25, 0.45), -0.2),
}


@pytest.mark.parametrize("kind", RAMS)
@pytest.mark.parametrize("swapped", [False, True])
def test_a_sliding_bore_leaves_a_closed_end_for_the_checks_to_find(workspace, kind, swapped):
    ram, stroke = RAMS[kind]
    push = {**LIFT, "limit": sorted((0, stroke))}
    push |= {"parent": "Mover", "child": "Host", "axis": (0, 0, -1)} if swapped else {}
    cut, _ = cut_clearances(workspace, pair(BARREL, ram, push))
    barrel = placed(cut, "Host")
    assert (barrel ^ ram).volume() + (barrel ^ ram.translate((0, 0, 0.48 * stroke))).volume() < 1e-12
    assert (barrel ^ ram.translate((0, 0, 0.52 * stroke))).volume() > 5e-7


@pytest.mark.parametrize("clear", [False, True])
def test_many_copies_are_cut_from_their_host_together(workspace, monkeypatch, clear):
    grid = [{"translation": (0.03 * x, 0.03 * y, 0)} for x in range(-2, 3) for y in range(-2, 3)]
    knob = upright(0.008, 0.09, 0.11, 4 if clear else 24)
    fields = {"Host": {"clear_of": ["Mover"] * clear}, "Mover": {"instances": [*grid, {"translation": (0, 0, 0.03)}]}}
    calls, cut_once = [], Carving.cut
    monkeypatch.setattr(Carving, "cut", lambda *given, **named: calls.append(1) or cut_once(*given, **named))
    cut, findings = cut_clearances(workspace, assemble("panel", {"Host": BLOCK, "Mover": knob}, [TURN], [], fields))
    assert (len(calls), [len(finding.parts) for finding in findings]) == (1, [26])
    assert sum((placed(cut, "Host") ^ placed(cut, f"Mover_{index}")).volume() for index in range(25)) < 1e-12


def test_cutting_stops_when_it_is_cancelled(workspace):
    cancel = threading.Event()
    with pytest.raises(Stopped), watching(cancel, lambda *_: cancel.set()):
        cut_clearances(workspace, cart())


def test_a_screw_is_bored_through_the_body_that_its_jaw_slides_on(workspace):
    shapes = {
        "Host": BLOCK,
        "Jaw": box((-0.05, -0.05, 0.101), (0.05, 0.05, 0.13)),
        "Screw": upright(0.008, 0.03, 0.16),
    }
    joints = [
        joint("slide", "Host", "Jaw", "prismatic", (0, 0, 0), Z, (0, 0.03)),
        joint("spin", "Jaw", "Screw", "continuous", (0, 0, 0), Z),
    ]
    cut, findings = cut_clearances(workspace, assemble("vice", shapes, joints))
    assert {finding.parts for finding in findings} == {("Host", "Screw"), ("Jaw", "Screw")}
    assert worst_overlap(cut, 3) < 0.01


@settings(max_examples=10)
@given(st.tuples(*[st.floats(-180, 180)] * 3), st.floats(0.003, 0.03), st.sampled_from([0.1, 1, 5]))
def test_a_bore_is_cut_at_any_tilt_and_size(tmp_path_factory, angles, radius, scale):
    def place(solid):
        return solid.scale((scale,) * 3).rotate(angles)

    axis = np.mean(place(upright(1e-6, 1, 1 + 1e-6)).to_mesh64().vert_properties, axis=0).tolist()
    assembly = pair(place(BLOCK), place(upright(radius, 0.03, 0.125) + LEVER), {**TURN, "axis": axis})
    cut, _ = cut_clearances(Workspace(tmp_path_factory.mktemp("tilt")), assembly)
    assert 0.3 < gap(cut) / (0.001 * assembly.tolerance_scale) < 0.7


def cart():
    axles = [cylinder((x, -0.15, 0.05), (x, 0.15, 0.05), 0.005) for x in (-0.1, 0.1)]
    shapes = {
        "Body": box((-0.15, -0.1, 0.03), (0.15, 0.1, 0.08)) + axles[0] + axles[1],
        "Wheel": cylinder((0.1, 0.101, 0.05), (0.1, 0.13, 0.05), 0.05),
    }
    copies = [{}, {"mirror": "y"}, {"rotation_euler": (0, 0, math.pi)}, {"translation": (-0.2, 0, 0)}]
    spin = joint("spin", "Body", "Wheel", "continuous", (0.1, 0.11, 0.05), Y)
    return assemble("cart", shapes, [spin], part_fields={"Wheel": {"instances": copies}})


def test_copies_cut_alike_share_a_mesh_and_a_warning(workspace):
    cut, [finding] = cut_clearances(workspace, cart())
    assert len({id(cut.meshes[f"Wheel_{index}"]) for index in range(4)}) == 1
    assert len(finding.parts) == 5
    assert worst_overlap(cut, 2) < 0.01


def test_cuts_come_from_the_cache_unless_it_is_damaged(workspace, monkeypatch):
    first, findings = cut_clearances(workspace, cart())
    with monkeypatch.context() as patch:
        patch.setattr(cuts, "_Cuts", None)
        again, same = cut_clearances(workspace, cart())
    assert (again.digest, same) == (first.digest, findings)
    assert again.meshes["Wheel_0"] is again.meshes["Wheel_3"]
    next(workspace.cache("cuts").glob("*.npz")).write_bytes(b"damaged")
    assert cut_clearances(workspace, cart())[0].digest == first.digest


def test_missing_meshes_are_passed_over(workspace):
    assembly = pair(*PINS["round"], clear=True)
    for meshes in ({}, {"Host": assembly.meshes["Host"]}):
        assert cut_clearances(workspace, replace(assembly, meshes=meshes))[1] == []


@pytest.mark.parametrize("inside_out", [False, True])
def test_uncut_faces_keep_their_normals_and_regions(workspace, inside_out):
    ball = mesh_of(Manifold.sphere(0.15, 32))
    corners = ball.vertices[ball.triangles]
    ball = replace(
        ball,
        normals=(corners / 0.15).astype(np.float32),
        regions=(corners.mean(axis=1)[:, 0] > 0).astype(np.int32),
        region_names=("", "brass"),
    )
    if inside_out:
        ball = replace(ball, triangles=ball.triangles[:, ::-1], normals=-ball.normals[:, ::-1])
    mesh = cut_clearances(workspace, pair(ball, upright(0.02, -0.2, 0.2)))[0].meshes["Host"]
    corners = mesh.vertices[mesh.triangles]
    in_bore = (np.hypot(corners[..., 0], corners[..., 1]) < 0.021).all(axis=1)
    assert mesh.region_names == ("", "brass")
    assert (mesh.regions[~in_bore] == (corners[~in_bore].mean(axis=1)[:, 0] > 0)).all()
    radial = corners / np.linalg.norm(corners, axis=2, keepdims=True)
    assert np.abs(mesh.normals - radial)[~in_bore].max() < 1e-4
    assert ((mesh.normals[..., :2] * corners[..., :2]).sum(axis=2)[in_bore] < -0.02).all()


def test_a_region_drawn_on_a_flat_face_keeps_its_outline(workspace):
    flat = mesh_of(BLOCK.refine(6))
    centers = flat.vertices[flat.triangles].mean(axis=1)
    label = (centers[:, 2] > 0.0999) & (centers[:, 0] > 0.05) & (centers[:, 1] > 0)
    labelled = replace(flat, regions=label.astype(np.int32), region_names=("", "label"))
    mesh = cut_clearances(workspace, pair(labelled, upright(0.02, -0.1, 0.2)))[0].meshes["Host"]
    corners = mesh.vertices[mesh.triangles[mesh.regions == 1]]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1).sum() / 2
    assert area == pytest.approx(0.1 * 0.15)


def test_overlapping_pieces_are_each_cut_and_keep_their_own_region(workspace):
    lower, upper = mesh_of(BLOCK), mesh_of(box((-0.05, -0.05, 0.09), (0.05, 0.05, 0.12)))
    both = Mesh.flat_shaded([*lower.vertices, *upper.vertices], [*lower.triangles, *upper.triangles + 8])
    both = replace(both, regions=np.repeat([0, 1], 12).astype(np.int32), region_names=("", "brass"))
    cut, _ = cut_clearances(workspace, pair(both, upright(0.01, -0.1, 0.2)))
    mesh = cut.meshes["Host"]
    assert worst_overlap(cut, 2) < 0.01
    assert (mesh.regions[mesh.vertices[mesh.triangles][:, :, 2].max(axis=1) > 0.11] == 1).all()


SWING = joint("move", "Host", "Mover", "revolute", (0, 0, 0), Z, (-0.4, 1.2))
HOOK = box((0, -0.01, 0.08), (0.12, 0.01, 0.12)) + box((0.1, -0.01, 0.05), (0.12, 0.05, 0.09))
BALL = Manifold.sphere(0.03, 32).translate((0.1, 0, 0.1))
RING = (upright(0.03, 0.08, 0.12, 200) - upright(0.02, 0, 1, 200)).rotate((5, 0, 0)).translate((0.08, 0, 0))
PATHS = {
    "swinging hook": (HOOK, SWING),
    "swinging ball": (BALL, SWING),
    "swinging ring": (RING, SWING),
    "turning hook": (HOOK, TURN),
    "sliding hook": (HOOK, PULL),
    "sliding ball": (BALL, PULL),
    "sliding ring": (RING, {**PULL, "axis": X, "limit": (-0.1, 0.02)}),
    "tilted swing": (HOOK, {**SWING, "origin_xyz": (0, 0, 0.1), "axis": (0, -0.3, 1)}),
}


@pytest.mark.parametrize("kind", PATHS)
def test_clear_of_cuts_the_whole_path_and_little_more(workspace, kind):
    assembly = pair(BLOCK, *PATHS[kind], clear=True)
    cut, [finding] = cut_clearances(workspace, assembly)
    assert finding.code == "clearance_cut"
    assert worst_overlap(cut) < 0.01
    mechanism = Mechanism(assembly)
    values = np.linspace(*mechanism.travel("move"), 8 if "ring" in kind else 60)
    rest = BLOCK
    for value in values:
        rest -= placed(assembly, "Mover", mechanism.poses({"move": value})["Mover"])
    needed, removed = (BLOCK.volume() - solid.volume() for solid in (rest, placed(cut, "Host")))
    assert needed < removed < 1.4 * needed


def test_clear_of_follows_a_screw_motion_and_a_script_may_ask_for_it(workspace):
    shapes = {
        "Host": replace(mesh_of(BLOCK), clear_of=("Mover", "Ghost")),
        "Nut": box((-0.01, -0.01, 0.2), (0.01, 0.01, 0.21)),
        "Mover": HOOK,
    }
    joints = [
        joint("rise", "Host", "Nut", "prismatic", (0, 0, 0), Z, (0, 0.02), mimic={"joint": "move", "multiplier": 0.02}),
        joint("move", "Nut", "Mover", "revolute", (0, 0, 0), Z, (0, 1)),
    ]
    cut, findings = cut_clearances(workspace, assemble("screw", shapes, joints))
    assert worst_overlap(cut) < 0.01
    assert [finding.code for finding in findings] == ["clearance_cut", "clearance_refused"]
    assert "'Ghost'" in findings[1].message


def test_clear_of_a_fixed_neighbour_leaves_them_linked(workspace):
    cut, _ = cut_clearances(workspace, pair(BLOCK, HOOK, joint("move", "Host", "Mover"), clear=True))
    assert 0.00025 < gap(cut) < 0.001


def test_clear_of_spares_the_pin_that_the_neighbour_turns_on(workspace):
    assembly = pair(BLOCK + upright(0.005, 0.09, 0.14), box((-0.02, -0.02, 0.101), (0.1, 0.02, 0.12)), SWING, True)
    cut, _ = cut_clearances(workspace, assembly)
    assert placed(cut, "Host").volume() == pytest.approx(placed(assembly, "Host").volume(), rel=1e-5)
    assert worst_overlap(cut) < 0.01


@pytest.mark.parametrize(
    ("mover", "reason"),
    [
        (box((-0.14, -0.2, 0.01), (0.14, 0.14, 0.09)), "remove over 50%"),
        (box((-0.01, 0.16, -0.01), (0.01, 0.2, 0.11)), "split it"),
    ],
)
def test_clear_of_refuses_to_destroy_a_part(workspace, mover, reason):
    assembly = pair(BLOCK, mover, {**PULL, "limit": (0, 0.4)}, clear=True)
    cut, [finding] = cut_clearances(workspace, assembly)
    assert cut is assembly
    assert (finding.code, finding.severity) == ("clearance_refused", "warning")
    assert reason in finding.message


def test_a_sunk_wheels_recess_leaves_the_axle_standing(workspace):
    wheel = upright(0.06, 0.08, 0.12).translate((0.12, 0, 0))
    body = BLOCK + upright(0.006, 0.05, 0.13).translate((0.12, 0, 0))
    cut, findings = cut_clearances(workspace, pair(body, wheel, {**TURN, "origin_xyz": (0.12, 0, 0)}, clear=True))
    assert [finding.parts[0] for finding in findings] == ["Mover", "Host"]
    assert cut.meshes["Host"].bounds[1, 2] == pytest.approx(0.13)
    assert worst_overlap(cut, 4) < 0.01


def test_clear_of_leaves_what_stands_between_a_neighbours_rounded_prongs(workspace):
    beads = [Manifold.sphere(0.01, 48).translate((0.1, 0, height)) for height in (0.012, 0.088)]
    fork = beads[0] + beads[1] + box((0.2, -0.002, 0.01), (0.21, 0.002, 0.09))
    for height in (0.012, 0.088):
        fork += box((0.1, -0.002, height - 0.002), (0.21, 0.002, height + 0.002))
    cut, _ = cut_clearances(workspace, pair(BLOCK, fork, {**SWING, "limit": (0, 0.2)}, clear=True))
    assert (box((0.08, -0.01, 0.024), (0.14, 0.03, 0.076)) - placed(cut, "Host")).volume() < 1e-12
    assert worst_overlap(cut, 4) < 0.01


def test_a_bore_that_is_too_tight_is_widened_only_down_to_its_cap(workspace):
    tube = upright(0.03, 0, 0.2) - upright(0.008, 0.02, 0.3)
    plunge = joint("move", "Host", "Mover", "prismatic", (0, 0, 0), Z, (-0.15, 0))
    cut, [finding] = cut_clearances(workspace, pair(tube, upright(0.01, 0.1, 0.4), plunge))
    left = solid_of(cut.meshes["Host"]).manifold ^ upright(0.01, -1, 1)
    assert finding.code == "bore_cut" and left.bounding_box()[2::3] == pytest.approx((0, 0.02), abs=1e-4)
