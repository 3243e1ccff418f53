import json
import re
import textwrap

import manifold3d
import numpy as np
import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.family import Family
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.engine.critic.design.loop_open import check_loops
from opentopos.engine.skills.kit_reference import kit_reference
from opentopos.engine.skills.library import BUILT_IN_FOLDER, read_skill
from opentopos.engine.tools.modelling.part_builds import build_part

TEXTS = {path.stem: read_skill(path).text for path in sorted(BUILT_IN_FOLDER.glob("*.md"))}
TEXTS["reference"] = kit_reference()
SNIPPETS = {
    f"{name}-{index}": found
    for name, text in TEXTS.items()
    for index, found in enumerate(re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL))
}


def written_in(language):
    return [key for key, (kind, _) in SNIPPETS.items() if kind == language]


def built(blender, workspace, key):
    source = SNIPPETS[key][1]
    name = re.search(r'kit\.finish\("(\w+)"', source)[1]
    if "def build_" not in source:
        source = f"import kit\ndef build_{name.lower()}():\n{textwrap.indent(source, '    ')}"
    mesh = build_part(blender, workspace, name, source)
    return mesh, manifold3d.Manifold(manifold3d.Mesh64(mesh.vertices, mesh.triangles.astype(np.uint64)))


def test_every_snippet_is_of_a_kind_that_is_run():
    assert {kind for kind, _ in SNIPPETS.values()} == {"python", "json"}


@pytest.mark.blender
@pytest.mark.parametrize("key", written_in("python"))
def test_a_script_snippet_builds_one_closed_piece_with_its_materials(blender, workspace, key):
    mesh, solid = built(blender, workspace, key)
    assert len(solid.decompose()) == 1
    assert set(mesh.region_names) - {""} == set(re.findall(r'\.tag\("(\w+)"', SNIPPETS[key][1]))
    assert len(mesh.triangles) < 8000


@pytest.mark.blender
def test_the_hinged_door_swings_clear_of_its_case(blender, workspace):
    case, door = (built(blender, workspace, f"hinge_halves-{i}")[1].translate((0.2, 0.2, 0)) for i in (0, 1))
    assert case.min_gap(door, 0.01) < 0.001
    assert max((case ^ door.rotate((0, 0, -degrees))).volume() for degrees in range(0, 111, 10)) < 1e-10


@pytest.mark.parametrize("key", written_in("json"))
def test_a_design_snippet_has_no_error(key):
    assembly = Assembly.of(Family(json.loads(SNIPPETS[key][1])).design())
    assert [f for f in check_design(assembly) + check_loops(assembly) if f.severity == "error"] == []
