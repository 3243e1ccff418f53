"""Flexible instances in a glTF: a skinned mesh, bones that hang on the ties' nodes, and keys that stretch them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...geometry.arrays import Array
from ...geometry.transforms import IDENTITY, quaternion
from ...motion.mechanism import Mechanism
from ...motion.skinning import Anchor, Skin, influences
from .animation import Clip, anchor_keys, turn_keys
from .frames import Y_UP
from .gltf import VERTEX_DATA, Gltf

_TO_GLTF = np.block([[Y_UP, np.zeros((3, 1))], [IDENTITY[3:]]])


def weight_attributes(gltf: Gltf, weights: Array) -> dict[str, int]:
    """From (V, anchors)."""
    columns, strongest = influences(weights)
    return {"JOINTS_0": gltf.accessor(columns, VERTEX_DATA, "<u2"), "WEIGHTS_0": gltf.accessor(strongest, VERTEX_DATA)}


class GltfSkins:
    def __init__(self, gltf: Gltf, mechanism: Mechanism, places: Mapping[str, tuple[int, Array, Array]]) -> None:
        """`places` has, for each instance, the node that moves with it, that node's origin, and its axes."""
        self._gltf, self._mechanism, self._places = gltf, mechanism, places
        self._nodes: list[int] = []
        self._anchors: list[Anchor] = []

    def add(self, name: str, skin: Skin, primitives: list[dict[str, Any]]) -> int:
        """The mesh's node, which belongs at the top of the scene. Its primitives are in the world at rest."""
        gltf, joints = self._gltf, []
        for number, anchor in enumerate(skin.anchors):
            parent, origin, axes = self._places[anchor.tie]
            w, x, y, z = quaternion(axes @ anchor.frame[:3, :3]).tolist()
            place = {"translation": (axes @ (anchor.frame[:3, 3] - origin)).tolist(), "rotation": [x, y, z, w]}
            joints.append(gltf.add("nodes", name=f"{name}-bone{number}", **place))
            gltf.attach(parent, joints[-1])
        self._nodes += joints
        self._anchors += skin.anchors
        binds = np.linalg.inv([_TO_GLTF @ anchor.frame for anchor in skin.anchors])
        binds[:, 3] = IDENTITY[3]
        index = gltf.add("skins", name=name, joints=joints, inverseBindMatrices=gltf.accessor(binds.swapaxes(1, 2)))
        mesh = gltf.add("meshes", name=f"{name}-mesh", primitives=primitives)
        return gltf.add("nodes", name=f"{name}-skin", mesh=mesh, skin=index)

    def add_keys(self, clip: Clip) -> None:
        """To the animation that was added last, which is this clip's."""
        animation = self._gltf.lists["animations"][-1]
        channels, samplers = animation["channels"], animation["samplers"]
        for number, frames in anchor_keys(self._mechanism, self._anchors, clip.tracks).items():
            scales, axes = np.linalg.norm(frames[:, :3, :3], axis=1), self._places[self._anchors[number].tie][2]
            for path, keys in (("rotation", turn_keys(axes @ frames[:, :3, :3] / scales[:, None])), ("scale", scales)):
                channels.append({"sampler": len(samplers), "target": {"node": self._nodes[number], "path": path}})
                samplers.append({"input": samplers[0]["input"], "output": self._gltf.accessor(keys)})
