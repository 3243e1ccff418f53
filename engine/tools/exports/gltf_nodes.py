"""The names, extras and animations of a glTF's nodes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...geometry.arrays import Array
from ...motion.mechanism import Mechanism
from .animation import Clip, node_keys
from .frames import identifier, unused
from .gltf import Gltf
from .joint_values import exported_values

# Godot deletes or converts a node whose name ends in one of these, whatever number follows.
_GODOT_HINT = re.compile(r"_(noimp|(conv)?col(only)?|occ(only)?|navmesh|rigid|vehicle|wheel)[\d_]*$", re.IGNORECASE)


class NodeNames:
    """For instances, joints and sites: each its own, unless an engine would act on it."""

    def __init__(self, assembly: Assembly) -> None:
        sites = (site.name for instance in assembly.instances.values() for site in instance.sites)
        self._alias = assembly.design.alias
        self._taken = set(map(self._alias, [*assembly.instances, *(joint.name for joint in assembly.joints), *sites]))
        self.whole = self[unused(identifier(assembly.design.robot_name), self._taken)]

    def __getitem__(self, name: str) -> str:
        name = self._alias(name)
        return unused(f"{name}_node", self._taken) if _GODOT_HINT.search(name) else name


def joint_extras(mechanism: Mechanism, joint: Joint, axes: Array) -> dict[str, Any]:
    """`axes` takes the world's to those of the joint's node."""
    fields = exported_values(mechanism, joint) | ({"passive": True} if joint.passive else {})
    if joint.moves:
        fields["axis"] = ((axes @ np.array(joint.axis)).round(9) + 0.0).tolist()
    return {"joint_type": joint.type, **{f"joint_{name}": value for name, value in fields.items()}}


def add_clip(gltf: Gltf, mechanism: Mechanism, clip: Clip, places: Mapping[str, tuple[int, Array, Array]]) -> None:
    """`places` has each joint's node, pivot and axes."""
    clock = gltf.accessor(clip.times, bounded=True)
    channels: list[dict[str, Any]] = []
    samplers: list[dict[str, Any]] = []
    for name, values in clip.tracks.items():
        (node, pivot, axes), motion = places[name], mechanism.motions[name]
        shifts, turns = node_keys(motion, values, pivot, axes)
        paths = {} if motion.is_straight else {"rotation": turns}
        if motion.slides or np.abs(shifts).max() > 1e-7:
            paths["translation"] = shifts + gltf.lists["nodes"][node]["translation"]
        for path, keys in paths.items():
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": clock, "output": gltf.accessor(keys), "interpolation": "LINEAR"})
    gltf.add("animations", name=clip.name, channels=channels, samplers=samplers)
