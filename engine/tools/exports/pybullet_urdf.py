"""`--for pybullet`: a URDF that moves with PyBullet's self-collision switched on."""

import zlib
from pathlib import Path

from ...substrate.workspace import Workspace
from .description import write_description
from .mesh_files import MeshFiles
from .model import Model
from .stamps import Export
from .urdf import Urdf

FREE_BITS = range(6, 31)  # Bullet has its own uses for the lower ones
NOTE = "Two copies of this URDF pass through each other, until `setCollisionFilterGroupMask` gives one other bits."


def export_for_pybullet(workspace: Workspace, model: Model, folder: Path) -> Export:
    """Fixed parts share a link, since PyBullet would collide them. Masks stand in for the excluded pairs."""
    files = MeshFiles(workspace, model, with_materials=True)
    urdf = Urdf(model, files, merged=True)
    # Only the links of a pair that keeps its contact need bits of their own. Assets start at different ones.
    touching = {frozenset(model.links[body].name for body in pair) for pair in model.contacts.kept}
    special = sorted(set().union(*touching))[: len(FREE_BITS) - 1]
    start = zlib.crc32(model.name.encode())
    common, *others = (1 << FREE_BITS[(start + number) % len(FREE_BITS)] for number in range(len(special) + 1))
    bits = dict(zip(special, others, strict=True))
    for element in urdf.robot.findall("link"):
        name = element.attrib["name"]
        ignored = common + sum(bit for other, bit in bits.items() if {name, other} not in touching)
        for shape in element.findall("collision"):
            shape.attrib.update(group=str(bits.get(name, common)), mask=str(~ignored))
    urdf.notes.append(NOTE)
    return urdf.write(folder / "object.urdf", [*files.write(folder), write_description(model, folder)])
