import json
import math
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.asset.expressions import ExpressionError, evaluate
from opentopos.engine.asset.family import Family
from opentopos.engine.asset.patch import patch_design
from opentopos.engine.asset.sampling import corners, spread
from opentopos.engine.critic.design.corners import check_corners
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.errors import InputError
from opentopos.tests.support.family_fixtures import FOLDER, parametric_chest
from opentopos.tests.support.scripted_model import CHEST


def patched(patch):
    return Family(patch_design(parametric_chest(), patch))


def assembly(family, **changes):
    return Assembly.of(family.design(family.setting(changes)))


def fixture(name):
    return Family(json.loads((FOLDER / name / "design.json").read_bytes()))


def test_a_design_without_parameters_is_as_it_was_written():
    written = CHEST | {"dimensions": {"gap (mm)": 2, "wall": "0.018"}}
    assert Family(written).design() == Design.model_validate(written | {"dimensions": {"gap (mm)": 2, "wall": 0.018}})


def test_any_numeric_field_follows_the_parameters_and_text_stays_text():
    site = {"name": "grip", "kind": "handle", "xyz": "corner"}
    family = patched(
        {
            "dimensions": {"corner": ["half", "back", 0.31], "back": "0.1 + 0.05"},
            "parts": {"Lid": {"sites": [site], "label": "width", "density": "1000 * width"}},
            "joints": {"hinge": {"dynamics": {"friction": "width / 4"}, "limit": [0, "radians(90 if knob else 80)"]}},
        }
    )
    design = family.design(family.setting({"width": 0.8}))
    lid, hinge = design.part("Lid"), design.joints[-1]
    assert (lid.world_xyz, lid.world_extents) == ((0, 0, 0.311), (0.8, 0.3, 0.02))
    assert (lid.sites[0].xyz, lid.label, lid.density) == ((0.4, 0.15, 0.31), "width", 800)
    assert (hinge.dynamics.friction, hinge.limit[1]) == (0.2, pytest.approx(math.radians(80)))
    assert design.materials["body"].prompt == "oak"
    assert family.design(family.setting({"finish": "Steel"})).materials["body"].prompt == "steel"


def test_copies_make_grids_rings_and_chains():
    def places(instances):
        made = assembly(patched({"parts": {"Block": {"instances": instances}}}), blocks=3)
        return made, [one.box.center.round(3).tolist() for one in made.instances.values() if one.part.name == "Block"]

    _, grid = places({"count": ["blocks", 2], "when": "(i, j) != (1, 1)", "translation": ["i", 0, "j"]})
    assert [(x, z) for x, _, z in grid] == [(0, 0.12), (1, 0.12), (2, 0.12), (0, 1.12), (2, 1.12)]
    _, ring = places({"count": 4, "rotation_euler": [0, 0, "i * tau / 4"], "about": [0, -0.06, 0]})
    assert [(x, y) for x, y, _ in ring] == [(0, -0.16), (0.1, -0.06), (0, 0.04), (-0.1, -0.06)]
    row = {"count": "blocks", "chain": True, "translation": [0, "-0.02 * i", 0]}
    made, _ = places([row, row | {"count": 2, "mirror": "y"}])
    parents = [joint.parent for joint in made.joints if joint.child.startswith("Block")]
    assert parents == ["Body", "Block_0", "Block_1", "Body", "Block_3"]


def test_an_absent_part_takes_along_what_hangs_on_it_and_what_refers_to_it():
    family = patched(
        {
            "parameters": {"blocks": {"range": [0, 3]}},
            "constraints": [],
            "parts": {"Lid": {"when": "blocks != 1"}, "Body": {"clear_of": ["Lid", "Block"]}},
            "joints": {
                "hinge": {"when": "width < 0.8"},
                "block_mount": {"type": "continuous", "origin_xyz": [0, -0.15, 0.12], "axis": [0, 1, 0]}
                | {"requires": {"joint": "hinge", "range": [0, 1]}},
            },
        }
    )
    no_lid, no_blocks, welded = (
        assembly(family, blocks=1, knob=True),
        assembly(family, blocks=0),
        assembly(family, width=0.9),
    )
    assert list(no_lid.instances) == ["Body", "Block_0"]
    assert no_lid.design.part("Body").clear_of == ("Block",) and no_lid.joints[0].requires is None
    assert list(no_blocks.instances) == ["Body", "Lid"]
    assert {joint.name: joint.type for joint in welded.joints}["hinge"] == "fixed"
    assert assembly(family).joints[0].requires.joint == "hinge"


def test_a_mirrored_linkage_makes_the_mirrored_motion():
    right, left = (Mechanism(assembly(fixture("pumpjack"), facing=side)) for side in ("right", "left"))
    flip = np.diag([-1.0, 1, 1, 1])
    for name in ("Crank", "Rod", "Beam"):
        ours, theirs = (one.relative(name, "Frame", {"drive": np.array([1.0])}) for one in (right, left))
        assert np.allclose(flip @ ours @ flip, theirs, atol=1e-6) and not np.allclose(ours, np.eye(4))
        assert np.allclose(left.assembly.instances[name].matrix, flip)


def test_a_stated_mass_follows_size_and_comes_back():
    family = patched({"mass": 10, "parts": {"Lid": {"mass": 1}, "Block": {"mass": "width"}}})
    wide = Family(family.with_values(family.setting({"width": "0.8"})))
    assert wide.digest == family.digest
    assert 15 < wide.design().mass < 20 and 1.9 < wide.design().part("Lid").mass < 2
    assert wide.design().part("Block").mass == 0.8
    assert wide.with_values(family.values) == family.written and family.design().mass == 10


def test_masses_that_add_up_do_so_at_every_size():
    masses = {part.name: {"mass": 1} for part in patched({}).design().parts}
    copies = sum(len(part.instance_names) for part in patched({}).design().parts)
    family = patched({"mass": copies, "parts": masses})
    wide = family.design(family.setting({"width": 0.8}))
    assert wide.mass == pytest.approx(sum(part.mass * len(part.instance_names) for part in wide.parts))


def test_a_requirement_in_plain_numbers_holds_only_for_the_setting_that_was_asked_for():
    plain, following = ({"text": f"{value} wide", "measure": "size_x", "value": value} for value in (0.4, "width"))
    family = patched({"requirements": [plain, following, {"text": "it locks"}]})
    assert [row["text"] for row in family.plain()["requirements"]] == ["0.4 wide", "width wide", "it locks"]
    assert [row["text"] for row in family.plain(family.setting({"width": 0.8}))["requirements"]] == [
        "width wide",
        "it locks",
    ]


def test_a_count_stands_until_a_parameter_that_decides_counts_is_changed():
    family = patched({"requirements": [{"text": "two blocks", "measure": "count", "part": "Block", "value": 2}]})
    assert len(family.design(family.setting({"width": 0.8})).requirements) == 1
    assert not family.design(family.setting({"blocks": 3})).requirements


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"parts": {"Lid": {"box": [[0, 0, "hlaf"], [1, 1, 1]]}}}, r"parts\[Lid\].box\[0\]\[2\]: .*did you mean half"),
        ({"joints": {"hinge": {"limit": [0, "1 if true else oops"]}}}, r"joints\[hinge\].limit\[1\]: .*oops is not"),
        ({"dimensions": {"half": "width / (blocks - 2)"}}, r"^[^\n]*dimensions.half: [^\n]*division by zero$"),
        ({"dimensions": {"half": "a", "a": "half"}}, "a cycle"),
        ({"dimensions": {"half": None, "width": 1}}, "parameters.width: a dimension"),
        ({"parts": {"Lid": {"box": [0, 0, 1]}}}, r"parts\[Lid\].box: expected two opposite corners"),
        ({"parts": {"Lid": {"world_xyz": [0, 0, 1]}}}, "either box, or"),
        ({"parts": {"Block": {"instances": {"count": "width"}}}}, r"instances.count: expected a whole number"),
        ({"parts": {"Block": {"instances": {"count": [1e6, 1e6, 0]}}}}, "limit of 2000 instances"),
        ({"parts": {"Block": {"instances": {"count": 2000, "when": "1+" * 300 + "1"}}}}, "characters of expressions"),
        ({"parts": {"Lid": {"density": "finish"}}}, r"parts\[Lid\].density"),
        ({"materials": {"body": {"cases": {"oak": None}}}}, "materials.body.cases: there is no case 'oak'"),
        ({"parameters": {"width": {"value": 2}}}, "parameters.width: 2 is outside the range 0.3 to 0.9 m"),
        ({"parameters": {"width": {"range": None}}}, "parameters.width: give either a range or options"),
        (
            {"parameters": {"width": {"value": 0.3}, "blocks": {"value": 3}}},
            "does not hold with width = 0.3, blocks = 3",
        ),
    ],
)
def test_a_fault_names_its_field(patch, message):
    with pytest.raises(InputError, match=message):
        patched(patch).design()


@pytest.mark.parametrize(
    "text",
    [
        *("().__class__", "__import__('os')", "open('x')", "[x for x in (1, 2)]", "lambda: 1", "f'{1}'", "(x := 1)"),
        *(
            "9 ** 9 ** 9",
            "'a' * 10 ** 9",
            "[0] * 10 ** 9",
            "1 << 10 ** 9",
            "'%9999999999d' % 1",
            "1e999",
            "(-1) ** 0.5",
        ),
        *("1; 2", "", "-" * 999 + "1", "(" * 400 + "1" + ")" * 400, "1 + " * 999 + "1", "min", "None", "1j", "[[1]]"),
    ],
    ids=lambda text: text[:20],
)
def test_an_expression_is_only_arithmetic(text):
    with pytest.raises(ExpressionError):
        evaluate(text, {})


_NUMBERS = st.sampled_from(["a", "b", "2", "0.25"])
_TEMPLATES = ["({} + {})", "({} - {})", "({} * {})", "max({}, {})", "({} if a < b <= 3 else {})"]


@given(
    st.recursive(_NUMBERS, lambda inner: st.builds(str.format, st.sampled_from(_TEMPLATES), inner, inner), max_leaves=8)
)
def test_an_expression_means_what_it_does_in_python(text):
    assert evaluate(text, {"a": 1.5, "b": 3}) == pytest.approx(eval(text, {"a": 1.5, "b": 3}))


def test_values_are_read_as_people_type_them():
    family = patched({})
    typed = {"Width": " 0.50", "blocks": "3.0", "knob": "Yes", "finish": "STEEL "}
    assert json.dumps(family.setting(typed)) == '{"width": 0.5, "blocks": 3, "knob": true, "finish": "steel"}'
    with pytest.raises(InputError) as refusal:
        family.setting({"width": "0,5", "blocks": 1.5, "finish": "gold", "knbo": True})
    assert str(refusal.value).splitlines() == [
        "width: '0,5' is not a plain number, such as 0.9.",
        "blocks: 1.5 is not a whole number.",
        "finish: 'gold' is not one of oak | steel.",
        "The design has no parameter 'knbo'. Did you mean knob?",
    ]
    with pytest.raises(InputError, match="outside"):
        family.setting({"width": "nan"})


@given(st.integers(0, 10**6))
def test_draws_are_seeded_distinct_allowed_and_spread(seed):
    family = patched({})
    drawn = list(islice(spread(family, seed), 32))
    assert drawn[:4] == list(islice(spread(family, seed), 4)) != list(islice(spread(family, seed + 1), 4))
    assert len({tuple(values.values()) for values in drawn}) == 32
    assert all(values["width"] / values["blocks"] > 0.11 and family.setting(values) == values for values in drawn)
    assert min(np.histogram([values["width"] for values in drawn], 4, (0.3, 0.9))[0]) >= 6
    assert all(min(Counter(values[name] for values in drawn).values()) >= 8 for name in ("blocks", "knob", "finish"))


def test_a_small_family_runs_out():
    assert len(list(spread(patched({}), 0, held=["width"]))) == 3 * 2 * 2


def test_the_corners_reach_every_end_that_the_constraints_allow():
    family = fixture("cabinet")
    found = corners(family)
    assert all(map(family.allows, found))
    for name, parameter in family.parameters.items():
        assert set(parameter.choices or parameter.range) <= {values[name] for values in found}


def test_a_fault_at_one_end_of_a_range_and_an_idle_parameter_are_found_in_the_design():
    assert check_corners(fixture("cabinet")) == check_corners(fixture("pumpjack")) == []
    idle, far = check_corners(
        patched(
            {
                "parameters": {"depth": {"value": 1, "range": [0, 2]}},
                "joints": {"block_mount": {"child": "Block", "contact_xyz": [0, "-0.15 + max(0, width - 0.8)", 0.12]}},
            }
        )
    )[:2]
    assert "Nothing follows the parameter depth" in idle
    assert far.startswith("With width = 0.9") and "contact" in far


_KEYS = st.sampled_from(["by", "cases", "else", "when", "count", "chain", "name", "box", "value", "range", "joint"])
_LEAVES = (
    st.none() | st.booleans() | st.floats() | st.integers(-1, 3) | st.sampled_from(["width", "knob", "i", "Lid", "[1]"])
)
_JUNK = st.recursive(
    _LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3), max_leaves=6
)


@settings(max_examples=80)
@given(st.data())
def test_any_slip_in_a_design_is_a_message_and_no_crash(data):
    holder = design = parametric_chest()
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list)) or data.draw(st.integers(0, 3)) == 3:
            break
        holder = holder[key]
    holder[data.draw(st.just(key) | _KEYS) if isinstance(holder, dict) else key] = data.draw(_JUNK)
    with suppress(InputError):
        family = Family(design)
        parts = {one.part.name for one in Assembly.of(family.design()).instances.values()}
        assert parts <= set(family.part_names) and all(map(family.allows, corners(family, 2)))
