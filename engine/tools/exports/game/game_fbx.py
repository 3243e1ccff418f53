"""The FBX, which a child Blender writes: a bone for each body, all levels of detail, colliders and takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ....asset.design import MAX_NAME_LENGTH
from ....geometry.arrays import Array
from ....geometry.mesh import Mesh
from ....motion.skinning import influences
from ....substrate.blender import Blender
from ....substrate.files import replacing
from ..animation import Clip, anchor_keys, node_keys, turn_keys
from ..frames import Y_UP, identifier
from .game_rig import Body, Rig
from .layout import Primitive

# In FBX's own unit and axes from the start, so that no node needs a scale or a turn.
TO_FBX = 100 * Y_UP
FRAME_RATES = (30, 60, 120, 240)
WIDEST_STEP = 0.5  # radians from one frame to the next
MOST_POSES = 60_000  # Blender's exporter looks at every bone in every frame of every take
FEWEST_KEYS = 4  # a second


def write_fbx(
    blender: Blender, rig: Rig, primitives: Sequence[Primitive], textures: Mapping[str, Path], path: Path
) -> list[str]:
    """Returns notes for the user."""
    motions, notes = rig.mechanism.motions, []
    speeds = [
        np.abs(np.diff(values) / np.diff(clip.times)).max() * motions[name].turn_rate
        for clip in rig.clips
        for name, values in clip.tracks.items()
    ]
    rate = next((rate for rate in FRAME_RATES if max(speeds, default=0) <= WIDEST_STEP * rate), FRAME_RATES[-1])
    bones = len(rig.bodies) + sum(len(skin.anchors) for skin in rig.skins.values())
    poses = bones * rate * sum(clip.times[-1] for clip in rig.clips)
    step, clips = min(int(poses / MOST_POSES) + 1, rate // FEWEST_KEYS), rig.clips
    if poses / step > 4 * MOST_POSES:
        clips = []
        notes.append(f"The FBX has no clips: {len(rig.clips):,} of {bones:,} bones are too many. The GLB has.")
    with TemporaryDirectory(prefix="opentopos-") as folder, replacing(path) as scratch:
        bodies = [_body(rig, body, primitives, Path(folder, str(n))) for n, body in enumerate(rig.bodies.values())]
        arguments = {
            "name": identifier(rig.mechanism.assembly.design.robot_name),
            "bodies": bodies,
            "skins": [_skin(rig, name, primitives, Path(folder, name)) for name in rig.skins],
            "textures": {role: str(file) for role, file in textures.items()},
            "takes": {clip.name: _take(rig, clip, rate, step) for clip in clips},
        }
        blender.call("fbx", {**arguments, "rate": rate, "step": step, "path": str(scratch)})
    return notes


def _bone(rig: Rig, instance: str) -> str:
    """Blender would cut a long name short."""
    alias = rig.mechanism.assembly.design.alias(instance)
    return alias if len(alias.encode()) <= MAX_NAME_LENGTH else instance


def _body(rig: Rig, body: Body, primitives: Sequence[Primitive], stem: Path) -> dict[str, Any]:
    own, files = [primitive for primitive in primitives if primitive.body == body.name], {}
    for lod in sorted({primitive.lod for primitive in own}):
        files[lod] = f"{stem}_{lod}.npz"
        _mesh([primitive for primitive in own if primitive.lod == lod], body.pivot).save(Path(files[lod]))
    return {
        "name": _bone(rig, body.name),
        "parent": body.parent and _bone(rig, body.parent),
        "pivot": (TO_FBX @ body.pivot).tolist(),
        "meshes": files,
        "materials": {lod: ["glass" if p.clear else "atlas" for p in own if p.lod == lod] for lod in files},
        "colliders": [[(hull.points @ TO_FBX.T).tolist(), hull.triangles.tolist()] for hull in body.colliders],
        "sites": {name: (TO_FBX @ place).tolist() for name, place in body.sites.items()},
    }


def _anchor(name: str, number: int) -> str:
    return f"{name[: MAX_NAME_LENGTH - 4]}-b{number}"


def _skin(rig: Rig, name: str, primitives: Sequence[Primitive], stem: Path) -> dict[str, Any]:
    """Like a body at the origin, with bones of its own."""
    entry = _body(rig, Body(name, None, None, np.zeros(3), [], {}, {}), primitives, stem)
    entry.update(bones=[], weights={})
    for lod in entry["meshes"]:
        own = [p.weights for p in primitives if (p.body, p.lod) == (name, lod) and p.weights is not None]
        entry["weights"][lod] = f"{stem}_{lod}_weights.npz"
        np.savez(entry["weights"][lod], *influences(np.concatenate(own)))
    for number, (tie, frame, _) in enumerate(rig.skins[name].anchors):
        parent, head = _bone(rig, rig.mechanism.body_of[tie]), (TO_FBX @ frame[:3, 3]).tolist()
        axes = (Y_UP @ frame[:3, :3]).tolist()
        entry["bones"].append({"name": _anchor(name, number), "parent": parent, "pivot": head, "axes": axes})
    return entry


def _mesh(primitives: Sequence[Primitive], pivot: Array) -> Mesh:
    """In metres, since a mesh file limits its coordinates."""
    starts = np.cumsum([0, *(len(primitive.vertices) for primitive in primitives)])
    triangles = np.concatenate([primitive.triangles + starts[n] for n, primitive in enumerate(primitives)])
    columns = zip(*((p.vertices, p.normals, p.uvs, p.lightmap_uvs) for p in primitives), strict=True)
    vertices, normals, uvs, lightmap = map(np.concatenate, columns)
    regions = np.repeat(np.arange(len(primitives)), [len(primitive.triangles) for primitive in primitives])
    names = ("",) * len(primitives)
    layers = {"UVMap": uvs[triangles], "Lightmap": lightmap[triangles]}
    return Mesh((vertices - pivot) @ Y_UP.T, triangles, (normals @ Y_UP.T)[triangles], regions, names, uv_maps=layers)


def _take(rig: Rig, clip: Clip, rate: int, step: int) -> dict[str, Any]:
    """By bone: a shift, a turn and, if it stretches, a scale for every `step`th frame."""
    times, keys = np.linspace(0, clip.times[-1], max(round(clip.times[-1] * rate / step), 1) + 1), {}
    for name, values in clip.tracks.items():
        motion = rig.mechanism.motions[name]
        body = rig.bodies[motion.joint.child]
        shifts, turns = node_keys(motion, np.interp(times, clip.times, values), body.pivot, Y_UP)
        keys[_bone(rig, body.name)] = np.hstack([100 * shifts, turns[:, [3, 0, 1, 2]]]).tolist()
    tracks = {name: np.interp(times, clip.times, values) for name, values in clip.tracks.items()}
    for name, skin in rig.skins.items():
        for number, frames in anchor_keys(rig.mechanism, skin.anchors, tracks).items():
            local = skin.anchors[number].frame[:3, :3].T @ frames[:, :3, :3]
            scales = np.linalg.norm(local, axis=1)
            turns = turn_keys(local / scales[:, None])[:, [3, 0, 1, 2]]
            keys[_anchor(name, number)] = np.hstack([0 * scales, turns, scales]).tolist()
    return keys
