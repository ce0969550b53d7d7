"""A model's failures, each as one line that says what to do and quotes nothing that was sent."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core import exceptions

from gieok.memory.errors import GieokError, ModelError
from gieok.memory.privacy.gateway.destination import Destination

_ADVICE: dict[type[Exception], str] = {
    exceptions.ModelAuthenticationError: "refused the key: check OPENAI_API_KEY",
    exceptions.ModelPermissionDeniedError: "denied access: check that OPENAI_API_KEY may use GIEOK_MODEL",
    exceptions.ModelNotFoundError: "was not found: check GIEOK_MODEL and OPENAI_BASE_URL",
    exceptions.ModelRateLimitError: "is over its rate limit or quota: wait a little, or check your plan",
    exceptions.ModelTimeoutError: "took too long: try again, or raise GIEOK_MODEL_TIMEOUT",
    exceptions.ModelConnectionError: "cannot be reached: check that it runs, and OPENAI_BASE_URL",
    exceptions.ContextOverflowError: "cannot read that much: start a new session, or lower GIEOK_CONTEXT_TOKENS",
}


class UnsupportedError(ModelError):
    """The request's form was rejected, so a plainer one may work."""


def failure(destination: Destination, advice: str, kind: type[ModelError] = ModelError) -> ModelError:
    return kind(f"The model {destination.model} at {destination.host} {advice}.")


@contextmanager
def explained(destination: Destination) -> Iterator[None]:
    try:
        yield
    except GieokError:
        raise
    # Any LangChain model may be plugged in, each with errors of its own.
    except Exception as error:
        for kind, advice in _ADVICE.items():
            if isinstance(error, kind):
                raise failure(destination, advice) from error
        status = getattr(error, "status_code", None)
        advice = f"failed ({f'HTTP {status}' if status else type(error).__name__}): try again, or look at its log"
        raise failure(destination, advice, UnsupportedError if _rejects_form(error, status) else ModelError) from error


def _rejects_form(error: Exception, status: int | None) -> bool:
    # llama.cpp and its wrappers answer 500 to what they lack.
    names_feature = any(word in str(error) for word in ("response_format", "json_schema", "tools"))
    return isinstance(error, NotImplementedError) or status in (400, 422, 501) or (status == 500 and names_feature)
