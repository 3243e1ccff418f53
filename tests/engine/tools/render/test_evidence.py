from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.render.evidence import exhibits_of
from opentopos.engine.tools.render.stage import Stage
from opentopos.tests.support.mechanisms import X, Z, assemble, box, cabinet, joint, with_part


def exhibits(workspace, assembly):
    stage = Stage(workspace, assembly, {name: one.matrix for name, one in assembly.instances.items()})
    return {exhibit.caption: exhibit for exhibit in exhibits_of(stage, Mechanism(assembly))}


def test_poses_are_named_and_a_small_part_gets_a_close_up(workspace):
    shown = exhibits(workspace, cabinet())
    assert list(shown)[:2] == ["At the limit: Drawer and Door", "Half way: Drawer and Door"]
    assert shown["Half way: Drawer and Door"].values["drawer_slide"] == 0.125
    assert [one.focus for one in shown.values() if one.focus] == [("Leg_0",), ("Knob_0",)]
    assert not any(one.cut for one in shown.values())


def test_a_hidden_mechanism_is_cut_open_and_stays_whole_itself(workspace):
    case = box((-0.3, -0.3, 0), (0.3, 0.3, 0.5)) - box((-0.28, -0.28, 0.02), (0.28, 0.28, 0.48))
    shapes = {"Case": case, "Vane": box((-0.279, -0.01, 0.1), (0.279, 0.01, 0.4))}
    assembly = assemble("box", shapes, [joint("turn", "Case", "Vane", "revolute", (0, 0, 0.25), X, (0, 1))])
    cut = exhibits(workspace, assembly)["Cut open to show Vane, at its limit"].cut
    assert cut["Vane"] is assembly.meshes["Vane"] and abs(cut["Case"].bounds[1, 0]) < 1e-9


def test_a_cutaway_opens_a_flexible_cover_too(workspace):
    cover = box((-0.3, -0.3, 0.02), (0.3, 0.3, 0.5)) - box((-0.298, -0.298, 0), (0.298, 0.298, 0.498))
    shapes = {"Base": box((-0.3, -0.3, 0), (0.3, 0.3, 0.02)), "Vane": box((-0.2, -0.01, 0.021), (0.2, 0.01, 0.4))}
    joints = [joint("turn", "Base", "Vane", "revolute", (0, 0, 0.03), X, (0, 0.5)), joint("hem", "Base", "Cover")]
    assembly = with_part(assemble("tent", {**shapes, "Cover": cover}, joints), "Cover", flexible={"ties": ["Base"]})
    left = exhibits(workspace, assembly)["Cut open to show Vane, at rest"].cut["Cover"]
    middles = left.vertices[left.triangles].mean(axis=1)
    assert middles[:, 0].min() < -0.29 and middles[:, 0].max() <= 0


def test_a_part_that_another_covers_in_every_pose_is_shown_alone(workspace):
    shapes = {"Table": box((-0.5, -0.5, 0), (0.5, 0.5, 0.02)), "Dial": box((0.05, -0.1, 0.021), (0.25, 0.1, 0.05))}
    shapes["Hood"] = box((-0.48, -0.2, 0.021), (-0.08, 0.2, 0.3)) - box((-0.47, -0.19, 0), (0, 0.19, 0.29))
    joints = [joint("set", "Table", "Dial", "revolute", (0.15, 0, 0), Z, (0, 1))]
    joints += [joint("shut", "Table", "Hood", "prismatic", (0, 0, 0), X, (0, 0.5))]
    assert exhibits(workspace, assemble("table", shapes, joints))["Dial, with only Dial moved"].values == {"set": 1}
