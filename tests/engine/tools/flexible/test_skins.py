from dataclasses import replace

import numpy as np
import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.asset.evaluation import Evaluation
from opentopos.engine.asset.optional_parts import without_absent
from opentopos.engine.asset.overrides import Overrides
from opentopos.engine.asset.overriding import as_exported
from opentopos.engine.asset.requirements import Requirement
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.engine.geometry.mesh import joined
from opentopos.engine.geometry.transforms import transformed
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.flexible.skins import bendable_meshes, posed_vertices, skins_of
from opentopos.engine.tools.modelling.briefing import part_briefing
from opentopos.engine.tools.modelling.cuts import cut_clearances
from opentopos.engine.tools.physics.colliders import colliders_of
from opentopos.engine.tools.render.views import render_poses
from opentopos.opentopos_addon import kit
from opentopos.tests.support.flexibles import FOLDED, RAISED, SPRING_ENDS, SQUEEZED, bellows, boom, kit_mesh, umbrella
from PIL import Image


def moved(workspace, assembly, name, values):
    """Its vertices at rest and in the pose, and the poses."""
    poses = Mechanism(assembly).poses(values)
    return assembly.world_mesh(name).vertices, posed_vertices(workspace, assembly, poses)[name], poses


def redesigned(assembly, table, index, **changes):
    data = assembly.design.model_dump()
    data[table][index].update(changes)
    return replace(Assembly.of(Design.model_validate(data)), meshes=assembly.meshes)


@pytest.mark.parametrize(("ribs", "lift"), [(6, 0.004), (8, 0.008), (4, 0.002)])
def test_a_canopy_stays_on_its_ribs_and_folds_between_them(workspace, ribs, lift):
    assembly = umbrella(ribs, lift)
    for share in (0.5, 1):
        rest, posed, poses = moved(workspace, assembly, "Canopy", {"fold_0": share * FOLDED["fold_0"]})
        seam = (np.abs(rest[:, 1]) < 1e-4) & (rest[:, 0] > 0.05)
        assert np.abs(posed[seam] - transformed(rest[seam], poses["Rib_0"])).max() < 0.001
        # It is slimmest where the ribs are: near their tips.
        hem = np.linalg.norm(rest[:, :2], axis=1) > 0.3
        assert np.linalg.norm(posed[hem, :2], axis=1).max() < np.abs(posed[seam & (rest[:, 0] > 0.29), 0]).max() + 0.01
    assert np.ptp(posed, axis=0)[:2].max() < 0.125


def test_a_bellows_shortens_evenly(workspace):
    rest, posed, _ = moved(workspace, bellows(), "Bellows", SQUEEZED)
    creases = posed[: 17 * 24, 2].reshape(17, 24)
    assert np.allclose(posed[:, :2], rest[:, :2]) and np.ptp(creases, axis=1).max() < 0.0005
    assert creases[[0, -1], 0] == pytest.approx([0.01, 0.09])
    assert np.diff(creases.mean(axis=1))[1:-1] == pytest.approx(0.0048, abs=0.0005)


def test_a_cable_stays_on_the_arm_that_it_is_clipped_to_and_tears_nowhere(workspace):
    rest, posed, poses = moved(workspace, boom(), "Cable", RAISED)
    for arm, along in (("Upper", rest[:, 0] > 0.1), ("Lower", np.abs(rest[:, 2] - 0.235) < 0.075)):
        assert np.abs(posed[along] - transformed(rest[along], poses[arm])).max() < 1e-4
    faces = boom().meshes["Cable"].triangles
    before, after = (np.linalg.norm(points[faces[:, 0]] - points[faces[:, 1]], axis=1) for points in (rest, posed))
    assert (after < 2 * before).all()


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 2, 2)])
def test_a_spring_stays_straight_between_its_pins(workspace, scale):
    assembly = as_exported(replace(boom(), overrides=Overrides(scale=scale)))
    _, posed, poses = moved(workspace, assembly, "Spring_1", {"shoulder": 0.8})
    start, end = np.multiply(SPRING_ENDS, (1, -1, 1)) * scale
    span = transformed(end, poses["Lower"]) - start
    shares = (posed - start) @ span / (span @ span)
    assert [shares.min(), shares.max()] == pytest.approx([0, 1], abs=0.03)
    assert np.linalg.norm(posed - start - np.outer(shares, span), axis=1).max() < 0.00705 * scale[0]


def test_pieces_that_only_overlap_hold_together(workspace):
    tubes = [(0.01, 0.03, 0.042), (0.028, 0.152, 0.04), (0.15, 0.17, 0.042)]
    pieces = [kit_mesh(kit.cylinder((0, 0, a), (0, 0, b), radius, bore=0.038)) for a, b, radius in tubes]
    assembly = replace(bellows(), meshes={**bellows().meshes, "Bellows": joined(pieces)})
    rest, posed, _ = moved(workspace, assembly, "Bellows", SQUEEZED)
    for height in (0.029, 0.151):
        assert np.ptp(posed[np.abs(rest[:, 2] - height) < 0.002, 2]) < 0.008


@pytest.mark.parametrize("build", [umbrella, boom, bellows])
def test_flexible_parts_are_not_checked_as_solids_cut_or_given_colliders(workspace, build):
    assembly = build()
    assert check_assembly(workspace, assembly) == check_design(replace(assembly, meshes={})) == []
    cut = cut_clearances(workspace, redesigned(assembly, "parts", 0, clear_of=[assembly.design.parts[-1].name]))
    assert cut[1] == [] and not any(colliders_of(workspace, assembly)[name] for name in assembly.flexible)


def test_a_tie_out_of_reach_is_an_error_for_the_flexible_part(workspace):
    (finding,) = check_assembly(workspace, umbrella(lift=0.012))
    assert (finding.code, finding.severity, finding.mend) == ("untied", "error", ("Canopy", "Rib"))
    assert finding.depth == pytest.approx(0.0075, abs=0.002)
    (finding,) = check_design(redesigned(boom(), "parts", 3, flexible={"ties": ["Upper"]}))
    assert (finding.code, finding.is_error, finding.parts[1]) == ("untied", True, "Upper")


def test_a_body_that_it_touches_and_is_not_tied_to_is_named(workspace):
    assembly = umbrella(ties=("Shaft",))
    assert [(found.code, found.parts[1]) for found in check_assembly(workspace, assembly)] == [("untied", "Rib_0")]
    assert "Nothing bends Canopy" in check_design(assembly)[0].message
    assert skins_of(workspace, assembly) == {}


@pytest.mark.parametrize(
    ("table", "index", "changes", "complaint"),
    [
        ("parts", 4, {"flexible": {"ties": ["Spring"]}}, "no rigid part is named Spring"),
        ("parts", 4, {"flexible": {"ties": ["Upper"], "ends": SPRING_ENDS}}, "exactly two `ties`"),
        ("joints", 2, {"parent": "Cable"}, "nothing can hang on it"),
        ("joints", 3, {"type": "continuous", "origin_xyz": [0, 0, 0], "axis": [0, 0, 1]}, "hangs on a fixed joint"),
    ],
)
def test_a_design_that_misuses_a_flexible_part_is_refused(table, index, changes, complaint):
    with pytest.raises((InputError, ValueError), match=complaint):
        redesigned(boom(), table, index, **changes)


def test_a_tie_may_be_deleted_or_left_out_by_a_setting(workspace):
    skins = skins_of(workspace, as_exported(replace(boom(), overrides=Overrides(removed=("Upper",)))))
    assert {bone.tie for bone in skins["Cable"].bones} == {"Base", "Lower"}
    written, kept = (boom().design.model_dump(mode="json", exclude_defaults=True) for _ in range(2))
    written["parts"][2]["when"] = False
    del kept["parts"][2]
    assert without_absent(written, kept)["parts"][-1]["flexible"] == {"ties": ["Lower"]}


def test_ends_may_be_expressions():
    written = boom().design.model_dump(mode="json", exclude_defaults=True)
    written["parts"][3]["flexible"]["ends"] = ["pin", [0, "pin[1]", "2 * 0.11"]]
    data = Evaluation("design.json").design(written, {"pin": SPRING_ENDS[0]})
    assert Design.model_validate(data).part("Spring").flexible.ends == SPRING_ENDS


def test_both_agents_are_told_and_no_room_is_asked_for():
    assert "touching Lower and Upper" in part_briefing(boom(), "Cable")
    assert part_briefing(boom(), "Upper").count("Cable") == 1


@pytest.mark.blender
def test_a_picture_shows_the_canopy_folded(blender, workspace):
    poses = [Mechanism(umbrella()).poses(values) for values in (FOLDED, {})]
    pixels = (np.array(Image.open(path), int) for path in render_poses(blender, workspace, umbrella(), poses, 64))
    folded, spread = ((picture[..., 0] > picture[..., 2] + 50).any(axis=0).sum() for picture in pixels)
    assert 0 < folded < spread / 5


def test_the_engine_adds_no_triangles_that_a_requirement_would_count():
    assembly, few = bellows(), Requirement(text="few", measure="triangles", range=(None, 3000))
    counted = replace(assembly, design=assembly.design.model_copy(update={"requirements": (few,)}))
    assert bendable_meshes(assembly) and not bendable_meshes(counted)
