import os
import queue
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.errors import TaskError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.render import renderer, stage, views
from opentopos.engine.tools.render.views import render_limits, render_motion, render_part, render_poses, render_views
from opentopos.tests.support.mechanisms import assemble, box, cabinet, joint, with_joint, with_part
from PIL import Image

pytestmark = pytest.mark.blender
RED = (0.7, 0.15, 0.1, 1)


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setattr(views, "VIEW_SIZE", 64)
    monkeypatch.setattr(views, "PART_SIZE", 48)


class Counting:
    def __init__(self, blender, broken_gpu=False):
        self.blender, self.broken_gpu, self.shots, self.crashes = blender, broken_gpu, 0, 0

    def call(self, job, arguments):
        if self.broken_gpu and arguments["allow_gpu"]:
            self.crashes += 1
            raise TaskError("Blender crashed")
        self.shots += len(arguments["shots"])
        return self.blender.call(job, arguments)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def block(size=1.0, prompt="matte paint", color=RED, at=0.0):
    fields = {"Block": {"texture": {"prompt": prompt}, "color_rgba": color}}
    return assemble("block", {"Block": box((at, at, at), (at + size, at + size, at + size))}, [], part_fields=fields)


def hero(blender, workspace, assembly, size=64):
    return pixels(render_poses(blender, workspace, assembly, [{}], size)[0])


def test_eight_views_show_every_side_and_the_first_shows_the_front(blender, workspace):
    colors = {"Front": (1, 0, 0), "Back": (0, 1, 0), "Right": (0, 0, 1), "Left": (1, 1, 0)}
    colors |= {"Top": (1, 0, 1), "Bottom": (0, 1, 1)}
    centres = np.array([(0, -1, 0), (0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])
    shapes = {n: box(c - 1 + 0.99 * abs(c), c + 1 - 0.99 * abs(c)) for n, c in zip(colors, centres, strict=True)}
    fields = {name: {"color_rgba": (*(0.8 * np.array(color)), 1)} for name, color in colors.items()}
    cube = assemble("cube", shapes, [joint(n.lower(), "Front", n) for n in list(colors)[1:]], part_fields=fields)

    def main_side(path):
        seen = pixels(path)
        lit = seen > (seen.max(axis=2, keepdims=True) + seen.min(axis=2, keepdims=True)) / 2
        return max(colors, key=lambda name: ((lit == colors[name]).all(axis=2) & (np.ptp(seen, axis=2) > 50)).sum())

    paths = render_views(blender, workspace, cube)
    assert paths == [workspace.artifact(f"view_{index:03}.png") for index in range(8)]
    assert [main_side(path) for path in paths] == ["Front", "Front", "Right", "Back", "Back", "Left", "Top", "Front"]
    assert pixels(paths[-1])[48, 32, 0] < pixels(paths[-1])[48, 32, 1] - 50  # the underside


def test_a_hinge_and_a_crane_are_framed_and_lit_alike_in_their_true_colour(blender, workspace):
    tiny, huge = hero(blender, workspace, block(0.03, at=5)), hero(blender, workspace, block(30))
    assert np.abs(tiny - huge).mean() < 1
    rows, columns = np.nonzero(tiny[..., 0] - tiny[..., 1] > 50)
    assert min(rows.min(), columns.min()) >= 2
    assert max(rows.max(), columns.max()) <= 61
    assert max(np.ptp(rows), np.ptp(columns)) > 0.8 * 64
    assert tiny[34, 22] == pytest.approx(np.array([0.7, 0.15, 0.1]) * 255, abs=20)


@pytest.mark.parametrize("prompt", ["white plastic", "black rubber", "glass", "chrome"])
def test_hard_materials_stand_out_from_the_backdrop_and_show_their_sides(blender, workspace, prompt):
    seen = hero(blender, workspace, block(prompt=prompt, color=None)).mean(axis=2)
    backdrop, top, front, side = seen[2, 2], seen[11, 32], seen[30, 22], seen[30, 48]
    assert abs(front - backdrop) > 12
    assert np.ptp([top, front, side]) > 8


def test_tracing_only_the_window_around_the_asset_gives_the_whole_picture(blender, tmp_path, monkeypatch):
    post = assemble("post", {"Post": box((0, 0, 0), (0.3, 0.3, 1))}, [], part_fields={"Post": {"color_rgba": RED}})
    windowed = hero(blender, Workspace(tmp_path / "a"), post, 200)
    monkeypatch.setattr(stage, "window_around", lambda _, size: [0, 0, size, size])
    whole = hero(blender, Workspace(tmp_path / "b"), post, 200)
    change, (columns,) = np.abs(windowed - whole), np.nonzero((np.ptp(whole, axis=2) > 20).any(axis=0))
    assert change.mean() < 0.6
    assert np.delete(change, np.s_[columns.min() - 3 : columns.max() + 4], axis=1).max() <= 5  # no seam
    floor = np.where(np.ptp(windowed, axis=2) < 8, windowed[..., 0], 255)
    row, column = np.unravel_index(floor.argmin(), floor.shape)
    assert floor.min() < floor[2, 2] - 25 and row > 160 and 60 < column < 140  # the shadow lies at its foot


def test_the_renderers_are_warmed_by_a_job_that_works(blender, monkeypatch):
    replies, call = queue.SimpleQueue(), renderer.call_renderer
    monkeypatch.setattr(renderer, "WARM_UP_AFTER_SECONDS", 0)
    monkeypatch.setattr(renderer, "call_renderer", lambda *arguments: replies.put(call(*arguments)))
    with renderer.warming_renderers(blender):
        assert all("device" in replies.get(timeout=120) for _ in range(blender.trusted_jobs))


def test_only_what_changed_is_rendered_again(blender, workspace):
    counting, assembly = Counting(blender), cabinet()
    first = [path.read_bytes() for path in render_views(counting, workspace, assembly)]
    render_part(counting, workspace, assembly, "Door")
    assert counting.shots == 12
    narrower = with_joint(assembly, "drawer_slide", limit=(0, 0.1))
    assert [path.read_bytes() for path in render_views(counting, workspace, narrower)] == first
    render_part(counting, workspace, with_part(assembly, "Drawer", color_rgba=(1, 0, 0, 1)), "Door")
    assert counting.shots == 12
    render_part(counting, workspace, with_part(assembly, "Door", color_rgba=(1, 0, 0, 1)), "Door")
    assert counting.shots == 16


def test_limits_and_motion_show_the_mechanism_moving(blender, workspace):
    assembly = cabinet()
    opened = render_limits(blender, workspace, assembly)
    closed = hero(blender, workspace, assembly)
    picture, caption = np.split(pixels(opened[0]), [len(closed)])
    assert np.abs(picture - closed).mean() > 10 and caption.min() < 100 < caption.mean()
    with Image.open(render_motion(blender, workspace, assembly, size=48, frames=4)) as film:
        assert (film.n_frames, film.info["loop"]) == (6, 0)


def test_what_no_longer_applies_leaves_no_stale_picture(blender, workspace):
    workspace.artifact().mkdir()
    for name in ("motion.gif", "view_003.png"):
        workspace.artifact(name).write_bytes(b"old")
    assert render_limits(blender, workspace, block()) == []
    assert render_motion(blender, workspace, block()) is None
    assert render_views(blender, workspace, replace(block(), meshes={})) == []
    assert list(workspace.artifact().iterdir()) == []


def test_a_failing_gpu_gives_way_to_the_processor_in_any_folder(blender, tmp_path):
    workspace = Workspace(tmp_path / "take ## {blend_name}")
    assert hero(Counting(blender, broken_gpu=True), workspace, block(prompt="oak")).shape == (64, 64, 3)


def test_a_gpu_that_failed_is_not_tried_again(blender, workspace, monkeypatch):
    monkeypatch.delenv("OPENTOPOS_RENDER_DEVICE", raising=False)
    broken = Counting(blender, broken_gpu=True)
    for size in (16, 24):
        hero(broken, workspace, block(), size)
    assert (broken.crashes, broken.shots) == (1, 2)


@pytest.mark.skipif("OPENTOPOS_TEST_BLENDER" not in os.environ, reason="needs a Blender executable")
def test_the_executable_gives_the_same_clean_picture_as_the_wheel(blender, tmp_path):
    with Blender(Path(os.environ["OPENTOPOS_TEST_BLENDER"])) as executable:
        theirs = hero(executable, Workspace(tmp_path / "a"), block(color=(0.6, 0.6, 0.6, 1)), 128)
    ours = hero(blender, Workspace(tmp_path / "b"), block(color=(0.6, 0.6, 0.6, 1)), 128)
    assert np.abs(theirs - ours).mean() < 3
    assert theirs[50:80, 30:60].std(axis=(0, 1)).max() < 2
