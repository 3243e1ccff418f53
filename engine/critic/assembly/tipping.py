"""`tipping`: a floor-standing asset whose centre of mass, at rest, is not over its feet."""

from collections.abc import Iterator

from ...asset.finding import Caused, Finding
from ...asset.phrases import millimetres, place
from ...collision.scene import Scene
from ...geometry.arrays import point_of
from ...tools.physics.stability import stance_of

MAX_LIFT = 0.05  # as a share of its height: an asset that starts higher above the floor isn't standing on it


def find_tipping(scene: Scene) -> Iterator[Caused]:
    assembly = scene.whole
    if assembly.design.mounting != "floor" or assembly.unbuilt or any(scene.problems.values()):
        return
    if scene.assembly.floor > max(MAX_LIFT * assembly.bounds[1, 2], scene.joint_gap):
        return
    stance = stance_of(scene.workspace, assembly, {})
    if stance.margin < -scene.tolerance:
        message = (
            f"The asset would tip over: its centre of mass, at {place(stance.center)}, is "
            f"{millimetres(-stance.margin)} outside what it stands on. Widen the base or give it a larger `mass`; or, "
            "if it is not meant to stand, set the design's mounting to wall or handheld."
        )
        finding = Finding(
            code="tipping",
            # A design that names no mounting may not be meant for a floor.
            severity="error" if "mounting" in assembly.design.model_fields_set else "warning",
            parts=stance.feet,
            message=message,
            location=point_of(stance.center),
            agent="build",
        )
        yield None, finding
