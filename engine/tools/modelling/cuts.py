"""The cuts that the engine makes itself: missing bores, then the paths of the parts named in `clear_of`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from manifold3d import Manifold
from pydantic import TypeAdapter

from ...asset.assembly import Assembly
from ...asset.finding import Caused, Finding, merged
from ...asset.phrases import millimetres, vector
from ...geometry.arrays import Array, point_of
from ...geometry.bounds import grown, transformed_bounds
from ...geometry.mesh import Mesh
from ...geometry.solids import bounds_of, cropped
from ...geometry.transforms import transformed
from ...motion.mechanism import Mechanism
from ...motion.trajectory import paths_between
from ...substrate.cache import Cache, packed, unpacked
from ...substrate.progress import checkpoint, counting
from ...substrate.workspace import Workspace
from ..flexible.skins import bendable_meshes
from .bores import HELD, SLENDER, BoreFinder
from .carving import Carving, cut_meshes
from .coaxial_pairs import CoaxialPair, coaxial_pairs
from .swept_volume import swept_volume

PATH_CLEARANCE = 0.3  # in tolerances; under a bore's, so that a part keeps the pin that its neighbour was bored for
MOST_FOR_A_BORE = 0.9  # of its volume: a cylinder drawn solid is mostly bore
MOST_OTHERWISE = 0.5
FEW_NEIGHBOURS = 8
_REFUSALS = {
    "too much": f"that would remove over {MOST_OTHERWISE:.0%} of it",
    "splits": "that would split it into pieces",
    "unmeasurable": "some of its faces form no solid",
}
_RECORD = TypeAdapter(tuple[dict[str, int], list[Finding]])  # which of the stored meshes each cut instance has


def cut_clearances(workspace: Workspace, assembly: Assembly) -> tuple[Assembly, list[Finding]]:
    """The assembly with its cut and its bendable meshes, and warnings that say what was cut and what could not be."""

    def compute() -> dict[str, Array]:
        cuts = _Cuts(assembly.rigid)
        findings = merged([*cuts.cut_bores(), *cuts.cut_paths()])
        meshes, rows = cut_meshes(cuts.carvings)
        files = [_RECORD.dump_json((rows, findings)), *(mesh.to_bytes() for mesh in meshes)]
        return packed("files", [np.frombuffer(file, np.uint8) for file in files])

    record, *files = unpacked("files", Cache(workspace, "cuts").arrays([assembly.digest], compute))
    rows, findings = _RECORD.validate_json(record.tobytes())
    meshes = [Mesh.from_bytes(file.tobytes(), "A part with its bores cut") for file in files]
    changed = {name: meshes[row] for name, row in rows.items()} | bendable_meshes(assembly)
    return replace(assembly, meshes={**assembly.meshes, **changed}) if changed else assembly, findings


@dataclass(frozen=True, eq=False)
class _Cut:
    host: str
    cutter: Manifold  # in the host's frame
    most: float
    pair: CoaxialPair
    warning: Caused


class _Cuts:
    """All of a host's cuts are tried at once, since one after another takes time with the square of their number."""

    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._mechanism = assembly, Mechanism(assembly)
        parts = {name: instance.part for name, instance in assembly.instances.items()}
        self.carvings = {
            n: Carving(mesh, parts[n].may_cut or parts[n].is_original) for n, mesh in assembly.meshes.items()
        }
        self._to_own = cache(lambda name: np.linalg.inv(assembly.instances[name].matrix))

    def _part(self, name: str) -> str:
        return self._assembly.instances[name].part.name

    def cut_bores(self) -> Iterator[Caused]:
        made = list(self._bore(list(coaxial_pairs(self._mechanism))))
        # One bore can uncover another: a wheel's recess, once the wheel is clear of its axle.
        made += self._bore(list(dict.fromkeys(cut.pair for cut in made)))
        return (cut.warning for cut in made)

    def _bore(self, pairs: list[CoaxialPair]) -> Iterator[_Cut]:
        solids, by_host = self._solids(pairs), defaultdict(list)
        for pair in counting("Finding missing bores", pairs):
            for choices in self._choices(pair, solids):
                by_host[choices[0].host].append(choices)
        for host, wanted in by_host.items():
            best = [choices[0] for choices in wanted]
            if len(best) > 1 and self._is_cut(host, best):
                yield from best
                continue
            for choices in counting("Cutting bores", wanted):
                if made := next((cut for cut in choices if self._is_cut(cut.host, [cut])), None):
                    yield made

    def _is_cut(self, host: str, cuts: list[_Cut]) -> bool:
        most = min(cut.most for cut in cuts)
        return self.carvings[host].cut([cut.cutter for cut in cuts], most, has_core=True) == "cut"

    def _solids(self, pairs: list[CoaxialPair]) -> dict[tuple[CoaxialPair, str], Manifold]:
        """Of an instance with many neighbours, each gets only what is near enough to tell a shaft from a drum."""
        assembly, regions = self._assembly, defaultdict[str, dict[CoaxialPair, Array]](dict)
        for pair in pairs:
            for name, other in (pair.names, pair.names[::-1]):
                to_own = self._to_own(name) @ assembly.instances[other].matrix
                bounds = transformed_bounds(assembly.meshes[other].bounds, to_own)
                regions[name][pair] = grown(bounds, SLENDER / 2 * np.ptp(bounds, axis=0).max() + np.ptp(pair.travel))
        solids: dict[tuple[CoaxialPair, str], Manifold] = {}
        for name, near in regions.items():
            checkpoint()
            solid, count = self.carvings[name].solid, len(near)
            pieces = cropped(solid, np.array(list(near.values()))) if count > FEW_NEIGHBOURS else [solid] * count
            solids |= {(pair, name): piece for pair, piece in zip(near, pieces, strict=True)}
        return solids

    def _choices(self, pair: CoaxialPair, solids: dict[tuple[CoaxialPair, str], Manifold]) -> Iterator[list[_Cut]]:
        to_own = {name: self._to_own(name) @ pair.frame for name in pair.names}
        first, second = (solids[pair, name].transform(np.linalg.inv(to_own[name])[:3]) for name in pair.names)
        for bores in BoreFinder((first, second), pair, self._assembly).choices():
            cuts = []
            for bore in bores:
                host, pin = pair.names[bore.host], pair.names[1 - bore.host]
                place = point_of(transformed(bounds_of(bore.cutter).mean(axis=0), pair.frame), 4)
                message = (
                    f"{self._part(host)} had no bore for {self._part(pin)} at {vector(place)}: the engine cut one to "
                    f"fit {millimetres(bore.width)} across, with clearance."
                )
                warning = self._warning("bore_cut", host, pin, message, joint=pair.joint, location=place)
                most = MOST_FOR_A_BORE if bore.held >= HELD else MOST_OTHERWISE
                cuts.append(_Cut(host, bore.cutter.transform(to_own[host][:3]), most, pair, warning))
            yield cuts

    def cut_paths(self) -> Iterator[Caused]:
        assembly, copies = self._assembly, defaultdict(list)
        for name in assembly.instances:
            for alias in {name, self._part(name)}:
                copies[alias].append(name)
        flexible = (part for part in assembly.design.parts if part.flexible)
        copies.update({name: [] for part in flexible for name in (part.name, *part.instance_names)})
        for host, mesh in assembly.meshes.items():
            for name in dict.fromkeys((*assembly.instances[host].part.clear_of, *mesh.clear_of)):
                if name in copies:
                    yield from self._cut_clear(host, [m for m in copies[name] if m != host and m in assembly.meshes])
                else:
                    message = f"{self._part(host)}'s script keeps clear of {name[:60]!r}, but no part has that name."
                    yield message, self._warning("clearance_refused", host, host, message)[1]

    def _cut_clear(self, host: str, movers: list[str]) -> Iterator[Caused]:
        carving, clearance, cutters = self.carvings[host], PATH_CLEARANCE * self._assembly.tolerance, {}
        for mover in counting("Cutting clearances", movers):
            paths = paths_between(self._mechanism, host, mover, clearance / 4)
            volume = swept_volume(self.carvings[mover].pieces, paths, clearance, carving.mesh.bounds)
            if not volume.is_empty():
                cutters[mover] = volume
        cutters = carving.reaching(cutters)
        at_once = len(cutters) > 1 and carving.cut(list(cutters.values()), MOST_OTHERWISE) == "cut"
        for mover in counting("Cutting clearances", cutters):
            outcome = "cut" if at_once else carving.cut([cutters[mover]], MOST_OTHERWISE)
            part, other = self._part(host), self._part(mover)
            if outcome == "cut":
                room = f"the room that {other} needs out of {part}, with {millimetres(clearance)} of clearance"
                yield self._warning("clearance_cut", host, mover, f"The engine cut {room}.")
            elif outcome != "untouched":
                reason = f"{_REFUSALS[outcome]}. Model the opening in {part} itself"
                yield self._warning("clearance_refused", host, mover, f"{part} was not cut clear of {other}: {reason}.")

    def _warning(self, code: str, host: str, other: str, message: str, **fields: Any) -> Caused:
        parts, fix = tuple(dict.fromkeys((host, other))), (self._part(host),)
        finding = Finding(code=code, severity="warning", parts=parts, message=message, mend=fix, **fields)
        return (self._part(host), self._part(other)), finding
