import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentopos.engine.backends import api_backend
from opentopos.engine.backends.budget import Budget
from opentopos.engine.backends.choice import BackendChoice, check_connection, open_backend, open_service
from opentopos.engine.backends.image_models import ImageChoice
from opentopos.engine.backends.messages import Message, Usage
from opentopos.engine.substrate.errors import InputError, Stopped, TaskError
from opentopos.tests.support.asking import gateway, picture, request
from opentopos.tests.support.servers import DUMMY_KEY, ChatServer, Fault, MessagesServer, texts


def test_anthropic_streams_images_and_caches_the_prefix_and_the_conversation(workspace, serve, tmp_path):
    server = serve("réponse", usage={"input": 100, "output": 1000, "cache_read": 10_000, "cache_write": 2000})
    image = picture(tmp_path / "a.png")
    talk = (Message("user", "Like this.", (image,)), Message("assistant", "draft"), Message("user", "Taller."))
    answer = gateway(workspace).ask(request(messages=talk))
    assert (answer.text, answer.usage, answer.estimated) == ("réponse", Usage(100, 1000, 10_000, 2000), False)
    assert answer.cost_usd == pytest.approx((100 * 2 + 1000 * 10 + 10_000 * 0.1 + 2000 * 2.5) / 1e6)
    (body,) = server.requests
    assert (body["model"], body["stream"], body["output_config"]) == ("claude-sonnet-5-6", True, {"effort": "low"})
    assert base64.b64decode(body["messages"][0]["content"][0]["source"]["data"]) == image.read_bytes()
    assert body["system"][-1]["cache_control"] and body["messages"][-1]["content"][-1]["cache_control"]
    assert DUMMY_KEY in json.dumps(server.headers)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_calls_that_share_a_prefix_let_one_fill_the_cache(workspace, serve, monkeypatch, provider):
    monkeypatch.setattr(api_backend, "MAX_WAIT_FOR_CACHE_SECONDS", 60)
    seen = []
    server = serve(lambda _: time.sleep(0.3) or seen.append(len(server.requests)) or "ok", provider=provider)
    requests = [request(task=f"part.P{n}", system="Use the kit. " * 400) for n in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(gateway(workspace, backend=provider).ask, requests))
    assert seen[0] == 1 and len(seen) == 3


def test_a_bearer_token_serves_as_the_sdk_takes_it(workspace, serve, monkeypatch):
    server = serve("ok")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", DUMMY_KEY)
    gateway(workspace).ask(request())
    assert server.headers[0]["authorization"] == f"Bearer {DUMMY_KEY}"


@pytest.mark.parametrize(("provider", "field"), [("anthropic", "output_config"), ("openai", "reasoning_effort")])
def test_a_model_without_an_effort_setting_is_asked_without_it(workspace, serve, provider, field):
    serve(
        lambda body: Fault(400, "does not support the effort parameter") if field in body else "ok", provider=provider
    )
    assert gateway(workspace, backend=provider).ask(request()).text == "ok"


@pytest.mark.parametrize(("provider", "limit"), [("openai", "max_completion_tokens"), ("gemini", "max_tokens")])
def test_chat_completions_carry_images_and_count_cached_and_thinking_tokens(
    workspace, serve, tmp_path, provider, limit
):
    server = serve("ok", provider=provider, usage={"input": 100, "cache_read": 900, "output": 50, "thinking": 25})
    answer = gateway(workspace, backend=provider).ask(request(images=[picture(tmp_path / "a.jpg")]))
    assert answer.usage == Usage(100, 75, 900) and answer.cost_usd > 0
    (body,) = server.requests
    assert body[limit] == 16000 and (body["messages"][0]["role"], texts(body)[0]) == ("system", request().system)
    assert body["messages"][1]["content"][0]["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
    assert server.headers[0]["authorization"] == f"Bearer {DUMMY_KEY}"


def test_a_local_server_needs_no_key_and_may_report_no_tokens(workspace, serve):
    server = serve("<think>```python\ndraft\n```</think>\nfinal", provider=None, usage={"input": 0})
    answer = gateway(workspace, backend="openai", base_url=server.url, model="local").ask(request())
    assert (answer.text, answer.cost_usd, answer.estimated) == ("final", None, True)
    assert answer.usage.input == 14


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_with_no_key_the_ways_to_connect_are_listed(workspace, provider):
    with pytest.raises(InputError, match=rf"(?s){provider.upper()}_API_KEY is not set.*claude-cli.*handoff"):
        open_backend(BackendChoice(backend=provider), workspace, "agent")


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_another_address_gets_only_its_own_key(workspace, serve, monkeypatch, provider):
    other = serve("ok", provider=provider)
    serve("wrong server", provider=provider)
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, DUMMY_KEY)
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Secret: {DUMMY_KEY}")
    monkeypatch.setenv("OPENTOPOS_API_KEY", "the-other-servers-key")
    assert gateway(workspace, backend=provider, base_url=other.url, model="m").ask(request()).text == "ok"
    assert "the-other-servers-key" in json.dumps(other.headers) and DUMMY_KEY not in json.dumps(other.headers)


def test_a_key_follows_no_redirect(workspace, serve):
    with MessagesServer(lambda _: "ok") as elsewhere:
        serve(Fault(307, location=f"{elsewhere.url}/v1/messages"))
        with pytest.raises(InputError, match="redirects"):
            gateway(workspace).ask(request())
        assert not elsewhere.requests


@pytest.mark.parametrize(
    "url", ["localhost:11434", "ftp://127.0.0.1", "http://me:secret@127.0.0.1", "http://[", "http://a:b"]
)
def test_a_bad_base_url_is_refused_without_being_quoted(workspace, url):
    with pytest.raises(InputError, match="base URL") as error:
        open_backend(BackendChoice(backend="openai", base_url=url, model="m"), workspace, "agent")
    assert "secret" not in str(error.value)


def rejects_images(body):
    return Fault(500, "image input is not supported") if "image_url" in json.dumps(body) else "ok"


@pytest.mark.parametrize("respond", [rejects_images, lambda _: "I see no image."])
def test_a_model_without_vision_is_refused_as_the_judge(workspace, serve, respond):
    choice = BackendChoice(backend="openai", base_url=serve(respond, provider=None).url, model="coder")
    with pytest.raises(InputError, match="coder can't see images"):
        open_backend(choice, workspace, "judge")


def test_a_model_that_sees_the_test_picture_may_judge(workspace, serve):
    server = serve("Yellow, blue and red.", provider=None)
    for _ in range(2):
        open_backend(BackendChoice(backend="openai", base_url=server.url, model="seer"), workspace, "judge")
    assert len(server.requests) == 1 and "yellow" not in json.dumps(server.requests)


def test_a_known_text_only_model_is_refused_as_the_judge_without_a_call(workspace, serve):
    server = serve("ok", provider="openai")
    with pytest.raises(InputError, match="can't see"):
        open_backend(BackendChoice(backend="openai", model="o3-mini"), workspace, "judge")
    assert not server.requests


def test_a_model_without_vision_writes_parts_and_the_user_is_told(workspace, serve, tmp_path):
    models = gateway(workspace, backend="openai", base_url=serve(rejects_images, provider=None).url, model="coder")
    assert models.ask(request(images=[picture(tmp_path / "a.png")])).text == "ok"
    assert models.notes() == ["coder takes no images, so it worked from the text alone."]


def test_the_connection_check_reports_success_and_failure(serve):
    serve("OK", Fault(401), Fault(529))
    assert "claude-sonnet-5-6 answered" in check_connection(BackendChoice())
    for words in ("refused the key", "busy"):
        with pytest.raises(InputError, match=words):
            check_connection(BackendChoice())


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_a_picture_is_retried_priced_and_paid_for_once(workspace, serve, tmp_path, provider):
    oak = picture(tmp_path / "oak.png").read_bytes()
    server = serve(Fault(429), b"no picture", oak, provider=provider, usage={"input": 10, "output": 1000})
    choice = ImageChoice(backend=provider)
    for _ in range(2):
        models = gateway(workspace, backend="handoff")
        with ThreadPoolExecutor() as pool:
            assert set(pool.map(models.generate_image, ["texture.Seat", "texture.Leg"], [choice] * 2, ["oak"] * 2)) == {
                oak
            }
    assert len(server.requests) == 3
    assert models.totals().cost_usd == pytest.approx({"openai": 0.06, "gemini": 0.12}[provider], abs=0.001)
    with pytest.raises(Stopped, match="cap"):
        gateway(workspace, Budget(0.07), backend="handoff").generate_image("texture.Top", choice, "walnut")


def test_the_test_of_vision_waits_for_a_server_that_is_busy():
    replies = [Fault(503), Fault(429), "yellow, blue, red"]
    with ChatServer(lambda _: replies.pop(0)) as server:
        open_service(BackendChoice(backend="openai", model="loading", base_url=f"{server.url}/v1"), "judge")
    assert replies == []


@pytest.mark.parametrize(("fault", "tries"), [(Fault(404), 1), (Fault(403), 1), (Fault(503), 7)])
def test_a_failed_image_model_is_given_up_and_the_agents_go_on(workspace, serve, fault, tries):
    serve("ok")
    images, models = serve(fault, provider="gemini"), gateway(workspace)
    for prompt in ("oak", "ash"):
        with pytest.raises(TaskError, match=str(fault.status)):
            models.generate_image("texture.Seat", ImageChoice(backend="gemini"), prompt)
    assert len(images.requests) == tries and models.ask(request()).text == "ok"


def test_geminis_pictures_come_from_googles_own_api(workspace, serve, monkeypatch, tmp_path):
    oak = picture(tmp_path / "oak.png").read_bytes()
    server = serve(Fault(429), b"no picture", oak, provider="gemini")
    monkeypatch.setenv("GEMINI_BASE_URL", f"{server.url}/v1beta/openai/")
    models = gateway(workspace, backend="handoff")
    assert models.generate_image("texture.Seat", ImageChoice(backend="gemini"), "oak") == oak
    assert set(server.paths) == {"/v1beta/models/gemini-3.1-flash-image:generateContent"}
    assert server.requests[-1]["contents"] == [{"parts": [{"text": "oak"}]}]
    assert server.headers[-1]["x-goog-api-key"] == DUMMY_KEY and "authorization" not in server.headers[-1]
    assert models.totals().usage == Usage(20, 2240) and models.totals().cost_usd > 0


def test_gemini_takes_googles_name_for_its_key_too(workspace, serve, monkeypatch):
    server = serve("ok", provider="gemini")
    monkeypatch.setenv("GOOGLE_API_KEY", "the-google-key")
    gateway(workspace, backend="gemini").ask(request())
    monkeypatch.delenv("GEMINI_API_KEY")
    gateway(workspace, backend="gemini").ask(request(turn=2))
    assert [headers["authorization"] for headers in server.headers] == [f"Bearer {DUMMY_KEY}", "Bearer the-google-key"]


@pytest.mark.parametrize(("model", "marked"), [(None, True), ("gpt-5.6", True), ("gpt-5.5", False), ("gpt-4o", False)])
def test_newer_gpt_models_get_a_cache_breakpoint_after_the_system_text(workspace, serve, model, marked):
    server = serve("ok", provider="openai")
    gateway(workspace, backend="openai", model=model).ask(request())
    block = {"type": "text", "text": request().system, "prompt_cache_breakpoint": {"mode": "explicit"}}
    assert server.requests[0]["messages"][0]["content"] == ([block] if marked else request().system)


SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("prompt_cache_breakpoint", "prompt_cache_breakpoint is not supported on this model"),
        ("response_format", "Invalid request"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    ],
)
def test_what_a_server_rejects_is_left_out_from_then_on(workspace, serve, field, words):
    server = serve(lambda body: Fault(400, words) if f'"{field}"' in json.dumps(body) else "ok", provider=None)
    models = gateway(workspace, backend="openai", base_url=server.url, model="gpt-6")
    assert [models.ask(request(turn=turn, schema=SCHEMA)).text for turn in (1, 2)] == ["ok", "ok"]
    assert len(server.requests) == 3 and "reasoning_effort" in server.requests[-1]


def test_each_retry_is_told_with_its_cause(workspace, serve):
    replies, told = iter([Fault(500, "out of order"), "ok"]), []
    serve(lambda _: next(replies))
    models = gateway(workspace)
    models.on_retry = told.append
    assert models.ask(request()).text == "ok" and len(told) == 1 and "out of order" in told[0]


def test_a_short_model_name_hides_no_rejection(workspace, serve):
    rejection = Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server = serve(lambda body: rejection if "max_tokens" in body else "ok", provider=None)
    assert gateway(workspace, backend="openai", base_url=server.url, model="m").ask(request()).text == "ok"


def test_a_schema_is_sent_in_each_apis_form(workspace, serve):
    claude, gpt = serve("{}"), serve("{}", provider="openai")
    gateway(workspace).ask(request(schema=SCHEMA))
    gateway(workspace, backend="openai").ask(request(turn=2, schema=SCHEMA))
    assert claude.requests[0]["output_config"]["format"] == {"type": "json_schema", "schema": SCHEMA}
    assert gpt.requests[0]["response_format"]["json_schema"] == {"name": "answer", "strict": True, "schema": SCHEMA}


def test_an_answer_that_never_meets_its_schema_is_asked_for_without_it(workspace, serve):
    failed = Fault(stop_reason="schema_enforcement_failed")
    serve(lambda body: failed if "format" in body["output_config"] else "{}")
    assert gateway(workspace).ask(request(schema=SCHEMA)).text == "{}"
