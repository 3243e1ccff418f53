import os
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import pytest
from opentopos.engine.backends.proxies import proxy_for
from opentopos.engine.substrate.errors import InputError
from opentopos.tests.support.asking import gateway, request
from opentopos.tests.support.servers import ChatServer

each_sdk = pytest.mark.parametrize("provider", ["anthropic", "openai"])
PROXY = "http://127.0.0.1:3128"


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


class Socks(BaseRequestHandler):
    """Notes the name that it is asked for, and always connects to the test's own server."""

    def handle(self):
        client = self.request
        client.recv(257)
        client.sendall(b"\x05\x00")
        self.server.asked.append(client.recv(262)[5:-2].decode())
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.target)) as target:
            threading.Thread(target=relay, args=(client, target), daemon=True).start()
            relay(target, client)


def relay(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


@each_sdk
@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_a_socks_proxy_carries_the_call_and_resolves_the_name(workspace, serve, monkeypatch, provider, scheme):
    server = serve("through", provider=provider)
    with ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.asked, proxy.target, proxy.daemon_threads = [], urlsplit(server.url).port, True
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}/")
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", "http://model.invalid")
        assert gateway(workspace, backend=provider).ask(request()).text == "through"
    assert proxy.asked == ["model.invalid"]


@each_sdk
def test_a_loopback_server_is_reached_whatever_the_proxy_settings(workspace, serve, monkeypatch, provider):
    serve("direct", provider=provider)
    with ChatServer(lambda _: "through the proxy") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks"))
        monkeypatch.setenv("NO_PROXY", "[::1],fd00::/8,[fe80::1]:80")
        assert gateway(workspace, backend=provider).ask(request()).text == "direct"


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("", "http://localhost:11434/v1", True),
        ("", "http://[::1]:8000", True),
        ("", "http://0.0.0.0:8000", True),
        ("", "http://notlocalhost", False),
        ("fd00::/8", "http://[fd00::5]:8000", True),
        ("[fd00::5]", "http://[fd00::5]:8000", True),
        ("[fd00::5]:8000", "http://[fd00::5]:8000", True),
        ("a.example, 10.0.0.0/8", "http://10.1.2.3", True),
        ("10.0.0.0/8,::1,.", "http://192.0.2.1", False),
        ("*.Corp.example", "http://gpu.corp.example", True),
        ("corp.example", "http://mycorp.example", False),
        ("gpu.example:81", "http://gpu.example:82", False),
        ("a.example,*", "http://b.example", True),
    ],
)
def test_no_proxy_is_read_as_people_write_it(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("HTTP_PROXY", PROXY.removeprefix("http://"))
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(url) == (None if direct else PROXY)


@pytest.mark.parametrize("proxy", ["socks4://me:secret@127.0.0.1:1", "http://me:secret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    with pytest.raises(InputError, match="HTTPS_PROXY must be") as error:
        proxy_for("https://model.invalid")
    assert "secret" not in str(error.value)
