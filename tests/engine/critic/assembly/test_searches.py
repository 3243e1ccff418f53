"""The fast searches, against trying everything."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.collision.charts import Turn
from opentopos.engine.collision.culling import waits
from opentopos.engine.geometry.triangle_tree import TriangleTree

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(1, 80))
def test_the_tree_finds_the_nearest_triangle(seed, count):
    random = np.random.default_rng(seed)
    triangles, points = random.random((count, 1, 3)) + random.random((count, 3, 3)) / 4, random.random((8, 3))
    weights = np.array([(a, b, 40 - a - b) for a in range(41) for b in range(41 - a)]) / 40
    sampled = np.linalg.norm((weights @ triangles).reshape(-1, 1, 3) - points, axis=2).min(axis=0)
    found = TriangleTree(triangles.transpose(1, 2, 0)).nearest(points.T)[0]
    assert (found <= sampled + 1e-12).all()
    assert found**2 == pytest.approx(sampled**2, abs=1e-4)


@given(seeds, st.sampled_from([0.02, 0.1, 2]), st.sampled_from([None, 1.0]), st.sampled_from([40, 250]))
def test_no_box_is_told_to_wait_longer_than_it_really_has_to(seed, cell, period, count):
    random = np.random.default_rng(seed)
    low, other_low = random.random((2, 3, count)) - 0.5
    high, other_high = low + random.random((3, count)) * 8 / count, other_low + random.random((3, count)) * 8 / count
    in_line = ((low[:2, :, None] <= other_high[:2, None]) & (high[:2, :, None] >= other_low[:2, None])).all(axis=0)
    exact = np.full((count, count), np.inf)
    for shift in (-1, 0, 1, 2) if period else (0,):
        ahead = in_line & (other_high[2] + shift >= low[2, :, None])
        exact = np.minimum(exact, np.where(ahead, np.maximum(other_low[2] + shift - high[2, :, None], 0), np.inf))
    own, other = waits((low, high), (other_low, other_high), cell, period)
    assert (own <= exact.min(axis=1) + 1e-9).all()
    assert (other <= exact.min(axis=0) + 1e-9).all()
    assert cell > 0.02 or np.isinf(own).any()


@given(seeds)
def test_a_turn_charts_every_point_of_a_triangle_inside_its_box(seed):
    random = np.random.default_rng(seed)
    triangles = random.normal(size=(3, 3, 200))
    low, high, _ = Turn(np.eye(4), np.eye(4)).chart(triangles, None)
    x, y, z = (random.dirichlet([0.5] * 3, 200).T[:, None] * triangles).sum(axis=0)
    charted = np.stack([np.hypot(x, y), z, low[2] + (np.arctan2(y, x) - low[2] + 1e-9) % math.tau])
    assert ((low - 1e-8 <= charted) & (charted <= high + 1e-8)).all()
