"""Text as it may be stored."""

import re
import unicodedata

from gieok.memory.errors import InputError

MAX_CHARACTERS = 100_000

_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Compose Hangul, and drop or replace the code points that Postgres cannot hold."""
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text.replace("\0", "")))


def within_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The message has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}: "
            "split it, or store it as a document with `gieok add`."
        )
    return text
