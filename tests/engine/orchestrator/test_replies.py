import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.orchestrator.replies import code_block, parse_reply
from opentopos.engine.substrate.errors import InputError

SCRIPT = "import kit\n\ndef build_leg():\n    return kit.finish()\n"
DESIGN = {"parts": [{"name": "Leg", "note": "see http://a.example, {really}"}], "joints": []}
JSON = json.dumps(DESIGN, indent=1)


@pytest.mark.parametrize(
    "reply",
    [
        f"```python\n{SCRIPT}```\nUse it so:\n```python\nleg = build_leg()\n```",
        f"```python\n{SCRIPT}```\nIt prints:\n```\nLeg\n```",
        f"```python\ndef build_leg(): pass\n```\nBetter:\n```py\n{SCRIPT}```",
        f"```sh\nls\n```\nHere it is: ```python title=Leg.py\n{SCRIPT}```",
        f"~~~Python\n{SCRIPT}~~~".replace("\n", "\r\n"),
        f"```python\n{SCRIPT}",
        f"Here is the script.\n\n{SCRIPT}",
    ],
)
def test_the_script_is_the_last_block_that_builds_the_part(reply):
    assert code_block(reply, "python") == SCRIPT


@pytest.mark.parametrize(
    "reply",
    [
        f"```jsonc\n// the design\n{JSON}\n```",
        f"```json\n{JSON[:-2]}, /* none yet */\n}}\n```",
        f"Here is the {{requested}} design:\n{JSON}\nTell me what to change.",
        f"```json\n{JSON}```",
        f'```json\n{JSON}\n```\nNote this entry:\n```json\n{{"name": "Leg"}}\n```',
        f"```json\n{JSON.replace('Leg', 'Draft')}\n```\nCorrected:\n```json\n{JSON}\n```",
        JSON.replace('"parts"', "parts").replace('"', "'"),
    ],
)
def test_nearly_right_json_is_taken(reply):
    assert parse_reply(code_block(reply, "json")) == DESIGN


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ('{"parts": [{"name": "Leg"}, {"name":', "not valid JSON"),
        ('{"parts": []}, "joints": []}', "not valid JSON"),
        ('{"a": 1, "a": 2,}', "uplicate"),
        ('{// wide\n "width": 2 * 0.3}', r"line 2.*2 \* 0.3"),
        ('{"a":' * 5000, "not valid JSON"),
    ],
    ids=range(5),
)
def test_broken_json_is_refused_and_not_guessed_at(reply, words):
    with pytest.raises(InputError, match=words):
        parse_reply(code_block(reply, "json"))


def test_prose_alone_is_no_answer():
    assert [code_block("I can't {do} that.", form) for form in ("python", "json")] == [None, None]


@given(
    st.dictionaries(st.text("ab/ "), st.text('`~{}:. \n"json') | st.lists(st.integers())), st.sampled_from([None, 1])
)
def test_right_json_is_never_misread(value, indent):
    text = json.dumps(value, indent=indent)
    for reply in (text, f"```json\n{text}\n```"):
        assert parse_reply(code_block(reply, "json")) == value
