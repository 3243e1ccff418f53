"""The OpenAI SDK, set up for OpenAI, Gemini or any compatible address."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..substrate.errors import TaskError
from .address import Address, custom_header_names
from .api_backend import timeout
from .faults import Dropped, connection_fault, quoted, retry_after, status_fault
from .proxies import client_options

if TYPE_CHECKING:
    import openai


class OpenAIClient:
    def __init__(self, model: str, address: Address, local: bool = False) -> None:
        if address.key is None:
            raise address.missing_key()
        self.at_openai = address.own and address.provider.prefix == "OPENAI"
        self._model = model
        self._address = address
        self._client = self._connect(local)

    @contextmanager
    def calling(self) -> Iterator["openai.OpenAI"]:
        """Yield the SDK's client, and turn its errors into ours."""
        import httpx2
        import openai

        service = self._address.service
        try:
            yield self._client
        except openai.APIStatusError as error:
            wait = retry_after(error.response.headers)
            # Google gives the wait in the body.
            if wait is None and (delay := re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error.body))):
                wait = float(delay[1])
            hint = self._address.key_hint
            raise status_fault(service, self._model, hint, error.status_code, error.body, wait) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise connection_fault(service, error) from None
        except (openai.APIError, ValueError) as error:
            raise Dropped(f"{service} broke off its answer ({quoted(error)})") from None
        except openai.OpenAIError as error:
            raise TaskError(f"{service}: {quoted(error)}") from None

    def _connect(self, local: bool) -> "openai.OpenAI":
        import openai

        headers: dict[str, Any] = {}
        if not self.at_openai:
            names = ["OpenAI-Organization", "OpenAI-Project", *custom_header_names("OPENAI")]
            headers = {name: openai.omit for name in names if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {self._address.key}"
        return openai.OpenAI(
            api_key=self._address.key,
            admin_api_key="",
            base_url=self._address.url,
            default_headers=headers,
            max_retries=0,
            timeout=timeout(local),
            http_client=openai.DefaultHttpxClient(**client_options(self._address.url)),
        )
