"""Each driver swept through its travel, alone."""

from collections.abc import Iterator, Mapping, Sequence

from ..asset.design import Joint
from ..asset.finding import Finding, narrowest
from ..motion.trajectory import Path
from .contacts import Clash, Pair, first_clash, pairs_along
from .scene import Scene


class Travel:
    """How far each driver is free to go. The ranges shrink as clashes are found."""

    def __init__(self, scene: Scene, overlapping: Sequence[Pair], open_loops: Sequence[Finding]) -> None:
        self.scene = scene
        self._overlapping = {frozenset(pair) for pair in overlapping}
        self.designed = {driver.name: scene.mechanism.swept_travel(driver) for driver in scene.mechanism.drivers}
        # Where a loop is open, the poses mean nothing.
        self.ranges = narrowest([self.designed, *(finding.free_ranges for finding in open_loops)])
        self.paths: list[Path] = []
        self.clashes: list[Clash] = []
        for driver in scene.mechanism.drivers:
            for end in self.ends(driver):
                if path := self.path(driver, end, {}):
                    self.paths.append(path)
                    pairs = [pair for pair in pairs_along(scene, path) if self.is_clear_at_rest(pair)]
                    for clash in filter(None, (first_clash(scene, path, pair) for pair in pairs)):
                        self.clashes.append(clash)
                        if clash.is_measured:
                            self.narrow(driver.name, end, clash.free)

    def is_clear_at_rest(self, pair: Pair) -> bool:
        return frozenset(pair) not in self._overlapping

    def spins_freely(self, driver: Joint) -> bool:
        return not self.scene.mechanism.limit_of(driver) and self.ranges[driver.name] == self.designed[driver.name]

    def ends(self, driver: Joint) -> Iterator[float]:
        """Lazy, because a wheel that turns freely one way need not be tried the other."""
        if upper := self.ranges[driver.name][1]:
            yield upper
        if (lower := self.ranges[driver.name][0]) and not self.spins_freely(driver):
            yield lower

    def narrow(self, driver: str, end: float, free: float) -> None:
        lower, upper = self.ranges[driver]
        self.ranges[driver] = (lower, min(upper, free)) if end > 0 else (max(lower, free), upper)

    def path(self, driver: Joint, end: float, held: Mapping[str, float]) -> Path | None:
        """With every `requires` met; None if they forbid the driver to go from 0 to `end` with the others held."""
        mechanism = self.scene.mechanism
        met = mechanism.with_requirements({**held, driver.name: end})
        if met.pop(driver.name) != end or mechanism.with_requirements({**met, driver.name: 0.0})[driver.name]:
            return None
        return Path(mechanism, driver.name, end, {name: value for name, value in met.items() if value})
