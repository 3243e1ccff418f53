"""Which pictures show a judge how an asset works: its poses, and whatever those hide or leave too small."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...asset.phrases import listing
from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.solids import solid_of
from ...geometry.transforms import transformed
from ...motion.mechanism import Mechanism
from ..modelling.resurfacing import resurfaced
from .cameras import OTHER_ANGLES, Angle, camera_axes, hero_angle
from .demo_poses import Values, limit_values
from .stage import Stage

MAX_DETAILS = 3
GRID = 48  # cells across a picture, in which depths are compared
HIDDEN, SEEN = 0.3, 0.55  # shares of a part's outline
SMALL = 0.12  # of the asset's size
# By the axis that is cut across: where the camera stands, and the side that is taken away.
CUTAWAYS = ((Angle(72, 14), (1, 0, 0)), (Angle(18, 14), (0, -1, 0)), (Angle(20, 62), (0, 0, 1)))


@dataclass(frozen=True, eq=False)
class Exhibit:
    caption: str
    values: Values
    angle: Angle
    focus: tuple[str, ...] = ()  # the instances that fill the picture, if not all
    cut: dict[str, Mesh] | None = None  # what is left of each instance


def exhibits_of(stage: Stage, mechanism: Mechanism) -> list[Exhibit]:
    hero, poses = hero_angle(stage.extents), limit_values(mechanism)
    exhibits = [Exhibit(f"At the limit: {_named(mechanism, values)}", values, hero) for values in poses]
    if poses:
        # From the other side, since an open door hides the inside from one side only.
        half = mechanism.with_requirements({name: value / 2 for name, value in poses[0].items()})
        exhibits.insert(
            1, Exhibit(f"Half way: {_named(mechanism, half)}", half, Angle(-hero.azimuth - 25, hero.elevation))
        )
    return exhibits + _Details(stage, mechanism, exhibits).chosen()


def _named(mechanism: Mechanism, values: Values) -> str:
    instances = mechanism.assembly.instances
    return listing((instances[mechanism.joints[name].child].part.name for name in values), 4)


class _Details:
    def __init__(self, stage: Stage, mechanism: Mechanism, shown: list[Exhibit]) -> None:
        self._stage, self._mechanism, self._assembly, self._shown = stage, mechanism, mechanism.assembly, shown
        hero = hero_angle(stage.extents)
        self._angles = [hero, Angle(-hero.azimuth, hero.elevation), *OTHER_ANGLES[2:3], *OTHER_ANGLES[5:]]
        self._depths: dict[str, dict[str, Array]] = {}

    def chosen(self) -> list[Exhibit]:
        """Cutaways first, then joints that others hide, then close-ups; of a kind, the larger part first."""
        assembly, firsts = self._assembly, dict[str, str]()
        for name in sorted(assembly.meshes, key=lambda name: -assembly.instances[name].box.volume):
            firsts.setdefault(assembly.instances[name].part.name, name)
        found = sorted((ranked for name in list(firsts.values())[:40] for ranked in self._of(name)), key=lambda x: x[0])
        cutaways = [name for rank, name in found if rank == 0]
        details = [self._cutaway(name, False) for name in cutaways[:1]]
        if cutaways and self._mechanism.chain(cutaways[0])[-1].joint.type != "continuous":  # a drum looks the same
            details.append(self._cutaway(cutaways[0], True))
        details += [self._alone(name, is_close=rank > 1) for rank, name in found if rank][:MAX_DETAILS]
        return details[:MAX_DETAILS]

    def _of(self, name: str) -> Iterator[tuple[int, str]]:
        mechanism, values = self._mechanism, self._moved(name)
        is_small = 2 * self._assembly.instances[name].box.half.max() < SMALL * self._assembly.size
        if not values or not (name in mechanism.bodies or name in self._assembly.flexible):
            if is_small and self._best_view(name, {})[0] > HIDDEN:
                yield 3, name
            return
        seen = max(self._share(name, one.values, one.angle) for one in self._shown)
        if seen < SEEN and max(seen, self._best_view(name, values)[0]) < HIDDEN:
            yield 0, name
        elif is_small:
            yield 2, name
        elif seen < HIDDEN:
            yield 1, name

    def _moved(self, name: str) -> Values:
        """The pose in which its own driver, alone, is at its further limit."""
        mechanism = self._mechanism
        drivers = [driver for motion in mechanism.chain(name)[-1:] for driver in mechanism.drivers_of(motion.joint)]
        return next(iter(limit_values(mechanism, drivers[:1])), {})

    def _share(self, name: str, values: Values, angle: Angle) -> float:
        """Of its outline, that no other instance covers."""
        if (key := repr((values, angle))) not in self._depths:
            points = self._stage.surfaces(self._mechanism.poses(values))
            seen = {name: cloud @ camera_axes(angle) for name, cloud in points.items()}
            low = np.min([cloud.min(axis=0) for cloud in seen.values()], axis=0)
            cell = np.max([cloud.max(axis=0) - low for cloud in seen.values()], axis=0)[:2].max() / (GRID - 1) + 1e-9
            depths = self._depths[key] = {"": np.full(GRID * GRID, -np.inf)}
            for other, cloud in seen.items():
                depths[other] = scaled = (cloud - low) / cell
                np.maximum.at(depths[""], scaled[:, :2].astype(int) @ (GRID, 1), scaled[:, 2])
        own, nearest = self._depths[key][name], self._depths[key][""]
        cells = own[:, :2].astype(int) @ (GRID, 1)
        return len(np.unique(cells[own[:, 2] >= nearest[cells] - 1])) / len(np.unique(cells))

    def _best_view(self, name: str, values: Values) -> tuple[float, Angle]:
        best = 0.0, self._angles[0]
        for angle in self._angles:
            if (share := self._share(name, values, angle)) > best[0] + 0.15:
                best = share, angle
            if best[0] > SEEN:
                break
        return best

    def _alone(self, name: str, is_close: bool) -> Exhibit:
        values, part = self._moved(name), self._assembly.instances[name].part.name
        caption = f"Close-up of {part}" if is_close else f"{part}"
        caption += f", with only {_named(self._mechanism, values)} moved" if values else ""
        return Exhibit(caption, values, self._best_view(name, values)[1], (name,) if is_close else ())

    def _cutaway(self, name: str, moved: bool) -> Exhibit:
        """Across its joint's axis, through its middle. What moves with it stays whole."""
        mechanism, assembly, motion = self._mechanism, self._assembly, self._mechanism.chain(name)[-1]
        along = int(np.abs(motion.axis).argmax())
        angle, normal = CUTAWAYS[int(along == 0) if motion.is_straight else along]
        values = self._moved(name)
        whole = {body for one in mechanism.moved_by(values) for body in mechanism.carried[one.joint.name]}
        poses = mechanism.poses(values if moved else {})
        middle, left = transformed(assembly.instances[name].box.center, poses[name]), {}
        bent = self._stage.bent(poses)
        for other, mesh in assembly.meshes.items():
            matrix = poses[other] @ assembly.instances[other].matrix
            if other in assembly.flexible and other != name:
                kept = _faces_behind(mesh, (transformed(bent.get(other, mesh).vertices, matrix) - middle) @ normal)
            elif other == name or mechanism.body_of[other] in whole:
                kept = mesh
            else:
                kept = _behind(mesh, matrix, middle, np.array(normal))
            if kept:
                left[other] = kept
        caption = f"Cut open to show {assembly.instances[name].part.name}, {'at its limit' if moved else 'at rest'}"
        return Exhibit(caption, values if moved else {}, angle, cut=left)


def _faces_behind(mesh: Mesh, heights: Array) -> Mesh | None:
    """With all its vertices, since the skin bends them by number."""
    kept = heights[mesh.triangles].mean(axis=1) <= 0
    faces = mesh.triangles[kept], mesh.normals[kept], mesh.regions[kept]
    return Mesh(mesh.vertices, *faces, mesh.region_names) if kept.any() else None


def _behind(mesh: Mesh, matrix: Array, point: Array, normal: Array) -> Mesh | None:
    heights = (transformed(mesh.vertices, matrix) - point) @ normal
    if heights.max() <= 0 or heights.min() >= 0:
        return mesh if heights.max() <= 0 else None
    inwards = -matrix[:3, :3].T @ normal
    offset = float(inwards @ transformed(point, np.linalg.inv(matrix)))
    pieces = (piece.trim_by_plane(tuple(inwards), offset) for piece in solid_of(mesh).pieces)
    kept = [piece for piece in pieces if not piece.is_empty()]
    return resurfaced(kept, replace(mesh, uv_maps={}, colors={})) if kept else None
