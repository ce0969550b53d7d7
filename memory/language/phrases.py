"""What Gieok says in its own voice, in the language of the message that it answers."""

import tomllib
from functools import cache
from pathlib import Path

from gieok.memory.language.korean import has_hangul


def phrase(name: str, like: str, /, **values: object) -> str:
    return _phrases()[name]["ko" if has_hangul(like) else "en"].format(**values)


@cache
def _phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
