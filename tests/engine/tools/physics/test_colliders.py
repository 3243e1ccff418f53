import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.geometry.convex_distance import separations
from opentopos.engine.geometry.hulls import MAX_VERTICES, hull_of, reduced
from opentopos.engine.geometry.solids import bounds_of, union
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_mjcf, export_urdf
from opentopos.engine.tools.physics import colliders
from opentopos.engine.tools.physics.colliders import colliders_of
from opentopos.tests.support.machines import caster, chest
from opentopos.tests.support.mechanisms import X, Y, assemble, box, cylinder, joint, with_joint
from opentopos.tests.support.simulators import load_mujoco


def solid(hulls):
    return union([Manifold.hull_points(hull.points) for hull in hulls])


@given(seed=st.integers(0, 10_000))
def test_separations_agree_with_manifold(seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 8, 10, 3)) * random.uniform(0.002, 0.3, (2, 8, 1, 3))
    b += random.normal(size=(8, 1, 3)) * 0.3
    gaps, _ = separations(a.transpose(0, 2, 1), b.transpose(0, 2, 1), np.full(8, np.inf))
    exact = [Manifold.hull_points(p).min_gap(Manifold.hull_points(q), 10) for p, q in zip(a, b, strict=True)]
    assert gaps == pytest.approx(exact, abs=2e-5)


@pytest.mark.parametrize("shape", [Manifold.sphere(0.1, 64), cylinder((0, 0, 0), (0.001, 0.001, 0), 0.3, 128)])
def test_a_round_hull_keeps_its_bulk_on_few_vertices(shape):
    hull = reduced(hull_of(np.array(shape.to_mesh64().vert_properties)))
    assert len(hull.points) <= MAX_VERTICES
    assert 0.85 < solid([hull]).volume() / shape.volume() <= 1


def fitted(workspace, shape, **fields):
    return colliders_of(workspace, assemble("thing", {"Part": shape}, [], part_fields={"Part": fields}))["Part"]


def solid_from(colliders):
    return solid([collider.hull for collider in colliders])


def test_an_open_box_becomes_its_five_walls(workspace):
    tray = box((0, 0, 0), (0.4, 0.3, 0.1)) - box((0.01, 0.01, 0.01), (0.39, 0.29, 1))
    colliders = fitted(workspace, tray)
    assert [collider.kind for collider in colliders] == ["box"] * 5
    assert solid_from(colliders).volume() == pytest.approx(tray.volume(), rel=1e-3)


def capsule():
    return Manifold.batch_hull([Manifold.sphere(0.03, 32).translate((0, 0, z)) for z in (0, 0.2)])


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("box", box((0, 0, 0), (0.1, 0.2, 0.3))),
        ("cylinder", cylinder((0, 0, 0), (0, 0, 0.03), 0.1, 48)),
        ("sphere", Manifold.sphere(0.1, 48)),
        ("capsule", capsule()),
        ("hull", Manifold.cylinder(0.2, 0.1, 0.02, 32)),
    ],
)
def test_a_tilted_primitive_is_recognised_and_exported_in_place(workspace, kind, shape):
    shape = shape.rotate((20, 35, 50)).translate((0, 0, 0.5))
    shapes = {"Part": shape + box((0, 0, 0), (0.01, 0.01, 0.01))}
    assembly = assemble("thing", shapes, [], part_fields={"Part": {"instances": [{"mirror": "x"}]}})
    assert max(colliders_of(workspace, assembly)["Part_0"], key=lambda collider: collider.volume).kind == kind
    export_mjcf(workspace, assembly)
    export_urdf(workspace, assembly)
    for engine in ("mujoco-mjcf", "mujoco-urdf"):
        model, data = load_mujoco(workspace.artifact(), engine)
        mujoco.mj_forward(model, data)
        model.geom_group[:] = model.geom_contype == 0
        middle = bounds_of(shape.mirror(X)).mean(axis=0)
        for way in np.eye(3):
            expected = shape.mirror(X).ray_cast(tuple(middle + way), tuple(middle))[0].distance
            groups = np.array([1, 0, 0, 0, 0, 0], np.uint8)
            assert mujoco.mj_ray(model, data, middle + way, -way, groups, 1, -1, None) == pytest.approx(
                expected, abs=0.004
            )


def test_a_mug_stays_hollow(workspace):
    mug = cylinder((0, 0, 0), (0, 0, 0.1), 0.04, 64) - cylinder((0, 0, 0.005), (0, 0, 0.2), 0.036, 64)
    colliders = fitted(workspace, mug)
    assert len(colliders) <= 14
    assert (solid_from(colliders) ^ cylinder((0, 0, 0.01), (0, 0, 0.2), 0.03)).is_empty()


def test_every_one_of_many_compartments_stays_open(workspace):
    holes = [
        box((x, -1, z), (x + 0.18, 0.29, z + 0.18)) for x in np.arange(4) / 5 + 0.01 for z in np.arange(4) / 5 + 0.01
    ]
    colliders = solid_from(fitted(workspace, box((0, 0, 0), (0.8, 0.3, 0.8)) - union(holes)))
    assert (colliders ^ union(holes)).volume() < 0.02 * 16 * 0.18**2 * 0.29


def test_a_ring_stays_open_and_a_sealed_void_and_small_holes_are_filled(workspace):
    ring = cylinder((0, 0, 0), (0, 0, 0.004), 0.2, 48) - cylinder((0, 0, -1), (0, 0, 1), 0.19, 48)
    assert (solid_from(fitted(workspace, ring)) ^ cylinder((0, 0, -1), (0, 0, 1), 0.12)).is_empty()
    block = box((0, 0, 0), (0.4, 0.4, 0.2)) - box((0.1, 0.1, 0.05), (0.3, 0.3, 0.15))
    assert len(fitted(workspace, block - cylinder((0.05, 0.05, -1), (0.05, 0.05, 1), 0.004))) == 1


def test_a_handle_stands_clear_of_its_panel_and_its_site_opens_the_gap_behind_it(workspace):
    handle = box((0.3, -0.035, 0.5), (0.42, 0, 0.512)) - box((0.31, -0.025, 0), (0.41, 1, 1))
    door = box((0, 0, 0), (0.6, 0.02, 1.2)) + handle
    above, behind = box((0.3, -0.04, 0.515), (0.42, -0.002, 0.6)), box((0.34, -0.02, 0.4), (0.38, -0.005, 0.6))
    assert (solid_from(fitted(workspace, door)) ^ above).is_empty()
    site = {"name": "grip", "kind": "handle", "xyz": (0.36, -0.03, 0.506)}
    assert (solid_from(fitted(workspace, door, sites=[site])) ^ (above + behind)).is_empty()


def test_a_spoked_wheel_on_the_floor_is_a_cylinder_and_a_steered_one_has_a_narrow_tread(workspace):
    rim = cylinder((0, -0.02, 0.2), (0, 0.02, 0.2), 0.2, 64) - cylinder((0, -1, 0.2), (0, 1, 0.2), 0.18, 64)
    shapes = {"Frame": box((0, 0.03, 0.2), (0.4, 0.05, 0.22)), "Wheel": rim + box((-0.19, 0, 0.19), (0.19, 0.01, 0.21))}
    assembly = assemble("cart", shapes, [joint("roll", "Frame", "Wheel", "continuous", (0, 0, 0.2), Y)])
    (wheel,) = colliders_of(workspace, assembly)["Wheel"]
    assert (wheel.kind, wheel.radius, wheel.half_length) == ("cylinder", pytest.approx(0.2), pytest.approx(0.02))
    tread, shoulders = colliders_of(workspace, caster())["Wheel"]
    assert tread.radius == pytest.approx(0.04) and tread.half_length < 0.001 and shoulders.radius < 0.039


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000))
def test_colliders_cover_the_solid_and_stand_where_it_does(tmp_path_factory, seed):
    random = np.random.default_rng(seed)
    lumps = (box((0, 0, 0), random.uniform(0.02, 0.3, 3)).rotate(tuple(random.uniform(0, 90, 3))) for _ in range(4))
    shape = union([lump.translate(tuple(random.uniform(0, 0.2, 3))) for lump in lumps])
    colliders = solid_from(fitted(Workspace(tmp_path_factory.getbasetemp()), shape))
    assert (shape - colliders).volume() < 0.01 * shape.volume()
    assert bounds_of(colliders)[0, 2] == pytest.approx(bounds_of(shape)[0, 2], abs=1e-3)


def test_a_part_is_fitted_once_for_all_its_copies_and_not_again_when_a_joint_changes(workspace, monkeypatch):
    calls, decompose = [], colliders.decompose
    monkeypatch.setattr(colliders, "decompose", lambda *arguments: calls.append(1) or decompose(*arguments))
    colliders_of(workspace, chest(drawers=4))
    colliders_of(workspace, with_joint(chest(drawers=4), "slide", limit=(0, 0.2)))
    assert len(calls) == 2
