import math
from dataclasses import replace

import pytest
from opentopos.engine.geometry.mesh import Mesh
from opentopos.tests.support import mechanisms
from opentopos.tests.support.faults import FLOOR, X, Z, asset, box, codes, fixed, hinge, loose, rod, sheet, slide

STILL = (0, 0)
ASKEW = (17, 31, 52)


@pytest.mark.parametrize("name", ["cabinet", "four_bar", "slider_crank", "scissor_lift", "pedal_lid"])
def test_sound_mechanisms_have_no_errors(check, name):
    assert [finding.message for finding in check(getattr(mechanisms, name)()) if finding.is_error] == []


@pytest.mark.parametrize("turned", [None, ASKEW])
@pytest.mark.parametrize("sunk", [0, 0.5, 0.95, 1.0, 1.1, 4])
def test_overlap_begins_beyond_one_millimetre(check, sunk, turned):
    shapes = {"Base": FLOOR, "Block": box((0, 0, -sunk), (50, 50, 40))}
    findings = check(asset(shapes, slide("Block", X, (0, 200)), turned=turned))
    assert [finding.code for finding in findings] == ["overlap"] * (sunk > 1)
    assert [finding.depth for finding in findings] == [pytest.approx(sunk / 1000, rel=0.02)] * (sunk > 1)


def test_depth_is_found_where_no_vertex_is(check):
    shapes = {"Base": box((-200, -10, -10), (200, 10, 10)), "Bar": box((37, -130, -3), (43, 290, 3))}
    (finding,) = check(asset(shapes, slide("Bar", X, STILL)))
    assert (finding.code, set(finding.parts)) == ("overlap", {"Base", "Bar"})
    assert finding.depth == pytest.approx(0.010, rel=0.02)
    assert finding.location == pytest.approx((0.04, 0, 0), abs=0.0031)


THIN_WALL = box((-150, 0, 0), (150, 0.8, 200))
OPEN_WALL = sheet((-150, 0, 0), (150, 0, 0), (150, 0, 200), (-150, 0, 200))


@pytest.mark.parametrize("turned", [None, ASKEW])
@pytest.mark.parametrize("wall", [box((-150, 0, 0), (150, 18, 200)), THIN_WALL, OPEN_WALL])
@pytest.mark.parametrize(
    "piercer",
    [
        box((-40, -50, 100), (40, 60, 100.8)),
        box((120, -50, 100), (190, 60, 100.8)),
        box((-40, -90, -0.4), (40, 90, 0.4)).rotate((84, 0, 0)).translate((0, 0, 0.1)),
        sheet((-40, -50, 100), (40, -50, 100), (40, 60, 100), (-40, 60, 100)),
        rod((0, -30, 90), (10, 40, 100), 0.3, 8),
    ],
)
def test_passing_right_through_is_an_error_however_thin(check, wall, piercer, turned):
    findings = check(asset({"Base": wall, "Blade": piercer}, slide("Blade", X, STILL), turned=turned))
    assert codes(findings) == ["overlap"]


@pytest.mark.parametrize(
    "blade",
    [
        box((-40, -50, 100), (40, 0.6, 100.8)),  # its edge dips in
        box((149.3, -50, 100), (190, 60, 100.8)),  # the rims nick each other
        box((-40, -0.2, 50), (40, 0.6, 100)),  # flat against it
    ],
)
def test_thin_parts_may_graze(check, blade):
    assert check(asset({"Base": THIN_WALL, "Blade": blade}, slide("Blade", Z, (0, 30)))) == []


@pytest.mark.parametrize(("tight", "expected"), [(-0.3, []), (0, []), (0.2, []), (0.8, []), (1.5, ["overlap"])])
def test_a_pin_may_be_a_little_too_tight(check, tight, expected):
    base = box((-150, -50, 0), (150, 50, 30)) - rod((0, 0, -1), (0, 0, 31), 8, 48)
    shapes = {"Base": base, "Pin": rod((0, 0, -10), (0, 0, 50), 8 + tight, 40)}
    assert [finding.code for finding in check(asset(shapes, hinge("Pin", (0, 0, 0), Z)))] == expected


def test_a_drawer_in_a_solid_carcass_sends_the_carcass_to_be_hollowed(check):
    shapes = {"Base": box((0, 0, 0), (300, 300, 300)), "Drawer": box((20, -10, 20), (280, 250, 120))}
    (finding,) = check(asset(shapes, slide("Drawer", (0, -1, 0), (0, 150))))
    assert (finding.code, finding.agent, finding.mend[0]) == ("overlap", "part", "Base")
    assert "hollow" in finding.message


def test_distances_shrink_with_a_small_asset(check):
    shapes = {"Base": box((0, 0, 0), (40, 40, 5)), "Block": box((5, 5, 4.6), (15, 15, 12))}
    assert codes(check(asset(shapes, slide("Block", X, (0, 5))))) == ["overlap"]


@pytest.mark.parametrize(("gap", "expected"), [(-3, []), (0, []), (0.95, []), (1.1, ["floating"])])
def test_fixed_parts_must_come_within_a_millimetre(check, gap, expected):
    shapes = {"Base": FLOOR, "Post": rod((0, 0, gap), (0, 0, 90), 20, 256)}
    assert codes(check(asset(shapes, fixed("Post")))) == expected


def test_two_touching_pieces_adrift_together_are_one_finding(check):
    shapes = {"Base": FLOOR, "A": box((0, 0, 30), (20, 20, 50)), "B": box((20, 0, 35), (40, 20, 50))}
    (finding,) = check(asset(shapes, fixed("A"), fixed("B", "A")))
    assert (finding.code, finding.parts, finding.agent) == ("floating", ("A", "B"), "build")
    assert "30 mm" in finding.message


def test_loose_pieces_inside_one_mesh_float(check):
    base = loose(FLOOR, box((0, 0, 3), (20, 20, 50)), box((20, 0, 30), (40, 20, 50)))
    (finding,) = check(asset({"Base": base}))
    assert (finding.code, finding.agent, finding.mend) == ("floating", "part", ("Base",))


@pytest.mark.parametrize(("gap", "expected"), [(4.8, []), (5.3, ["floating"])])
def test_a_moving_body_must_come_within_five_millimetres(check, gap, expected):
    shapes = {"Base": FLOOR, "Disc": rod((0, 0, gap), (0, 0, 30), 50, 200)}
    assert codes(check(asset(shapes, hinge("Disc", (0, 0, 0), Z)))) == expected


def test_twin_wheels_ride_on_their_fork(check):
    wheels = loose(rod((11, 0, 0), (30, 0, 0), 40), rod((-30, 0, 0), (-11, 0, 0), 40))
    shapes = {"Base": box((-10, -10, -10), (10, 10, 250)), "Wheels": wheels}
    assert check(asset(shapes, hinge("Wheels", (0, 0, 0), X))) == []


def test_one_fault_in_four_instances_is_one_finding(check):
    copies = {"Leg": {"instances": [{"rotation_euler": (0, 0, n * math.pi / 2)} for n in range(4)]}}
    shapes = {"Base": FLOOR, "Leg": box((300, 300, -200), (330, 330, -13))}
    (finding,) = check(asset(shapes, fixed("Leg"), part_fields=copies))
    assert (sorted(finding.parts), finding.mend[0]) == ([f"Leg_{n}" for n in range(4)], "Leg")


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(-5, 80, []), (-9, 1, ["buried"]), (-60, 60, ["passes_through"])]
)
def test_parts_of_one_body_may_overlap_but_not_vanish_or_pierce_unremarked(check, low, high, expected):
    findings = check(asset({"Base": FLOOR, "Peg": box((0, 0, low), (20, 20, high))}, fixed("Peg")))
    assert (codes(findings), codes(findings, "warning")) == ([], expected)


@pytest.mark.parametrize(
    ("density", "mounting", "expected"), [(50, "floor", []), (8000, "floor", ["tipping"]), (8000, "wall", [])]
)
def test_tipping_depends_on_density_and_mounting(check, density, mounting, expected):
    shapes = {"Base": box((-50, -50, 0), (50, 50, 200)), "Arm": box((0, -20, 200), (400, 20, 240))}
    fields = {"Base": {"density": 700}, "Arm": {"density": density}}
    assert codes(check(asset(shapes, fixed("Arm"), mounting=mounting, part_fields=fields))) == expected


def test_what_cannot_be_measured_is_an_error(check):
    line = Mesh.flat_shaded([[0, 0, 0], [0.1, 0, 0], [0.2, 0, 0]], [[0, 1, 2]])
    assert codes(check(asset({"Base": FLOOR, "Wire": line}, fixed("Wire")))) == ["part_error"]


@pytest.mark.parametrize("missing", ["Carcass", "Door", "Drawer", ""])
def test_missing_meshes_cause_no_findings_of_their_own(check, missing):
    cabinet = mechanisms.cabinet()
    meshes = {name: mesh for name, mesh in cabinet.meshes.items() if not name.startswith(missing)}
    assert check(replace(cabinet, meshes=meshes)) == []
