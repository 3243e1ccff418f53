"""Where a provider's requests go, and which key may go with them."""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from ..substrate.errors import InputError
from .faults import NoAccess

OTHER_KEY_VARIABLE = "OPENTOPOS_API_KEY"
# Local servers want no key, but the SDKs insist on one.
NO_KEY = "none"
PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


@dataclass(frozen=True)
class Provider:
    title: str
    prefix: str
    url: str
    price_id: str


PROVIDERS = {
    "anthropic": Provider("Anthropic", "ANTHROPIC", "https://api.anthropic.com", "anthropic"),
    "openai": Provider("OpenAI", "OPENAI", "https://api.openai.com/v1", "openai"),
    "gemini": Provider("Gemini", "GEMINI", "https://generativelanguage.googleapis.com/v1beta/openai", "google"),
}

WAYS_TO_CONNECT = """Ways to connect a model:
  Anthropic API          set ANTHROPIC_API_KEY
  Claude subscription    --backend claude-cli (needs the `claude` command, logged in)
  OpenAI API             set OPENAI_API_KEY, and pass --backend openai
  Gemini API             set GEMINI_API_KEY, and pass --backend gemini
  Local or other server  --backend openai --base-url URL --model NAME (its key, if any, in OPENTOPOS_API_KEY)
  Coding agent or chat   --backend handoff (no key: requests and answers are files)
`opentopos demo` needs no model."""


@dataclass(frozen=True)
class Address:
    provider: Provider
    url: str
    own: bool  # the provider's, or the one that the user's environment pairs with the provider's key
    key_variable: str
    key: str | None = field(repr=False)

    @property
    def service(self) -> str:
        return self.provider.title if self.url == self.provider.url else _origin(self.url)

    @property
    def private(self) -> bool:
        """On this computer or its own network."""
        host = urlsplit(self.url).hostname or ""
        try:
            return not ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith(PRIVATE_DOMAINS)

    @property
    def key_hint(self) -> str:
        return f"Check {self.key_variable}." if self.own else f"This address gets the key in {self.key_variable}."

    def missing_key(self) -> InputError:
        return NoAccess(f"No key for {self.provider.title}: {self.key_variable} is not set.\n{WAYS_TO_CONNECT}")


def address_of(backend: str, base_url: str | None) -> Address:
    """A base URL from a flag, a file or a workspace never gets the provider's key: it may be someone else's."""
    provider = PROVIDERS[backend]
    paired = _variable(f"{provider.prefix}_BASE_URL") or provider.url
    url = (base_url or paired).strip().rstrip("/")
    own = _origin(url) == _origin(paired)
    variable = f"{provider.prefix}_API_KEY" if own else OTHER_KEY_VARIABLE
    # Google's own tools take either name.
    if variable == "GEMINI_API_KEY" and not _variable(variable) and _variable("GOOGLE_API_KEY"):
        variable = "GOOGLE_API_KEY"
    key = _variable(variable)
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has; copy the key again.")
    return Address(provider, url, own, variable, key or (None if own else NO_KEY))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if parts.username is None and not parts.query:
                return f"{parts.scheme}://{parts.netloc.lower()}"
            raise InputError(f"The base URL can't hold a password or a query; put its key in {OTHER_KEY_VARIABLE}.")
    except ValueError:
        pass
    raise InputError("The base URL must be a web address, such as http://localhost:11434/v1")


def custom_header_names(prefix: str) -> list[str]:
    """Headers that an SDK adds from the environment. They may hold secrets, so other addresses don't get them."""
    lines = os.environ.get(f"{prefix}_CUSTOM_HEADERS", "").splitlines()
    return [line.partition(":")[0].strip() for line in lines if ":" in line]
