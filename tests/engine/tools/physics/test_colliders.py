import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.geometry.convex_distance import separations
from opentopos.engine.geometry.hulls import MAX_VERTICES, hull_of, reduced
from opentopos.engine.geometry.solids import solid_of, union
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.physics import colliders, pieces, prepare_part
from opentopos.engine.tools.physics.colliders import collision_shapes
from opentopos.tests.support.machines import caster, chest, fan, gears, washer
from opentopos.tests.support.mechanisms import assemble, box, cabinet, cylinder, part_meshes, with_joint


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


@given(st.lists(st.floats(0, 2e-12), min_size=4, max_size=4))
def test_cutting_a_hull_along_one_of_its_faces_never_grows_it(roundings):
    top = [(x, y, z) for (x, y), z in zip(itertools.product((0, 1), repeat=2), roundings, strict=True)]
    hull = hull_of(np.array([*top, (0.5, 0.5, -1)]))
    assert hull.below(np.array([0.0, 0, 1, 0])).bounds == pytest.approx(hull.bounds, abs=1e-9)


def test_an_open_box_becomes_its_five_walls(workspace):
    tray = box((0, 0, 0), (0.4, 0.3, 0.1)) - box((0.01, 0.01, 0.01), (0.39, 0.29, 1))
    hulls = collision_shapes(workspace, Mechanism(assemble("tray", {"Tray": tray}, [])))[0]["Tray"]
    assert len(hulls) == 5
    assert solid(hulls).volume() == pytest.approx(tray.volume(), rel=1e-3)


def test_a_mug_stays_hollow(workspace):
    inside = cylinder((0, 0, 0.005), (0, 0, 0.2), 0.036, 64)
    mug = cylinder((0, 0, 0), (0, 0, 0.1), 0.04, 64) - inside
    hulls = collision_shapes(workspace, Mechanism(assemble("mug", {"Mug": mug}, [])))[0]["Mug"]
    assert (solid(hulls) ^ cylinder((0, 0, 0.01), (0, 0, 0.2), 0.033)).is_empty()


@pytest.mark.parametrize("build", [chest, fan, caster, washer, gears])
def test_bodies_stay_apart_between_the_sampled_poses_and_keep_their_bulk(workspace, build):
    assembly, random = build(), np.random.default_rng(0)
    mechanism = Mechanism(assembly)
    for shapes, gap, kept in zip(collision_shapes(workspace, mechanism), (0.0002, 0.002), (0.8, 0.5), strict=True):
        solids = {name: solid(hulls) for name, hulls in shapes.items()}
        for name, mesh in assembly.meshes.items():
            true = solid_of(mesh).manifold
            assert (solids[name] ^ true).volume() > kept * true.volume(), name
        for driver, _ in itertools.product(mechanism.drivers, range(4)):
            poses = mechanism.poses({driver.name: random.uniform(*mechanism.travel(driver))})
            posed = {n: each.transform((poses[n] @ assembly.instances[n].matrix)[:3]) for n, each in solids.items()}
            for a, b in itertools.combinations(posed, 2):
                assert mechanism.body_of[a] == mechanism.body_of[b] or posed[a].min_gap(posed[b], 0.003) >= gap


def test_a_part_is_cut_once_for_all_its_instances_and_only_once(workspace, monkeypatch):
    cuts, split = [], pieces.split
    monkeypatch.setattr(pieces, "split", lambda *mesh: cuts.append(mesh[0].tobytes()) or split(*mesh))
    assembly = chest(drawers=4)
    prepare_part(workspace, part_meshes(assembly)["Drawer"])
    assert len(cuts) == 4
    collision_shapes(workspace, Mechanism(assembly))
    collision_shapes(workspace, Mechanism(with_joint(assembly, "slide", limit=(0, 0.2))))
    assert len(cuts) == len(set(cuts))


def test_a_changed_joint_refits_only_the_bodies_that_it_moves(workspace, monkeypatch):
    collision_shapes(workspace, Mechanism(cabinet()))
    refitted, trim = [], colliders.trimming_planes
    monkeypatch.setattr(colliders, "trimming_planes", lambda met, *rest: refitted.append(met) or trim(met, *rest))
    collision_shapes(workspace, Mechanism(with_joint(cabinet(), "drawer_slide", limit=(0, 0.2))))
    assert refitted
    assert all("Drawer" in (met.still, met.moving) for met in refitted)
