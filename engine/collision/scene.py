"""What all checks of one assembly share: its bodies as shapes, its tolerances, and the store of earlier results."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from ..asset.assembly import Assembly
from ..geometry.arrays import Array
from ..geometry.bounds import bounds_around, grown, point_bounds
from ..geometry.solids import SHEET_THICKNESS, solid_of
from ..geometry.transforms import transformed
from ..motion.mechanism import Mechanism
from ..substrate.cache import Cache
from ..substrate.files import digest
from ..substrate.workspace import Workspace
from .shapes import Shape, boxes_of

T = TypeVar("T")


class Scene:
    def __init__(self, workspace: Workspace, assembly: Assembly) -> None:
        self.whole, assembly = assembly, assembly.rigid
        self.workspace, self.assembly, self.cache = workspace, assembly, Cache(workspace, "checks")
        self.mechanism = Mechanism(assembly)
        self.tolerance = assembly.tolerance
        self.joint_gap = assembly.joint_gap
        self.problems = {name: self._problems(name) for name in assembly.instances if name in assembly.meshes}
        self.shapes = {name: self._shape(name) for name, problems in self.problems.items() if not problems}
        self._keys = {
            name: digest(name, assembly.meshes[name].digest, rounded(assembly.instances[name].matrix))
            for name in self.shapes
        }
        members = {body: [n for n in names if n in self.shapes] for body, names in self.mechanism.bodies.items()}
        self.bodies = {body: [self.shapes[name] for name in names] for body, names in members.items() if names}
        self.body_boxes = {body: bounds_around(boxes_of(shapes)) for body, shapes in self.bodies.items()}

    def _problems(self, name: str) -> list[str]:
        mesh = self.assembly.meshes[name]
        return self.cache.value(list[str], ("problems", mesh.digest), lambda: list(solid_of(mesh).problems))

    def _shape(self, name: str) -> Shape:
        """It must not refer to the scene: the garbage collector can't see how much memory such a cycle holds."""
        mesh, matrix = self.assembly.meshes[name], self.assembly.instances[name].matrix
        box = grown(point_bounds(transformed(mesh.vertices, matrix)), SHEET_THICKNESS / 2)
        return Shape(name, lambda: solid_of(mesh).manifold.transform(np.ascontiguousarray(matrix[:3])), box)

    def is_complete(self, body: str) -> bool:
        solid = [name for name in self.mechanism.bodies[body] if not self.assembly.instances[name].part.empty]
        return 0 < len(self.bodies.get(body, ())) == len(solid)

    def part_of(self, instance: str) -> str:
        return self.assembly.instances[instance].part.name

    def parts_of(self, instances: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.part_of, instances)))

    def key_of(self, shapes: Iterable[Shape]) -> list[str]:
        return [self._keys[shape.name] for shape in shapes]

    def remembered(self, kind: type[T], inputs: tuple[Any, ...], measure: Callable[[], list[T]]) -> list[T]:
        """The result of an earlier measurement with these inputs, or else of this one."""
        return self.cache.value(list[kind], (self.tolerance, *inputs), measure)  # type: ignore[valid-type]


def rounded(matrices: Array) -> str:
    """A cache key that ignores rounding noise."""
    return digest((matrices.round(8) + 0.0).tobytes())
