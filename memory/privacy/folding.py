"""One spelling for the many ways to type the same thing, so that patterns need to know only that one."""

import re
import unicodedata

from gieok.memory.privacy.rewriting import Rewritten, rewrite

_PLAIN = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u2500\u30fc\u3161\ufe63", "-"),
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2008\u2009\u200a\u202f\u3000", " "),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
}
_INVISIBLE = "\0\xad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_VARIANT = re.compile(f"[{''.join(_PLAIN)}]")
_UNUSUAL = re.compile(f"[{''.join(_PLAIN)}{_INVISIBLE}\r\u0300-\u036f\u1161-\u11c2]")
_SHRINKING = re.compile(
    f"(?P<unseen>[{_INVISIBLE}]+|\r(?=\n))"
    "|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[가-힣][\u11a8-\u11c2]|[^\\W\\d][\u0300-\u036f]{1,4}"
)


def fold(text: str) -> Rewritten:
    """Narrow full-width characters, unify dashes, spaces and quotes, compose letters, and drop what is invisible."""
    if not _UNUSUAL.search(text):
        return Rewritten(text)
    text = _VARIANT.sub(lambda match: _PLAIN[match[0]], text)
    return rewrite(
        text,
        (
            (*match.span(), "" if match["unseen"] else unicodedata.normalize("NFC", match[0]))
            for match in _SHRINKING.finditer(text)
        ),
    )


def lower(text: str) -> str:
    """Lower case at the same offsets: the dotted capital I is the one letter that would grow."""
    return text.replace("İ", "i").lower()
