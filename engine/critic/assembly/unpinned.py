"""`floating`, for a loop: its two bodies are apart, with no pin between them."""

from collections.abc import Iterator

import numpy as np

from ...asset.design import Loop
from ...asset.finding import Caused, Finding
from ...asset.phrases import millimetres, place
from ...collision.proximity import nearest_of, within
from ...collision.scene import Scene
from ...geometry.arrays import cross
from ...geometry.transforms import IDENTITY


def find_unpinned(scene: Scene) -> Iterator[Caused]:
    body_of = scene.mechanism.body_of
    for loop in scene.assembly.loops:
        bodies = _on_axis(scene, loop)
        if not all(map(scene.is_complete, bodies)):
            continue
        # Several links may share one pin, so the two can be joined through a third.
        joined = [body_of[loop.a]]
        for body in joined:
            joined += [other for other in bodies if other not in joined and _touch(scene, body, other)]
        if body_of[loop.b] not in joined:
            gap = nearest_of(scene.bodies[body_of[loop.a]], scene.bodies[body_of[loop.b]])[0]
            message = (
                f"Nothing joins {loop.a} to {loop.b}: they are {millimetres(gap)} apart. "
                f"Give one a pin that reaches the other, on their loop's axis through {place(loop.origin_xyz)}."
            )
            parts, fix = (loop.a, loop.b), scene.parts_of((loop.a, loop.b))
            fields = {"parts": parts, "location": loop.origin_xyz, "mend": fix}
            yield fix, Finding(code="floating", severity="error", message=message).model_copy(update=fields)


def _on_axis(scene: Scene, loop: Loop) -> list[str]:
    """The bodies of all loops and hinges that share its axis."""
    hinges = (
        (m.joint.parent, m.joint.child, m.origin, m.axis) for m in scene.mechanism.motions.values() if not m.slides
    )
    pins = ((one.a, one.b, np.array(one.origin_xyz), np.array(one.axis)) for one in scene.assembly.loops)
    names = []
    for a, b, origin, axis in (*pins, *hinges):
        if np.linalg.norm(cross(np.array([origin - loop.origin_xyz, loop.axis]), axis), axis=1).max() < scene.tolerance:
            names += [a, b]
    return list(dict.fromkeys(scene.mechanism.body_of[name] for name in names))


def _touch(scene: Scene, body: str, other: str) -> bool:
    return bool(within(scene.bodies[body], scene.bodies[other], IDENTITY[None], scene.joint_gap)[0])
