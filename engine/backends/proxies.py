"""Which proxy a request goes through. The SDKs would read the variables themselves, and fail on common values."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from .faults import NoAccess

# Desktop proxy settings export `socks://`. With socks5h the proxy resolves the name, as a blocked network needs.
SCHEMES = {"http": "http", "https": "https", "socks": "socks5h", "socks5": "socks5h", "socks5h": "socks5h"}


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _matches(entry: str, host: str, port: int) -> bool:
    """One entry of NO_PROXY: `*`, a domain, an address or a network, with or without a port."""
    name = entry.rpartition("://")[2].removesuffix(f":{port}").replace("[", "").replace("]", "")
    with suppress(ValueError):
        return ip_address(host) in ip_network(name, strict=False)
    return name == "*" or f".{host}".endswith(f".{name.lstrip('*.')}")


def proxy_for(url: str) -> str | None:
    target, proxies = urlsplit(url), getproxies()
    host, port = target.hostname or "", target.port or (443 if target.scheme == "https" else 80)
    kind = target.scheme if proxies.get(target.scheme) else "all"
    if not (proxy := proxies.get(kind, "").strip()) or is_loopback(host):
        return None
    exempt = proxies.get("no", "").lower().replace(",", " ").split()
    # proxy_bypass knows the exceptions in Windows's and macOS's own settings.
    if any(_matches(entry, host, port) for entry in exempt) or proxy_bypass(host):
        return None
    with suppress(ValueError):
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme in SCHEMES and parts.hostname and parts.port != 0:
            return f"{SCHEMES[parts.scheme]}://{parts.netloc}"
    # Not quoted, since it may hold a password.
    raise NoAccess(f"{kind.upper()}_PROXY must be an http://, https:// or socks5:// address, such as http://proxy:8080")


def client_options(url: str) -> dict[str, Any]:
    """For an httpx2 client that only talks to `url`."""
    import httpx2

    # Without trust_env the client would ignore SSL_CERT_FILE, so it is given a context that doesn't.
    verify = httpx2.create_ssl_context()
    return {"proxy": proxy_for(url), "trust_env": False, "verify": verify, "follow_redirects": False}
