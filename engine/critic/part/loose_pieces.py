"""`floating`, as far as one part shows it: pieces that neither the rest of it nor any neighbour could hold."""

from collections.abc import Iterator

import numpy as np

from ...asset.assembly import Assembly
from ...asset.phrases import counted, millimetres, spans
from ...collision.box_layout import BoxLayout
from ...collision.proximity import nearest_of
from ...collision.shapes import Shape, boxes_of
from ...collision.support import touching_groups
from ...geometry.bounds import bounds_around
from ...geometry.mesh import Mesh
from ...geometry.solids import solid_of

MAX_LISTED = 4
TWIN = 0.25  # of the largest piece's volume: a second wheel rides on the parent body, but a handle doesn't


def check_loose_pieces(assembly: Assembly, part: str, mesh: Mesh) -> list[str]:
    loose = list(_loose(assembly, part, mesh))
    more = len(loose) - MAX_LISTED
    return loose[:MAX_LISTED] + [f"It has {counted(more, 'more loose piece')}."] * (more > 0)


def _loose(assembly: Assembly, part: str, mesh: Mesh) -> Iterator[str]:
    islands = [shape for shape in Shape.of(part, solid_of(mesh).manifold).islands if shape.manifold.volume() > 0]
    groups = touching_groups(islands, assembly.tolerance) if len(islands) > 1 else []
    if len(groups) < 2:
        return
    volumes = np.array([sum(shape.manifold.volume() for shape in group) for group in groups])
    main, layout = groups[volumes.argmax()], BoxLayout(assembly)
    name = next(name for name, instance in assembly.instances.items() if instance.part.name == part)
    for group, volume in zip(groups, volumes, strict=True):
        bounds, is_twin = bounds_around(boxes_of(group)), volume >= TWIN * volumes.max()
        if group is main or (is_twin and layout.rides_on_parent(name, bounds)):
            continue
        # A detail that narrowly misses the bulk of its part was meant to touch it, whatever else is near.
        may_be_held, is_detail = layout.meets_own_body(name, bounds), not is_twin and volumes.max() > volumes.sum() / 2
        gap = nearest_of(group, main)[0] if is_detail or not may_be_held else np.inf
        if not may_be_held or gap <= assembly.joint_gap:
            yield f"The piece at {spans(bounds)} floats {millimetres(gap)} from the rest: sink it into what holds it."
