import time

import pytest
from opentopos.engine.backends import api_backend, backend
from opentopos.engine.substrate.errors import InputError, Stopped
from opentopos.tests.support.asking import gateway, request
from opentopos.tests.support.servers import Fault, texts


def ollama(serve, context, provider=None):
    """Lists a model, with its context, only once a call has loaded it."""
    server = serve("ok", provider=provider)
    loaded = [{"name": "other:7b", "context_length": 2048}, {"name": "coder:latest", "context_length": context}]
    server.pages["/api/ps"] = lambda: {"models": loaded[: 2 if server.requests else 1]}
    return server


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_small_context_is_refused_before_anything_is_asked_for(workspace, serve, provider):
    server = ollama(serve, 4096, provider)
    with pytest.raises(InputError, match=r"context of 4,096.*OLLAMA_CONTEXT_LENGTH=32768"):
        gateway(workspace, backend=provider, model="coder")
    assert [(texts(body), body["max_tokens"]) for body in server.requests] == [(["Hi"], 1)]


def test_a_conversation_that_outgrows_the_context_is_not_sent(workspace, serve):
    server = ollama(serve, 32768)
    models = gateway(workspace, backend="openai", base_url=f"{server.url}/v1", model="coder")
    assert models.ask(request()).text == "ok"
    with pytest.raises(InputError, match="OLLAMA_CONTEXT_LENGTH=65536"):
        models.ask(request("word " * 20_000))
    assert len(server.requests) == 2


def test_a_call_may_wait_in_a_local_queue_but_not_stall_once_it_answers(workspace, serve, monkeypatch):
    monkeypatch.setattr(api_backend, "IDLE_SECONDS", 0.2)
    monkeypatch.setattr(backend, "MAX_CALL_SECONDS", 0.2)
    server = serve(
        lambda body: Fault(text="ha", stall=True) if "stall" in str(body) else time.sleep(0.6) or "ok", provider=None
    )
    models = gateway(workspace, backend="openai", base_url=server.url, model="coder")
    assert (models.ask(request()).text, len(server.requests)) == ("ok", 1)
    with pytest.raises(Stopped, match="stopped answering"):
        models.ask(request("stall"))
