"""Where a model runs, and whether the privacy mode lets text go there."""

import ipaddress
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from gieok.memory.errors import SetupError
from gieok.memory.settings import Settings

_log = logging.getLogger(__name__)

# LangChain has no common name for these. A client's own URL comes first, being the one really used.
_URLS = ("root_client.base_url", "client._client.base_url", "_client._client.base_url", "azure_endpoint")
_URLS_AS_GIVEN = ("base_url", "openai_api_base", "anthropic_api_url", "endpoint_url")
_NAMES = ("model_name", "model", "model_id")
_WRAPPED = ("bound", "underlying_embeddings")
# A model with fallbacks, or a configurable one, shows its first choice's address and may call any other.
_MAY_CALL_OTHERS = {"fallbacks", "default", "_default_config"}
_SIGNS_OF_A_SERVICE = ("api_key", "api_token", "credentials", "region")
_TRACING = [f"{prefix}_TRACING{suffix}" for prefix in ("LANGSMITH", "LANGCHAIN") for suffix in ("", "_V2")]


@dataclass(frozen=True)
class Destination:
    host: str  # the class's name, when the model does not show where it runs
    model: str
    local: bool  # on this machine, or allowed by GIEOK_ALLOWED_HOSTS
    service: bool = True  # False when nothing shows that it is reached over a network

    @classmethod
    def at(cls, url: str, model: str, settings: Settings) -> Self:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError("The model's URL should look like http://localhost:11434/v1: correct OPENAI_BASE_URL.")
        # Ollama relays the models that it names so to its own cloud.
        relayed = model.endswith((":cloud", "-cloud"))
        host = parts.hostname
        if _is_loopback(host) and not proxy_bypass(host):
            # HTTP clients send even a loopback request to the environment's proxy.
            proxy = getproxies().get(parts.scheme) or getproxies().get("all") or ""
            host = urlsplit(proxy if "//" in proxy else f"//{proxy}").hostname or host
        return cls(host, model, host in settings.allowed_hosts or (_is_loopback(host) and not relayed))

    @classmethod
    def of(cls, model: object, settings: Settings) -> Self:
        model = unwrapped(model)
        kind = type(model).__name__
        if getattr(model, "__dict__", {}).keys() & _MAY_CALL_OTHERS:
            return cls(kind, kind, kind.lower() in settings.allowed_hosts)
        name = _first(model, _NAMES) or kind
        if url := _first(model, _URLS + _URLS_AS_GIVEN):
            return cls.at(url, name, settings)
        service = any(sign in field for field in getattr(model, "__dict__", ()) for sign in _SIGNS_OF_A_SERVICE)
        return cls(kind, name, kind.lower() in settings.allowed_hosts, service)


def unwrapped(model: object) -> object:
    while inner := next(filter(None, map(getattr(model, "__dict__", {}).get, _WRAPPED)), None):
        model = inner
    return model


def admit_chat_model(destination: Destination, settings: Settings) -> None:
    if settings.mode == "local" and not destination.local:
        raise SetupError(
            f"Local mode sends nothing to {destination.host}: "
            "use a model on this machine, or add that name to GIEOK_ALLOWED_HOSTS."
        )


def admit_embedder(destination: Destination, settings: Settings) -> None:
    admit_chat_model(destination, settings)
    if settings.mode == "hybrid" and destination.service and not destination.local:
        raise SetupError(
            f"An embedder at {destination.host} would receive all that you store: "
            "set GIEOK_MODE=cloud to allow that, or use the local encoder."
        )


def check_tracing(settings: Settings) -> None:
    if not any(os.environ.get(name, "").lower() == "true" for name in _TRACING):
        return
    if settings.mode == "local":
        raise SetupError("LangSmith tracing sends text off this machine: set LANGSMITH_TRACING=false for local mode.")
    _log.warning("LangSmith tracing is on, and sends your text unmasked: set LANGSMITH_TRACING=false to stop it.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost"


def _first(model: object, paths: tuple[str, ...]) -> str | None:
    for path in paths:
        with suppress(AttributeError):
            value = attrgetter(path)(model)
            # An HTTP client's URL is an object; anything else that is not text, such as a loaded network, is no name.
            if value and (isinstance(value, str) or hasattr(value, "host")):
                return str(value)
    return None
