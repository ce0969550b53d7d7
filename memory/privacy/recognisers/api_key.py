"""API keys, tokens and private keys: by their issuer's prefix, or by the name they are given."""

import re
from collections.abc import Iterator

from gieok.memory.privacy import sieve
from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.rewriting import lower
from gieok.memory.privacy.spans import Span

_PREFIXED = re.compile(rf"(?<![A-Za-z0-9_/+-]){sieve.PREFIXED_KEY}")
_PRIVATE = re.compile(sieve.PRIVATE_KEY)
_NAMED = re.compile(sieve.NAMED_KEY)
# Keys are made of long unbroken runs, where names such as sk-learn-0-24 and hf_hub_download are made of words.
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{10}|[A-Za-z]{20}|(?:[a-z]{1,3}[A-Z]{1,3}){4}")
_STAND_IN = re.compile(r"(?i)x{8}|your[_-]")
_NOT_A_CREDENTIAL = re.compile(r"(?:page|next|cursor|continuation|sync|idempotency|max|eos|pad)[ _-]?$")
_OTHER_KEY = re.compile(r"my (?:cache|primary|foreign|sort|partition|public|lookup|object|row) key")
_NOT_A_KEY = re.compile(
    r"0x[0-9a-f]{40}|[\d./_-]+|~?\.{0,2}/.*\.\w{2,4}|[a-z_]+\.[a-z_]+\d?(?:\.\w+)*"
    r"|[a-z]{1,12}\d{0,4}(?:[_/-](?:[a-z]{1,12}\d{0,4}|\d{1,4}))*"
)


class ApiKey(Recogniser):
    TYPES = ("API_KEY",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _PRIVATE.finditer(text):
            yield Span("API_KEY", *match.span())
        for match in _PREFIXED.finditer(text):
            is_other_base64 = match[0].startswith("eyJ") and "." not in match[0]
            if _RANDOM_RUN.search(match[0]) and not _STAND_IN.search(match[0]) and not is_other_base64:
                yield Span("API_KEY", *match.span())
        lowered = lower(text)
        for match in _NAMED.finditer(lowered):
            value = match["bare"].rstrip(".")
            if not (
                _NOT_A_CREDENTIAL.search(lowered, max(0, match.start() - 16), match.start())
                or _OTHER_KEY.match(match[0])
                or _NOT_A_KEY.fullmatch(value)
                or _STAND_IN.search(value)
            ):
                yield Span("API_KEY", match.start("bare"), match.start("bare") + len(value))
