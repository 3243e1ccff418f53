"""`--for robosuite`: the MJCF in the layout that `MujocoXMLObject` reads."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..physics.exclusions import Contacts
from .description import write_description
from .markup import add, to_text
from .mesh_files import MeshFiles
from .mjcf import mjcf_document
from .model import Model
from .skinned_links import patch_notes
from .stamps import Export

NOTE = "robosuite's tasks drop an object's constraints: after making one, call `task.equality.extend(obj.equality)`."


def export_for_robosuite(workspace: Workspace, model: Model, folder: Path) -> Export:
    assembly = model.mechanism.assembly
    files = MeshFiles(workspace, model)
    # Its tasks would drop the skins, and an interlock's contacts.
    files.visuals = {name: visuals + files.patches[name] for name, visuals in files.visuals.items()}
    root, notes = (
        mjcf_document(replace(model, skinned={}, contacts=Contacts()), files),
        model.notes + patch_notes(model.skinned, "robosuite"),
    )
    # Its tasks drop the excluded pairs too, so a bit of the asset's own switches all self-collision off.
    bit = 1 << (1 + zlib.crc32(model.name.encode()) % 30)
    visual, collision = root.findall("default/default/geom")
    visual.set("group", "1")
    collision.attrib |= {"group": "0", "contype": str(bit), "conaffinity": str(2**31 - 1 - bit)}
    for section in [section for section in root if section.tag in ("contact", "actuator", "custom")]:
        root.remove(section)
    (world,) = root.findall("worldbody")
    world.remove(base := world[0])
    outer = add(world, "body")
    add(outer, "body", name="object").append(base)
    radius = float(np.linalg.norm(np.abs(assembly.bounds[:, :2]).max(axis=0)))
    extremes = {"bottom": (0, 0, assembly.floor), "top": (0, 0, assembly.bounds[1, 2])}
    for name, position in {**extremes, "horizontal_radius": (radius, radius, 0)}.items():
        add(outer, "site", name=f"{name}_site", pos=position, size=0.005, rgba=(0, 0, 0, 0))
    companions = [*files.write(folder), write_description(model, folder)]
    write_file(folder / "object.xml", to_text(root))
    return Export(folder / "object.xml", [*notes, *[NOTE] * len(root.findall("equality"))], [], companions)
