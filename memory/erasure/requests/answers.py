"""The answer to a preview. One word outside the lists makes it neither a yes nor a no."""

import re

from gieok.memory.erasure.requests.words import ENGLISH, KOREAN, plain

_LONGEST = 60
# A question mark or a trailing "..." is doubt, so neither is dropped.
_PUNCTUATION = re.compile(r"(?:[ ,!~^ㅎ\n]|(?<!\.)\.(?!\.))+")


def is_clear_yes(answer: str) -> bool:
    return _says_only("yes", answer)


def is_plain_no(answer: str) -> bool:
    return _says_only("no", answer.replace("..", " ").replace("…", " "))


def _says_only(name: str, answer: str) -> bool:
    if len(answer) > _LONGEST:
        return False
    text = _PUNCTUATION.sub(" ", plain(answer)).strip()
    entries = "|".join(words.pattern(f"<{name}>").pattern for words in (ENGLISH, KOREAN))
    courtesies = "|".join(words.pattern("<courtesy>").pattern for words in (ENGLISH, KOREAN))
    answer_word, any_word = f"(?:{entries})(?: |$)", f"(?:{entries}|{courtesies})(?: |$)"
    return (
        re.fullmatch(f"(?:(?:{courtesies}) ){{0,3}}{answer_word}(?:{any_word}){{0,6}}", text, re.IGNORECASE) is not None
    )
