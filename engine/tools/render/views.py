"""The pictures of an asset: for the judges, for the report, and in motion. None is rendered twice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...asset.assembly import Assembly
from ...motion.mechanism import Mechanism
from ...substrate.blender import Blender
from ...substrate.cache import Cache
from ...substrate.errors import TaskError
from ...substrate.files import digest, write_file
from ...substrate.workspace import Workspace
from .cameras import OTHER_ANGLES, OTHER_PART_ANGLES, VIEW_NAMES, hero_angle
from .demo_poses import motion_values
from .evidence import exhibits_of
from .pictures import write_captioned, write_gif
from .stage import Pose, Shot, Stage

VIEW_SIZE = 512
HERO_QUALITY = 2
DRAFT_QUALITY = 0.5  # for pictures that only a judge sees
DETAIL_SIZE = 384
PART_SIZE = 256
MOTION_SIZE = 320
MOTION_FRAMES = 14
SWEEP_MILLISECONDS = 960
PAUSE_MILLISECONDS = 600


def _stage(workspace: Workspace, assembly: Assembly) -> Stage | None:
    built = {name: instance.matrix for name, instance in assembly.instances.items() if name in assembly.meshes}
    return Stage(workspace, assembly, built) if built else None


def _publish(source: Path | None, target: Path) -> Path | None:
    if source is None:
        target.unlink(missing_ok=True)
        return None
    content = source.read_bytes()
    if not target.is_file() or target.read_bytes() != content:
        write_file(target, content)
    return target


def render_part(blender: Blender, workspace: Workspace, assembly: Assembly, part: str) -> list[Path]:
    """Four small views of a part alone, as its script built it."""
    name = next((name for name in assembly.design.part(part).instance_names if name in assembly.meshes), None)
    if name is None:
        raise TaskError(f"{part} has no mesh to render")
    stage = Stage(workspace, assembly, {name: np.eye(4)})
    angles = (hero_angle(stage.extents), *OTHER_PART_ANGLES)
    return stage.render(blender, [Shot(angle, quality=DRAFT_QUALITY, floor=False) for angle in angles], PART_SIZE)


def render_views(blender: Blender, workspace: Workspace, assembly: Assembly, count: int | None = None) -> list[Path]:
    """The views of VIEW_NAMES, or the first `count`, at rest; none if no part has been built."""
    stage = _stage(workspace, assembly)
    pictures: Sequence[Path | None] = [None] * len(VIEW_NAMES)
    if stage:
        hero = Shot(hero_angle(stage.extents), quality=HERO_QUALITY)
        pictures = stage.render(blender, [hero, *map(Shot, OTHER_ANGLES)][:count], VIEW_SIZE)
    published = [_publish(path, workspace.artifact(f"view_{index:03}.png")) for index, path in enumerate(pictures)]
    return [path for path in published if path]


def render_limits(blender: Blender, workspace: Workspace, assembly: Assembly) -> list[Path]:
    """Captioned pictures of its poses, and of the parts that the other views hide or leave too small."""
    stage, mechanism, pictures = _stage(workspace, assembly), Mechanism(assembly), []
    for exhibit in exhibits_of(stage, mechanism) if stage else ():
        assert stage
        shot = Shot(exhibit.angle, mechanism.poses(exhibit.values), DRAFT_QUALITY, focus=exhibit.focus)
        size = DETAIL_SIZE if exhibit.focus else VIEW_SIZE
        (plain,) = (stage.with_meshes(exhibit.cut) if exhibit.cut else stage).render(blender, [shot], size)
        pictures.append(Cache(workspace, "views").path((plain.name, exhibit.caption), ".png"))
        if not pictures[-1].is_file():
            write_captioned(plain, exhibit.caption, pictures[-1])
    return pictures


def render_poses(
    blender: Blender, workspace: Workspace, assembly: Assembly, poses: Sequence[Pose], size: int, quality: int = 1
) -> list[Path]:
    """A picture for each pose, all through one camera. `quality` multiplies the samples, and the time."""
    stage = _stage(workspace, assembly)
    if not stage:
        return []
    hero = hero_angle(stage.extents)
    return stage.render(blender, [Shot(hero, pose, quality) for pose in poses], size, steady=True)


def render_motion(
    blender: Blender,
    workspace: Workspace,
    assembly: Assembly,
    size: int = MOTION_SIZE,
    frames: int = MOTION_FRAMES,
    quality: int = 1,
) -> Path | None:
    """A looping GIF of the joints at work; None if nothing moves."""
    mechanism, target = Mechanism(assembly), workspace.artifact("motion.gif")
    film, loops = motion_values(mechanism, frames)
    pictures = render_poses(blender, workspace, assembly, [mechanism.poses(values) for values in film], size, quality)
    if len(set(pictures)) < 2:
        return _publish(None, target)
    delays = [max(round(SWEEP_MILLISECONDS / frames, -1), 20)] * frames
    if not loops:
        delays[0] = delays[-1] = PAUSE_MILLISECONDS
        pictures, delays = pictures + pictures[-2:0:-1], delays + delays[-2:0:-1]
    cached = workspace.cache("views", f"{digest([picture.name for picture in pictures], delays)}.gif")
    if not cached.is_file():
        write_gif(pictures, [int(delay) for delay in delays], cached)
    return _publish(cached, target)
