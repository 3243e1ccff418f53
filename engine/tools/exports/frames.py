"""Pivots, proper rotations and names, as every format needs them."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np

from ...asset.assembly import Assembly
from ...asset.instances import Instance
from ...geometry.arrays import Array
from ...geometry.transforms import euler_rotation

# No format takes a negative scale well: a mirrored instance gets a mesh with this applied, and a plain rotation.
FLIP = np.diag([-1.0, 1.0, 1.0, 1.0])
Y_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])


def is_mirrored(instance: Instance) -> bool:
    return bool(np.linalg.det(instance.matrix) < 0)


def proper_matrix(instance: Instance) -> Array:
    """From the instance's exported mesh to the world at rest."""
    return instance.matrix @ FLIP if is_mirrored(instance) else instance.matrix


def pivots_of(assembly: Assembly) -> dict[str, Array]:
    """Each instance's origin in the world at rest: its joint's, or else the middle of its box. The root's is zero."""
    pivots = {assembly.root: np.zeros(3)}
    for joint in assembly.joints:
        middle = assembly.box_corners(joint.child).mean(axis=0)
        pivots[joint.child] = np.array(joint.origin_xyz) if joint.origin_xyz else middle
    return pivots


def link_frames(assembly: Assembly) -> dict[str, Array]:
    """4x4, in the world at rest: at each instance's pivot, with the world's axes unless its part states others."""
    frames = {}
    for name, pivot in pivots_of(assembly).items():
        instance, frames[name] = assembly.instances[name], np.eye(4)
        frames[name][:3, 3] = pivot
        if instance.part.frame_euler and name != assembly.root:
            frames[name][:3, :3] = proper_matrix(instance)[:3, :3] @ euler_rotation(instance.part.frame_euler)
    return frames


def identifier(text: str) -> str:
    """A name that ROS, MuJoCo and USD all take."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", letters).strip("_") or "asset"
    return f"asset_{name}" if name[0].isdigit() else name


def unused(name: str, taken: Collection[str]) -> str:
    """The name, or the first numbered one that is free even where case doesn't count."""
    lowered, candidate, number = {other.lower() for other in taken}, name, 0
    while candidate.lower() in lowered:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
