import io
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.asset.design import Design, Placement
from opentopos.engine.asset.instances import placement_matrix
from opentopos.engine.asset.material_kinds import KINDS, Pattern
from opentopos.engine.asset.materials import material_for
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.render.patterns import surface_of
from opentopos.engine.tools.render.textures import adopt_image, mesh_uvs, texture_maps
from opentopos.tests.support.mechanisms import box, mesh_of
from PIL import Image


def material(prompt, color=None):
    part = {"name": "A", "world_xyz": [0] * 3, "world_extents": [1] * 3, "texture": {"prompt": prompt}}
    design = Design.model_validate({"parts": [{**part, "color_rgba": color}]})
    return material_for(design, design.parts[0], "")


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image) / 255


def seam_is_hidden(field):
    steps = [
        np.abs(field - np.roll(field, 1, axis)).swapaxes(0, axis).reshape(field.shape[axis], -1) for axis in (0, 1)
    ]
    return all(step[0].mean() <= 1.2 * step[1:].mean(axis=1).max() for step in steps)


def gradient_png():
    buffer = io.BytesIO()
    Image.linear_gradient("L").resize((300, 200)).save(buffer, "PNG")
    return buffer.getvalue()


@pytest.mark.parametrize("pattern", [name for name in get_args(Pattern) if name != "plain"])
def test_patterns_tile(pattern):
    fields = [field for field in vars(surface_of(pattern)).values() if field is not None]
    assert fields
    assert all(seam_is_hidden(field) for field in fields)


def test_maps_are_small_and_average_to_the_colour_given(workspace):
    for name in [kind.name for kind in KINDS] + ["brushed steel"]:
        maps = texture_maps(workspace, material(name, [0.6, 0.4, 0.2, 1]))
        assert sum(path.stat().st_size for path in vars(maps).values() if path) < 600_000
        if maps.base_color:
            assert pixels(maps.base_color).mean(axis=(0, 1)) == pytest.approx([0.6, 0.4, 0.2], abs=0.02)


def test_data_maps_use_gltf_channels(workspace):
    brushed = material("brushed steel")
    _, roughness, metallic = pixels(texture_maps(workspace, brushed).metallic_roughness).mean(axis=(0, 1))
    assert (roughness, metallic) == pytest.approx((brushed.roughness, 1), abs=0.02)
    normal = pixels(texture_maps(workspace, material("leather")).normal)
    assert normal.mean(axis=(0, 1)) == pytest.approx([0.5, 0.5, 1], abs=0.02)


def test_wood_grain_runs_along_u(workspace):
    wood = pixels(texture_maps(workspace, material("oak")).base_color)
    assert np.abs(np.diff(wood, axis=0)).mean() > 3 * np.abs(np.diff(wood, axis=1)).mean()


def test_an_adopted_picture_is_preferred_tinted_and_made_to_tile(workspace):
    red = material("tartan", [0.5, 0.1, 0.1, 1])
    adopt_image(workspace, red, gradient_png())
    picture = texture_maps(workspace, replace(red, density=5)).base_color
    assert picture.parent == workspace.path("src", "textures")
    assert pixels(picture).mean(axis=(0, 1)) == pytest.approx([0.5, 0.1, 0.1], abs=0.02)
    assert seam_is_hidden(pixels(picture))
    assert texture_maps(workspace, material("paint")).base_color is None


@pytest.mark.parametrize("data", [b"", b"<html>", gradient_png()[:80]], ids=["empty", "page", "cut"])
def test_a_broken_picture_is_refused(workspace, data):
    with pytest.raises(InputError, match="not a usable"):
        adopt_image(workspace, material("oak"), data)


@given(st.permutations([0.8, 0.1, 0.02]), st.sampled_from([0, 0.4, 0.6, 1.1]))
def test_uvs_are_at_real_scale_and_follow_a_board(extents, tilt):
    board, oak = mesh_of(box((0, 0, 0), extents)), material("oak")
    uvs = mesh_uvs(board.transformed(placement_matrix(Placement(rotation_euler=(0, tilt, 0)))), [oak]) * oak.tile_size
    sides = np.sort(np.ptp(board.vertices[board.triangles], axis=1), axis=1)[:, :0:-1]
    assert np.ptp(uvs, axis=1) == pytest.approx(sides, abs=1e-4)


def test_the_leg_and_rail_of_one_mesh_each_have_their_own_grain():
    mesh, oak = mesh_of(box((0, 0, 0), (0.05, 0.05, 0.7)) + box((0.04, 0.01, 0.5), (1, 0.03, 0.6))), material("oak")
    lengths = np.ptp(mesh.vertices[mesh.triangles], axis=1).max(axis=1)
    along = np.ptp(mesh_uvs(mesh, [oak])[..., 0], axis=1) * oak.tile_size
    assert along[lengths > 0.3] == pytest.approx(lengths[lengths > 0.3], abs=1e-3)
