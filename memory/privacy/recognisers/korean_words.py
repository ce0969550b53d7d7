"""What the lists say of a Korean word, apart from its sentence."""

from functools import cache

from gieok.memory.privacy.wordlists import words

WINDOW = 1500  # characters given to Kiwi at a time, the same for all who ask, so that it reads each only once


def ends_in_familiar_i(name: str) -> bool:
    """지훈이 is 지훈, and should get the same placeholder."""
    return name[2:] == "이" and (name[:2] in words("korean_word_names") or is_typical(name))


def is_typical(name: str) -> bool:
    """Each syllable stands where it stands in some common given name."""
    first, second = _given_syllables()
    return name[0] in first and name[1] in second


@cache
def _given_syllables() -> tuple[frozenset[str], ...]:
    return tuple(map(frozenset, zip(*words("korean_given_names"), strict=True)))


def sounds_given(name: str) -> bool:
    return words("korean_name_syllables").issuperset(name)


def is_other_word(name: str) -> bool:
    place = name[:-1] if len(name) > 2 and name[-1] in "시군구도역" else name
    return any(name in words(kind) for kind in ("korean_not_names", "korean_titles", "korean_roles")) or any(
        place in words(kind) for kind in ("korean_regions", "korean_districts", "korean_countries")
    )
