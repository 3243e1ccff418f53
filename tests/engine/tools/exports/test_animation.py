import numpy as np
import pytest
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.exports.animation import clips_of
from opentopos.tests.support.machines import cupboard, gears
from opentopos.tests.support.mechanisms import four_bar, with_joint


def clips(assembly):
    mechanism = Mechanism(assembly)
    return {clip.name: clip.tracks for driver in mechanism.drivers for clip in clips_of(mechanism, driver)}


def test_closing_undoes_opening_with_what_the_joint_requires():
    found = clips(cupboard())
    assert list(found) == ["hinge_open", "hinge_close", "slide_open", "slide_close"]
    opening = found["slide_open"]
    assert (opening["slide"][0], opening["hinge"][0], opening["slide"][-1]) == (0, 0, 0.2)
    assert (opening["hinge"][opening["slide"] > 0] >= 1.6 - 1e-9).all()
    assert all(found["slide_close"][name] == pytest.approx(track[::-1]) for name, track in opening.items())


def test_a_joint_that_goes_both_ways_opens_to_its_further_limit_and_has_clips_for_the_other():
    found = clips(with_joint(cupboard(), "slide", limit=(-0.2, 0.05), requires=None))
    assert (found["slide_open"]["slide"][-1], found["slide_open_reverse"]["slide"][-1]) == (-0.2, 0.05)
    assert found["slide_close_reverse"]["slide"][[0, -1]].tolist() == [0.05, 0]


@pytest.mark.parametrize("build", [four_bar, gears])
def test_a_loop_moves_every_follower_and_ends_as_it_began(build):
    ((name, tracks),) = clips(build()).items()
    assert name.endswith("_loop")
    assert tracks.keys() == Mechanism(build()).motions.keys()
    assert [np.sin((track[-1] - track[0]) / 2) for track in tracks.values()] == pytest.approx(
        [0] * len(tracks), abs=1e-4
    )
