"""All the checks of an assembly, in order."""

from collections.abc import Iterator
from itertools import chain

from ...asset.assembly import Assembly
from ...asset.finding import Caused, Finding, merged
from ...collision.free_travel import FreeTravel
from ...collision.scene import Scene
from ...collision.unproved import unproved_pairs
from ...substrate.workspace import Workspace
from ..design.loop_open import check_loops
from .collision import find_collisions
from .detached import find_detached
from .embedded import find_embedded
from .floating import find_floating
from .overlap import find_overlaps
from .tipping import find_tipping
from .unpinned import find_unpinned
from .untied import find_untied


def check_assembly(workspace: Workspace, assembly: Assembly) -> list[Finding]:
    """Errors first. Instances without a mesh are left out, along with what depends on them."""
    scene, open_loops = Scene(workspace, assembly), check_loops(assembly)
    if not scene.bodies:
        return merged(_unusable(scene)) + open_loops
    overlaps = find_overlaps(scene)
    travel = FreeTravel(scene, overlaps, open_loops)
    in_motion = [*find_collisions(scene, travel), *find_detached(scene, travel)]  # these narrow the free ranges
    unproved_pairs(scene, travel)  # stored for the exports
    caused = chain(
        _unusable(scene),
        find_floating(scene, travel),
        find_unpinned(scene),
        *overlaps.values(),
        in_motion,
        find_embedded(scene),
        find_tipping(scene),
        find_untied(workspace, assembly),
    )
    return sorted(merged(caused) + open_loops, key=lambda finding: not finding.is_error)


def _unusable(scene: Scene) -> Iterator[Caused]:
    for instance, problems in scene.problems.items():
        if problems:
            part = scene.part_of(instance)
            message = f"{part} can't be measured: {'; '.join(problems[:3])}. Build it from closed solids."
            yield part, Finding(code="part_error", severity="error", parts=(part,), message=message, mend=(part,))
