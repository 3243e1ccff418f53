"""The checks against a slow, plain oracle: closed-form poses, finely sampled, and exact booleans.

All bodies are boxes in a plane, in millimetres. The oracle calls a pose a collision if two boxes still meet when each
is 1.5 mm smaller all round, and contact if they meet when each is 2 mm larger.
"""

import math
import random
from itertools import combinations, product

import numpy as np
import pytest
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.tests.support.faults import X, Z, asset, box, fixed, hinge, metres, slide
from opentopos.tests.support.mechanisms import loop

DEEP, NEAR = -1.5, 2.0
GROUND = box((-900, -900, -10), (900, 900, 0))


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow))]


def bar(start, angle, length, width, layer=0, grown=0.0):
    solid = box(
        (-width / 2 - grown, -width / 2 - grown, 20 * layer), (length + grown, width / 2 + grown, 20 * layer + 20)
    )
    return solid.rotate((0, 0, math.degrees(angle))).translate(metres((*start, 0)))


def tip(start, angle, length):
    return np.add(start, length * np.array([math.cos(angle), math.sin(angle)]))


def meet(bars, grown, pairs=None):
    solids = {name: bar(*arguments, grown=grown) for name, arguments in bars.items()}
    return any((solids[a] ^ solids[b]).volume() > 1e-12 for a, b in pairs or combinations(solids, 2))


def findings_of(workspace, bars, *joints, **fields):
    shapes = {"Base": GROUND, **{name: bar(*arguments) for name, arguments in bars.items()}}
    findings = check_assembly(workspace, asset(shapes, *joints, **fields))
    assert "unmeasured" not in [finding.code for finding in findings]
    return [finding for finding in findings if finding.code in ("collision", "overlap")]


def assert_same_free_range(findings, place, limit, step, pairs=None):
    """`place` gives the bars at a value of the one driver."""
    free = findings[0].free_range if findings else limit
    assert len(findings) <= 1 and free is not None
    assert not any(meet(place(value), DEEP, pairs) for value in np.arange(*free, step))
    for end, designed in zip(free, limit, strict=True):
        if findings and abs(end) < abs(designed) - 1e-4:
            assert any(meet(place(end + math.copysign(past, designed)), NEAR, pairs) for past in (0, 0.005, 0.01))


@pytest.mark.parametrize("seed", seeds(3, 7))
def test_geared_arms_stop_where_the_oracle_does(workspace, seed):
    dice = random.Random(seed)
    teeth, other_teeth = dice.choice([(1, 1), (1, 16), (4, 5), (5, 3), (6, 7)])
    ratio, apart, phase = dice.choice([-1, 1]) * teeth / other_teeth, dice.uniform(170, 215), dice.uniform(1, 5)

    def place(value):
        return {"Crank": ((0, 0), math.pi + value, 100, 12), "Wheel": ((apart, 0), phase + ratio * value, 100, 12)}

    wheel = hinge("Wheel", (apart, 0, 0), Z, mimic={"joint": "crank_hinge", "multiplier": ratio})
    findings = findings_of(workspace, place(0), hinge("Crank", (0, 0, 0), Z), wheel)
    period = other_teeth * math.tau
    assert_same_free_range(findings, place, (-period, period) if findings else (0, period), 0.02 / max(abs(ratio), 1))


@pytest.mark.parametrize("seed", seeds(3, 7))
def test_a_four_bar_near_its_toggle_stops_where_the_oracle_does(workspace, seed):
    dice = random.Random(seed)
    crank, pivot, start = dice.uniform(120, 200), np.array([400.0, 0]), dice.uniform(1.6, 2.2)
    span = float(np.linalg.norm(pivot - tip((0, 0), start, crank)))
    # At rest, the coupler and the rocker lack very little of a straight line.
    coupler = dice.uniform(0.4, 0.6) * span
    rocker, limit = span - coupler + dice.choice([0.002, 0.05, 1]), (-1.0, 0.0)
    post = ((dice.uniform(120, 330), dice.uniform(150, 330)), 0, 8, 16)

    def place(value):
        pin = tip((0, 0), start + value, crank)
        reach, (x, y) = np.linalg.norm(pivot - pin), pivot - pin
        angle = math.atan2(y, x) + math.acos((coupler**2 + reach**2 - rocker**2) / (2 * coupler * reach))
        x, y = tip(pin, angle, coupler) - pivot
        return {
            "Crank": ((0, 0), start + value, crank, 12, 0),
            "Coupler": (pin, angle, coupler, 12, 1),
            "Rocker": (pivot, math.atan2(y, x), rocker, 12, 0),
            "Post": (*post, seed % 2),
        }

    rest = place(0)
    pin, knee = rest["Coupler"][0], tip(*rest["Coupler"][:3])
    joints = [
        fixed("Post"),
        hinge("Crank", (0, 0, 0), Z, limit),
        hinge("Coupler", (*pin, 0), Z, parent="Crank", passive=True),
        hinge("Rocker", (*pivot, 0), Z, passive=True),
    ]
    findings = findings_of(workspace, rest, *joints, loops=[loop("Coupler", "Rocker", metres((*knee, 20)), Z)])
    if meet(rest, DEEP):
        assert "overlap" in [finding.code for finding in findings]
    else:
        assert_same_free_range(findings, place, limit, 0.002)


@pytest.mark.parametrize("seed", seeds(4, 10))
def test_a_chain_is_warned_of_a_small_post_wherever_the_oracle_finds_it(workspace, seed):
    dice = random.Random(seed)
    limits = [(0, dice.uniform(1, 2)), (0, dice.uniform(0.6, 1.5)), (0, 60 if seed % 2 else 0)]

    def arm(shoulder, elbow, reach):
        """Only the hand, at the end of the chain, is level with the post."""
        joint = tip((0, 0), shoulder, 300)
        hand = (tip(joint, shoulder + elbow, 180 + reach), shoulder + elbow, 10, 14, 2)
        return {"Upper": ((0, 0), shoulder, 300, 20, 0), "Lower": (joint, shoulder + elbow, 260, 20, 1), "Hand": hand}

    # Within reach or a little beyond it.
    aim = [dice.uniform(0.15, 1.3) * upper for _, upper in limits]
    post = {"Post": (arm(*aim)["Hand"][0], dice.uniform(0, 1), 5, 10, 2)}
    joints = [
        fixed("Post"),
        hinge("Upper", (0, 0, 0), Z, limits[0]),
        hinge("Lower", (300, 0, 0), Z, limits[1], "Upper"),
        slide("Hand", X, limits[2], "Lower") if seed % 2 else fixed("Hand", "Lower"),
    ]
    findings = findings_of(workspace, arm(0, 0, 0) | post, *joints)
    grid = product(
        *(np.arange(0, upper + 1e-9, step) for (_, upper), step in zip(limits, (0.012, 0.03, 15), strict=True))
    )
    near = (bars for bars in (arm(*pose) | post for pose in grid) if math.dist(bars["Hand"][0], post["Post"][0]) < 35)
    assert findings or not any(meet(bars, DEEP, [("Hand", "Post")]) for bars in near)
    for finding in findings:
        shoulder, elbow, reach = (finding.pose.get(name, 0) for name in ("upper_hinge", "lower_hinge", "hand_slide"))
        assert all(
            -1e-4 <= at <= upper + 1e-4 for at, (_, upper) in zip((shoulder, elbow, 1000 * reach), limits, strict=True)
        )
        assert meet(arm(shoulder, elbow, 1000 * reach) | post, 0, [("Hand", "Post")])


@pytest.mark.parametrize("seed", seeds(2, 4))
def test_two_doors_are_narrowed_until_the_oracle_finds_them_free_together(workspace, seed):
    dice = random.Random(seed)
    apart, lengths = dice.uniform(215, 260), (dice.uniform(110, 190), dice.uniform(110, 190))
    limits = {"left_hinge": (-dice.uniform(1, 3), 0), "right_hinge": (0, dice.uniform(1, 3))}

    def place(left, right):
        up = math.pi / 2
        return {"Left": ((0, 0), up + left, lengths[0], 10), "Right": ((apart, 0), up + right, lengths[1], 10)}

    def collide(ranges, grown):
        return any(meet(place(*pose), grown) for pose in product(*(np.linspace(*ends, 40) for ends in ranges.values())))

    doors = hinge("Left", (0, 0, 0), Z, limits["left_hinge"]), hinge("Right", (apart, 0, 0), Z, limits["right_hinge"])
    findings = findings_of(workspace, place(0, 0), *doors)
    free = limits | {name: ends for finding in findings for name, ends in finding.free_ranges.items()}
    assert not collide(free, DEEP)
    assert not findings or collide(free, 2 * NEAR)
