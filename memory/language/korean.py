"""The Korean morphological analyser, loaded on the first Korean text since it costs seconds and 500 MB."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from gieok.memory.forking import Lock, never_finalise

_HANGUL = re.compile("[가-힣]")
_LOADING = Lock()


class Morpheme(NamedTuple):
    form: str
    tag: str  # Kiwi's Sejong-style tag, without its irregularity suffix
    start: int
    end: int


def has_hangul(text: str) -> bool:
    return _HANGUL.search(text) is not None


# One turn's text is read by search, masking and the built-in mind in quick succession. Two recognisers read the
# 67 or more windows of the longest message one after the other.
@lru_cache(maxsize=128)
def morphemes(text: str) -> tuple[Morpheme, ...]:
    with _LOADING:
        kiwi = _kiwi()
    # Kiwi fails on a lone surrogate. A question mark takes its place, so the offsets hold.
    text = text.encode(errors="replace").decode()
    return tuple(
        Morpheme(token.form, token.tag.partition("-")[0], token.start, token.end) for token in kiwi.tokenize(text)
    )


@cache
def _kiwi() -> Any:
    from kiwipiepy import Kiwi

    # One text is analysed on the caller's thread, so a forked child can share these 500 MB without the worker.
    return never_finalise(Kiwi(num_workers=1))
