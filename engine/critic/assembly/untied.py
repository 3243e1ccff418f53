"""`untied`: a flexible part that a body would leave behind."""

from collections.abc import Iterator

import numpy as np

from ...asset.assembly import Assembly
from ...asset.finding import Caused, Finding
from ...asset.phrases import listing, millimetres, place
from ...asset.ties import ends_of, ties_of
from ...geometry.arrays import point_of, spread
from ...geometry.transforms import transformed
from ...motion.joint_tree import JointTree
from ...substrate.workspace import Workspace
from ...tools.flexible.contact import contact_distances
from ...tools.flexible.skins import gaps_to

PROBES = 500  # vertices, from which a gap is measured for its message


def find_untied(workspace: Workspace, assembly: Assembly) -> Iterator[Caused]:
    for name in filter(assembly.meshes.__contains__, assembly.flexible):
        tree, part = JointTree(assembly.rigid), assembly.instances[name].part
        gaps = {body: contact_distances(workspace, assembly, name, names).min() for body, names in tree.bodies.items()}
        # Each copy of a spring has a lever of its own; but one canopy lies on every rib.
        enough = any if part.instances or ends_of(assembly, name) is not None else all
        for copies in (ties := ties_of(assembly, name)).values():
            built = [one for one in copies if not set(tree.bodies[tree.body_of[one]]) & set(assembly.unbuilt)]
            missed = [one for one in built if np.isinf(gaps[tree.body_of[one]]) and one in assembly.meshes]
            if missed and not enough(one not in missed for one in copies):
                yield (part.name, assembly.instances[missed[0]].part.name), _out_of_reach(assembly, name, missed)
        tied = {tree.body_of[one] for copies in ties.values() for one in copies}
        if touched := [body for body, gap in gaps.items() if gap <= assembly.tolerance and body not in tied]:
            message = (
                f"{name} touches {listing(touched)}, and will not follow, since it is not tied there. "
                "If it is fastened there, add that part to its `ties`; or else leave room."
            )
            yield (
                part.name,
                Finding(code="untied", severity="warning", parts=(name, *touched), message=message, agent="build"),
            )


def _out_of_reach(assembly: Assembly, name: str, missed: list[str]) -> Finding:
    instance, vertices = assembly.instances[name], assembly.meshes[name].vertices
    points = transformed(vertices[spread(len(vertices), PROBES)], instance.matrix)
    gaps, tie = min(((gaps_to(assembly, points, one), one) for one in missed), key=lambda found: found[0].min())
    message = (
        f"{name} is tied to {tie}, but its nearest point, at {place(points[gaps.argmin()])}, is about "
        f"{millimetres(gaps.min())} away, so it would stay behind. Make them touch wherever they are fastened."
    )
    return Finding(
        code="untied",
        severity="error",
        parts=(name, tie),
        message=message,
        depth=float(gaps.min()),
        location=point_of(points[gaps.argmin()]),
        mend=(instance.part.name, assembly.instances[tie].part.name),
    )
