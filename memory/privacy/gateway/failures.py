"""A model's failures, each as one line that says what to do and quotes nothing that was sent."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from langchain_core import exceptions

from gieok.memory.errors import GieokError, ModelError
from gieok.memory.privacy.gateway.destination import Destination

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

ADVICE = {
    "key": "refused the key: check OPENAI_API_KEY",
    "access": "denied access: check that OPENAI_API_KEY may use GIEOK_MODEL",
    "missing": "was not found: check GIEOK_MODEL and OPENAI_BASE_URL",
    "rate": "is over its rate limit: wait a little, and try again",
    "quota": "has no credit left: add some, or raise the account's spending limit",
    "timeout": "took too long for its client: try again, or raise the model's own timeout",
    "connection": "cannot be reached: check that it runs, and OPENAI_BASE_URL",
    "overflow": "cannot read that much: start a new session, or lower GIEOK_CONTEXT_TOKENS",
    "broken": (
        "broke off in the middle of its reply: try again, "
        "or set GIEOK_REQUIRE_FINISH_REASON=false if its server never sends a finish reason"
    ),
    "deadline": "took too long: try again, or raise GIEOK_MODEL_TIMEOUT",
    "endless": "sent far more than any answer holds, and was cut off: try again, or look at its log",
    "length": "ran out of tokens before it had finished: give it a longer context or a higher output limit",
    "content_filter": "was stopped by its provider's content filter: reword the message, or choose another GIEOK_MODEL",
    "refusal": "declined to answer: reword the message, or choose another GIEOK_MODEL",
}
# An embedder is given in code, so only the deadline is a setting of ours.
EMBEDDER_ADVICE = ADVICE | {
    "key": "refused the key: check the embedder's API key",
    "access": "denied access: check that the embedder's API key may use it",
    "missing": "was not found: check the embedder's model and URL",
    "timeout": "took too long: try again, or raise the embedder's timeout",
    "connection": "cannot be reached: check that it runs, and the embedder's URL",
    "overflow": "cannot read that much: choose an embedder that takes 1,000 tokens or more",
}


class DeadlineError(Exception):
    """The call was not over within GIEOK_MODEL_TIMEOUT."""


class EndlessReplyError(Exception):
    """The call was ended for the sheer size of its answer."""


_BY_KIND: dict[type[Exception], str] = {
    DeadlineError: "deadline",
    EndlessReplyError: "endless",
    exceptions.ModelAuthenticationError: "key",
    exceptions.ModelPermissionDeniedError: "access",
    exceptions.ModelNotFoundError: "missing",
    exceptions.ModelRateLimitError: "rate",
    exceptions.ModelTimeoutError: "timeout",
    exceptions.ModelConnectionError: "connection",
    exceptions.ContextOverflowError: "overflow",
    exceptions.IncompleteStreamError: "broken",
    exceptions.ModelRefusalError: "refusal",
}
# LangChain passes these on as the OpenAI client raised them: all of an embedder's, and two of structured output.
_BY_STATUS = {401: "key", 402: "quota", 403: "access", 404: "missing", 413: "overflow", 429: "rate"}
_BY_NAME = {
    "APITimeoutError": "timeout",
    "APIConnectionError": "connection",
    "LengthFinishReasonError": "length",
    "ContentFilterFinishReasonError": "content_filter",
}
# An empty account gets the status of a rate limit, though no waiting helps.
_NO_CREDIT = re.compile("insufficient_quota|credit_balance_exhausted|spend_limit_exceeded")
# As OpenAI, llama.cpp, vLLM and LM Studio put it. LangChain recognises only some of their wordings.
_OVERFLOW = re.compile(r"context[ _](?:size|length|window)", re.IGNORECASE)
_UNFINISHED = ("length", "content_filter", "refusal")


class UnsupportedError(ModelError):
    """The request's form was rejected, so a plainer one may work."""


def failure(destination: Destination, advice: str, kind: type[ModelError] = ModelError) -> ModelError:
    return kind(f"The model {destination.model} at {destination.host} {advice}.")


def why_unfinished(reply: "AIMessage") -> str | None:
    """The advice for a reply that was cut off or withheld, which arrives as a success."""
    reasons = map(reply.response_metadata.get, ("normalized_finish_reason", "finish_reason"))
    return next((ADVICE[reason] for reason in reasons if reason in _UNFINISHED), None)


@contextmanager
def explained(destination: Destination, advice: Mapping[str, str] = ADVICE) -> Iterator[None]:
    try:
        yield
    except GieokError:
        raise
    # Any LangChain model may be plugged in, each with errors of its own.
    except Exception as error:
        status = getattr(error, "status_code", None)
        if cause := _cause(error, status):
            raise failure(destination, advice[cause]) from error
        other = f"failed ({f'HTTP {status}' if status else type(error).__name__}): try again, or look at its log"
        raise failure(destination, other, UnsupportedError if _rejects_form(error, status) else ModelError) from error


def _cause(error: Exception, status: int | None) -> str | None:
    if _NO_CREDIT.search(_said(error)):
        return "quota"
    known = next((cause for kind, cause in _BY_KIND.items() if isinstance(error, kind)), None)
    known = known or _BY_STATUS.get(status or 0) or _BY_NAME.get(type(error).__name__)
    return known or ("overflow" if _OVERFLOW.search(_said(error)) else None)


def _said(error: Exception) -> str:
    """The OpenAI client leaves an error's code out of its text."""
    return f"{error} {getattr(error, 'body', '')}"


def _rejects_form(error: Exception, status: int | None) -> bool:
    # llama.cpp and its wrappers answer 500 to what they lack.
    names_feature = any(word in _said(error) for word in ("response_format", "json_schema", "tools"))
    return isinstance(error, NotImplementedError) or status in (400, 422, 501) or (status == 500 and names_feature)
