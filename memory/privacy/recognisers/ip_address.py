"""IP addresses, but for those that point at nobody: loopback, masks and well-known resolvers."""

import ipaddress
import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.spans import Span

_ADDRESS = re.compile(
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)|(?<![\w:])[0-9A-Fa-f]{4}(?::[0-9A-Fa-f]{0,4}){2,7}(?![\w:])",
    re.ASCII,
)
_VERSION = re.compile(r"(?i)(?:version|ver\.?|build|release|section|firmware|버전[은이]?|[=>~]=):? ?$")


class IpAddress(Recogniser):
    TYPES = ("IP",)
    SCORE = 0.9

    def find(self, text: str) -> Iterator[Span]:
        for match in _ADDRESS.finditer(text):
            if _is_someones(match[0]) and not _VERSION.search(text, max(0, match.start() - 12), match.start()):
                yield Span("IP", *match.span())


def _is_someones(candidate: str) -> bool:
    try:
        address = ipaddress.ip_address(candidate)
    except ValueError:
        return False
    single_digits = address.version == 4 and len(candidate) == 7  # 8.8.8.8, or a version
    return not (address.is_loopback or address.is_reserved or single_digits)
