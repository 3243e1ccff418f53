import pytest
from opentopos.engine.skills.library import BUILT_IN_FOLDER, read_skill, select_skills
from opentopos.engine.substrate.errors import InputError

GENERAL = ["dimensions", "hinges_and_guides", "splitting"]


def names(*arguments):
    return [skill.name for skill in select_skills(*arguments)]


def test_skills_are_chosen_by_task_and_whole_words():
    assert names("design", "a carved statue") == GENERAL
    assert names("design", "Two BENCHES") == [*GENERAL, "furniture"]
    assert names("part", "TopDrawer") == ["modelling", "cabinetwork"]


def test_a_stray_word_chooses_no_skill():
    assert names("design", "a desk lamp") == [*GENERAL, "appliances"]
    assert names("part", "Bracket", [], "A hinge knuckle that clamps to the desk") == ["modelling", "levers_and_frames"]


def test_only_the_best_matches_are_paid_for():
    chosen = names("design", "a truck with wheels and a crane, a gear, a pedal, a drill, a fan and a chair")
    assert chosen[3] == "vehicles"
    assert len(chosen) == 6


def test_a_users_folder_adds_replaces_and_silences_skills(tmp_path):
    (tmp_path / "brand.md").write_text("Everything is orange.", encoding="utf-8")
    (tmp_path / "boats.md").write_bytes("\ufeff---\r\ntasks: design\r\nkeywords: [canoë, 500]\r\n---\r\nKeel.".encode())
    (tmp_path / "splitting.md").write_text("---\ntasks: [design]\n---\nOne part.", encoding="utf-8")
    (tmp_path / "dimensions.md").write_text("", encoding="utf-8")
    chosen = {skill.name: skill.text for skill in select_skills("design", "un Canoë", [tmp_path])}
    assert list(chosen) == ["hinges_and_guides", "boats", "brand", "splitting"]
    assert (chosen["boats"], chosen["splitting"]) == ("Keel.", "One part.")
    assert names("part", "canoë", [tmp_path]) == ["modelling", "brand"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"---\ntasks: [judge]\n---\nx", "design or part"),
        (b"---\nkeyword: [a]\n---\nx", "may hold only"),
        (b"---\nkeywords: {a: b}\n---\nx", "list of words"),
        (b"---\nkeywords: [a\n---\nx", "not a readable skill"),
        (b"---\ntasks: [part]\nx", "no closing"),
        (b"\xff\xfe", "not a readable skill"),
        pytest.param(b"x" * 30_000, "at most", id="too long"),
    ],
)
def test_a_bad_skill_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "mine.md").write_bytes(content)
    with pytest.raises(InputError, match=f"mine.md.*{cause}"):
        select_skills("part", "", [tmp_path])


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        select_skills("part", "", [tmp_path / "absent"])


def test_built_in_skills_are_short():
    assert max(len(read_skill(path).text) for path in BUILT_IN_FOLDER.glob("*.md")) < 1250
