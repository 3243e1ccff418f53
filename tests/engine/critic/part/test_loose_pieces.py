import pytest
from opentopos.engine.critic.part.loose_pieces import check_loose_pieces
from opentopos.tests.support import mechanisms
from opentopos.tests.support.mechanisms import Y, assemble, box, cylinder, joint, part_meshes

CASE = box((-0.2, -0.2, 0), (0.2, 0.2, 0.3)) - box((-0.18, -0.3, 0.02), (0.18, 0.18, 0.28))
TRAY = box((-0.178, -0.19, 0.021), (0.178, 0.17, 0.1))
PULL = joint("move", "Case", "Part", "prismatic", (0, 0, 0), (0, -1, 0), (0, 0.2))
ROLL = joint("move", "Case", "Part", "continuous", (0, 0, 0.1), Y)
FIXED = joint("move", "Case", "Part")


def studs(count, z):
    return sum((box((0.02 * n, 0, z), (0.02 * n + 0.01, 0.01, z + 0.01)) for n in range(1, count)), stud(z))


def stud(z):
    return box((0, 0, z), (0.01, 0.01, z + 0.01))


def wheel(y):
    return cylinder((0, y, 0.1), (0, y + 0.02, 0.1), 0.1)


def faults(shape, connection):
    assembly = assemble("asset", {"Case": CASE, "Part": shape}, [connection])
    return check_loose_pieces(assembly, "Part", assembly.meshes["Part"])


@pytest.mark.parametrize(
    ("shape", "connection", "words"),
    [
        (TRAY + stud(0.1012), PULL, "z 0.1012..0.1112 floats 1.2 mm"),
        (TRAY + stud(0.1012), FIXED, "floats 1.2 mm"),
        (TRAY + stud(0.5), FIXED, "floats 400 mm"),
        (TRAY + box((-0.2, -0.23, 0), (0.2, -0.201, 0.3)), PULL, "floats 11 mm"),
    ],
    ids=["knob on a drawer", "knob on a shelf", "in the air", "drawer front"],
)
def test_a_piece_that_nothing_could_hold_is_a_fault(shape, connection, words):
    [fault] = faults(shape, connection)
    assert words in fault


@pytest.mark.parametrize(
    ("shape", "connection"),
    [
        (TRAY + stud(0.1008), PULL),
        (studs(6, 0.3), FIXED),
        (wheel(0.201) + wheel(-0.221), ROLL),
        (TRAY - stud(0.05), PULL),
    ],
    ids=["near enough", "keys on their base", "twin wheels", "cavity"],
)
def test_pieces_that_a_neighbour_may_hold_are_left_to_the_assembly(shape, connection):
    assert faults(shape, connection) == []


def test_many_loose_pieces_make_a_short_list():
    assert faults(TRAY + studs(7, 0.102), PULL)[4:] == ["It has 3 more loose pieces."]


@pytest.mark.parametrize("make", mechanisms.MECHANISMS)
def test_sound_parts_have_none(make):
    assembly = make()
    assert not any(check_loose_pieces(assembly, *part) for part in part_meshes(assembly).items())
