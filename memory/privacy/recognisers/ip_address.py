"""IP addresses, but for those that point at nobody: loopback, masks and well-known resolvers."""

import ipaddress
import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.spans import Span

_FOUR = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", re.ASCII)
_GROUP = r"[0-9A-Fa-f]{1,4}(?!\w)"
_GROUPS = re.compile(rf"(?<!\w){_GROUP}(?::(?:{_GROUP})?){{2,}}+", re.ASCII)
_VERSION = re.compile(r"(?i)(?:version|ver\.?|build|release|section|firmware|버전[은이]?|[=>~]=):? ?$")


class IpAddress(Recogniser):
    TYPES = ("IP",)
    SCORE = 0.9

    def find(self, text: str) -> Iterator[Span]:
        for match in _FOUR.finditer(text):
            if _is_someones(match[0]) and not _VERSION.search(text, max(0, match.start() - 12), match.start()):
                yield Span("IP", *match.span())
        for match in _GROUPS.finditer(text):
            yield from _ipv6_in(match)


def _ipv6_in(run: re.Match[str]) -> Iterator[Span]:
    """A label before the address, and a port or a colon after it, can look like one more group."""
    for start in (0, run[0].index(":") + 1):
        for end in (len(run[0]), run[0].rindex(":")):
            if run[0].find(":", start) == start + 4 and _is_someones(run[0][start:end]):
                yield Span("IP", run.start() + start, run.start() + end)
                return


def _is_someones(candidate: str) -> bool:
    try:
        address = ipaddress.ip_address(candidate)
    except ValueError:
        return False
    single_digits = address.version == 4 and len(candidate) == 7  # 8.8.8.8, or a version
    return not (address.is_loopback or address.is_reserved or single_digits)
