"""The instances that a flexible instance is tied to, and the ends of one that stays straight."""

import numpy as np

from ..geometry.arrays import Array
from ..geometry.transforms import transformed
from .assembly import Assembly


def ties_of(assembly: Assembly, name: str) -> dict[str, list[str]]:
    """The copies of each tie, by the name that the design gives it; then its parent. A deleted tie is left out."""
    flexible, rigid = assembly.instances[name].part.flexible, assembly.rigid.instances
    names = [*(flexible.ties if flexible else ()), *(j.parent for j in assembly.joints if j.child == name)]
    copies = {tie: [other for other, one in rigid.items() if tie in (other, one.part.name)] for tie in names}
    return {tie: found for tie, found in copies.items() if found}


def ends_of(assembly: Assembly, name: str) -> Array | None:
    """(2, 3), in the world at rest."""
    instance = assembly.instances[name]
    ends = instance.part.flexible and instance.part.flexible.ends
    return transformed(np.array(ends), instance.matrix) if ends else None
