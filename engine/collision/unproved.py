"""The pairs of bodies that the sweeps have not proved clear in every pose. No others need contact in a simulator."""

from dataclasses import dataclass

from .broad_phase import Pair
from .combinations import Combinations
from .free_travel import FreeTravel
from .scene import Scene


@dataclass(frozen=True)
class Unproved:
    pair: Pair
    collides: bool  # when one joint alone moves; or else only with several, or when a `requires` is ignored


def unproved_pairs(scene: Scene, searched: FreeTravel | None = None) -> list[Unproved]:
    """`searched` is given by a check that has made all the searches already."""

    def find() -> list[Unproved]:
        travel = searched or _search(scene)
        colliding = {frozenset(collision.pair) for collision in travel.collisions}
        pairs = {frozenset(pair) for pair in (*travel.unproved, *(p for p in travel.pairs if _is_gated(scene, p)))}
        return [Unproved((a, b), frozenset((a, b)) in colliding) for a, b in sorted(map(sorted, pairs))]

    return scene.remembered(Unproved, ("unproved", scene.assembly.digest), find) if scene.bodies else []


def _search(scene: Scene) -> FreeTravel:
    combinations = Combinations(FreeTravel(scene, (), ()))
    for _ in (*combinations.side_by_side(), *combinations.in_series()):
        pass
    return combinations.travel


def _is_gated(scene: Scene, pair: Pair) -> bool:
    """As a tray is by its door: the two are only known to be clear while the door is open."""
    drivers = scene.mechanism.drivers_between(*pair)
    names = {driver.name for driver in drivers}
    return len(names) > 1 and any(names & scene.mechanism.prerequisites(driver).keys() for driver in drivers)
