import json
from pathlib import Path

import pytest
from opentopos.engine.orchestrator.sources import Sources
from opentopos.engine.orchestrator.state import State, StateFile
from opentopos.engine.substrate.errors import InputError
from opentopos.tests.support.scripted_model import write_workspace


def opened(workspace):
    store = StateFile(workspace)
    sources = Sources(workspace, store)
    sources.notice_edits()
    return store, sources


def test_an_exception_rolls_back_the_state_and_the_sources(workspace):
    write_workspace(workspace.root)
    store, sources = opened(workspace)
    before, script = store.state.model_dump(), sources.script("Lid")
    with pytest.raises(KeyError), store.changing() as state:
        sources.unlock("Lid")
        sources.write("parts/Lid.py", b"pass")
        state.restart()
        assert sources.script("Lid") == "pass"
        raise KeyError
    assert store.state.model_dump() == before == StateFile(workspace).state.model_dump()
    assert sources.script("Lid") == script == workspace.part_script("Lid").read_text(encoding="utf-8")


@pytest.mark.parametrize("writes", range(7))
def test_a_crash_at_any_write_leaves_all_of_a_change_or_none_and_locks_nothing(workspace, writes):
    write_workspace(workspace.root)
    store, sources = opened(workspace)
    with store.changing():
        sources.unlock("Lid"), sources.unlock("Leg")
    replace, left = Path.replace, iter(range(writes))

    def crashing(path, target):
        next(left)
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", crashing)
        try:
            with store.changing():
                sources.write("parts/Lid.py", b"# lid"), sources.write("parts/Leg.py", b"# leg")
        except (StopIteration, RuntimeError):
            assert writes < 6
    store, _ = opened(workspace)
    changed = {workspace.part_script(part).read_bytes().startswith(b"#") for part in ("Lid", "Leg")}
    assert (changed, store.state.locked_parts) == ({writes > 2}, ["Body"])


def test_a_transition_from_the_wrong_phase_is_refused():
    with pytest.raises(RuntimeError, match="can't go from working to finished"):
        State().finish()
    with pytest.raises(InputError, match="No design awaits"):
        State().approve_design()


@pytest.mark.parametrize("data", [[], {"outcome": {"iteration": 1}}, {"version": 3}])
def test_a_damaged_or_newer_state_is_refused_by_name(workspace, data):
    workspace.path("state.json").write_text(json.dumps(data), encoding="utf-8")
    with pytest.raises(InputError, match=r"state\.json"):
        StateFile(workspace)
