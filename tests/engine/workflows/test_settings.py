import pytest
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.workflows import settings as settings_module
from opentopos.engine.workflows.batch.whole_batch import checked_terms
from opentopos.engine.workflows.settings import remember_settings, resolve_settings


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_bytes(
        "backend: openai\r\nmodel: local\r\nbase_url: http://127.0.0.1:1\r\nworkers: 2\r\n".encode("utf-8-sig")
    )
    return path


def test_a_flag_beats_the_config_file_and_another_backend_inherits_no_model_or_address(config):
    assert resolve_settings({"config": config, "workers": None}).choice("judge").model == "local"
    settings = resolve_settings({"config": config, "backend": "gemini"})
    assert (settings.model, settings.base_url, settings.workers) == (None, None, 2)
    assert resolve_settings({"config": config, "judge_backend": "anthropic"}).choice("judge").base_url is None


def test_a_resumed_run_keeps_its_backend_whatever_the_config_says(workspace, config):
    remember_settings(workspace, resolve_settings({"backend": "handoff", "max_cost": 1}))
    settings = resolve_settings({"config": config}, workspace)
    assert (settings.backend, settings.model, settings.base_url, settings.max_cost) == ("handoff", None, None, 1)


def test_a_workspace_cannot_choose_an_address_a_program_or_a_higher_cap(workspace):
    workspace.path("settings.json").write_text(
        '{"max_cost": 900, "blender": "evil", "skills": ["/"]}', encoding="utf-8"
    )
    settings = resolve_settings({}, workspace)
    assert (settings.max_cost, settings.blender, settings.skills) == (5, None, ())
    workspace.path("settings.json").write_text('{"base_url": "http://127.0.0.1:1"}', encoding="utf-8")
    with pytest.raises(InputError, match="pass --base-url"):
        resolve_settings({}, workspace)
    assert resolve_settings({"base_url": "http://127.0.0.1:1"}, workspace).base_url == "http://127.0.0.1:1"


def test_the_judges_model_and_address_stay_with_the_backend_that_they_were_set_for(tmp_path):
    (config := tmp_path / "config.yaml").write_text("judge_model: opus\njudge_base_url: http://a", encoding="utf-8")
    judge = resolve_settings({"config": config, "backend": "gemini"}).choice("judge")
    assert (judge.backend, judge.model, judge.base_url) == ("gemini", None, None)
    kept = resolve_settings({"config": config, "backend": "gemini", "judge_backend": "anthropic"})
    assert kept.choice("judge").model == "opus"


def test_a_local_server_writes_while_openai_judges(config):
    judge = resolve_settings({"config": config, "judge_backend": "openai"}).choice("judge")
    assert (judge.backend, judge.model, judge.base_url) == ("openai", None, None)


def test_what_a_workspace_remembers_can_be_taken_back(workspace):
    chosen = {"model": "typo", "judge_backend": "gemini", "judge_model": "pro", "image_backend": "openai"}
    remember_settings(workspace, resolve_settings(chosen))
    options = {"model": "", "judge_backend": "same", "image_backend": "none"}
    assert resolve_settings(options, workspace) == resolve_settings({})


def test_a_batch_reads_only_the_config_file_that_it_was_given(config, tmp_path, monkeypatch):
    monkeypatch.setattr(settings_module, "config_file", lambda: config)
    (own := tmp_path / "own.yaml").write_text("# backend: gemini\n", encoding="utf-8")
    terms = checked_terms(tmp_path, {"config": own}, {}, None)
    assert resolve_settings(dict(terms.options)).backend == "anthropic"
