from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from opentopos.engine.asset.material_words import kind_of
from opentopos.engine.tools.exports import export_glb
from opentopos.engine.tools.render import weathering
from opentopos.engine.tools.render.atlas import Texels
from opentopos.engine.tools.render.figures import rendering_figures
from opentopos.engine.tools.render.scene_file import appearance
from opentopos.tests.support.glb_files import Glb
from opentopos.tests.support.mechanisms import assemble, box, joint
from PIL import Image


@pytest.fixture(autouse=True)
def small_maps(monkeypatch):
    monkeypatch.setattr(weathering, "LARGEST_MAP", 512)


def step(prompt):
    solid = box((0, 0, 0), (1, 1, 0.5)) + box((0, 0.5, 0), (1, 1, 1))
    return assemble("step", {"Step": solid}, [], part_fields={"Step": {"texture": {"prompt": prompt}}})


def surface(workspace, prompt):
    """Points all over the GLB, and its colour and metalness there."""
    glb = Glb(export_glb(workspace, step(prompt)).path)
    ((_, material, corners),) = glb.primitives()
    weights = np.random.default_rng(0).dirichlet((1, 1, 1), 4000)
    points, uvs = (np.concatenate(weights @ corners[name]) for name in ("POSITION", "TEXCOORD_0"))
    pbr = material["pbrMetallicRoughness"]
    return points, glb.texels(pbr["baseColorTexture"], uvs), glb.texels(pbr["metallicRoughnessTexture"], uvs)[:, 2]


def on_tread(points, front, back):
    return (
        np.isclose(points[:, 2], 0.5)
        & (np.abs(points[:, 0] - 0.5) < 0.4)
        & (front < points[:, 1])
        & (points[:, 1] < back)
    )


def test_paint_chips_off_edges_and_shows_the_metal_beneath(workspace):
    points, _, metal = surface(workspace, "chipped blue painted steel")
    assert metal[on_tread(points, 0, 0.005)].mean() > 0.4
    assert metal[on_tread(points, 0.1, 0.5)].mean() < 0.05


def test_figures_and_a_moving_slider_bake_nothing(workspace):
    assembly = step("rusty painted steel")
    figures, (plain,) = (
        rendering_figures(workspace, assembly),
        appearance(workspace, assembly, ["Step"], may_bake=False)["materials"],
    )
    assert not list(workspace.cache("textures").glob("*.npz"))
    (worn,) = appearance(workspace, assembly, ["Step"])["materials"]
    assert worn != plain and list(appearance(workspace, assembly, ["Step"], may_bake=False)["materials"]) == [worn]
    assert figures["texture_size"] == max(
        Image.open(file).width for file in workspace.cache("textures").rglob("*.[jp][pn]g")
    )


def test_rust_gathers_in_cavities(workspace):
    points, colors, _ = surface(workspace, "rusty blue painted steel")
    rusty = colors[:, 0] > colors[:, 2]
    assert rusty[on_tread(points, 0.49, 0.5)].mean() > 0.6 > 3 * rusty[on_tread(points, 0.1, 0.4)].mean()


def test_dust_settles_on_top(workspace):
    points, colors, _ = surface(workspace, "dusty black plastic")
    assert colors[on_tread(points, 0.1, 0.4)].mean() > colors[np.isclose(points[:, 2], 0)].mean() + 0.15


def test_the_scene_has_a_worn_material_for_each_part_and_lamps_that_glow(workspace):
    shapes = {name: box((n, 0, 0), (n + 1, 0.1, 0.1 + n)) for n, name in enumerate(("Lid", "Case", "Bulb"))}
    materials = {"old": {"prompt": "worn oak"}, "lit": {"prompt": "warm white LED"}}
    fields = {"Lid": {"material": "old"}, "Case": {"material": "old"}, "Bulb": {"material": "lit"}}
    joints = [joint(None, "Lid", "Case"), joint(None, "Lid", "Bulb")]
    assembly = assemble("lamp", shapes, joints, part_fields=fields, materials=materials)
    entries = {entry["name"]: entry for entry in appearance(workspace, assembly, list(shapes))["materials"].values()}
    assert entries["old-Lid"]["base_color_map"] != entries["old-Case"]["base_color_map"]
    assert workspace.path(entries["old-Lid"]["base_color_map"]).is_file()
    assert max(entries["lit"]["emission"]) == 1


@pytest.mark.parametrize(
    ("prompt", "signs", "glows"),
    [
        ("heavily rusted iron", {"rusty"}, False),
        ("weathered green painted steel", {"worn", "chipped", "rusty", "dirty"}, False),
        ("Weathered oak", {"worn", "dirty"}, False),
        ("rust-red paint", set(), False),
        ("dusty pink velvet", set(), False),
        ("steel, no rust", set(), False),
        ("frosted glass bulb", set(), True),
        ("amber headlight lens", set(), True),
        ("gloss blue screen", set(), True),
        ("screen, switched off", set(), False),
        ("brass lamp", set(), False),
        ("light grey plastic", set(), False),
        ("neon green plastic", set(), False),
    ],
)
def test_prompts_name_age_and_light(prompt, signs, glows):
    kind = kind_of(prompt)
    assert {sign for sign, amount in vars(kind.wear or object).items() if isinstance(amount, float) and amount} == signs
    assert kind.glows == glows


@given(arrays(float, (1, 3, 2), elements=st.floats(0, 1)))
def test_a_triangles_texels_cover_it_and_lie_where_their_weights_say(uvs):
    texels, area = Texels(uvs, 32), abs(np.linalg.det(uvs[0, 1:] - uvs[0, :1])) / 2 * 32**2
    assert len(texels.indices) >= max(area * 0.9, 1)
    ((_, _, weights),) = texels.batches(0, 1)
    inside = (weights > 0).all(axis=1) & (weights.sum(axis=1) < 0.999) & (area > 1)
    rows, columns = np.divmod(texels.indices[inside], 32)
    places = uvs[0, 0] + weights[inside] @ (uvs[0, 1:] - uvs[0, 0])
    assert places == pytest.approx(np.c_[columns + 0.5, 31.5 - rows] / 32, abs=1e-3)


def test_exports_that_run_side_by_side_bake_a_part_once(workspace, monkeypatch):
    bakes, bake, assembly = [], weathering._baked, step("rusty painted steel")
    monkeypatch.setattr(weathering, "_baked", lambda *given: bakes.append(1) or bake(*given))
    with ThreadPoolExecutor(3) as pool:
        shown = list(pool.map(lambda _: weathering.weathered(workspace, assembly, "Step"), range(3)))
    assert len(bakes) == 1 and all(materials[0].baked for _, materials in shown)
