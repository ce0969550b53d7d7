import random
from itertools import pairwise
from statistics import mean

import pytest

from gieok.memory.language.chunks import chunks, count_tokens

ENGLISH = ["harbour", "lamp", "the", "slowly", "of", "orchard", "measured", "a", "winter", "ledger"]
KOREAN = ["항구에", "등불을", "천천히", "과수원은", "겨울", "장부가", "재었다", "그"]


def prose(vocabulary, sentences=500):
    chance = random.Random(1)
    return "".join(
        " ".join(chance.choices(vocabulary, k=chance.randint(4, 30))) + chance.choice([". "] * 5 + [".\n\n"])
        for _ in range(sentences)
    ).strip()


@pytest.mark.parametrize(
    "text",
    [prose(ENGLISH), prose(KOREAN), "word " * 3000 + "end", "가" * 5000, "x1;" * 3000],
    ids=["english", "korean", "no stops", "no spaces", "code"],
)
def test_chunks_cover_the_text_overlap_and_keep_their_size(text):
    spans = chunks(text)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(one[0] < other[0] < one[1] < other[1] for one, other in pairwise(spans))
    assert all(300 <= count_tokens(text[start:end]) <= 500 for start, end in spans)


def test_a_short_text_is_one_chunk_and_a_blank_one_is_none():
    assert chunks("  Two short sentences. That is all.\n") == [(2, 35)]
    assert chunks(" \n") == []


def test_an_edit_changes_only_the_chunks_near_it():
    text, changed = prose(ENGLISH), []
    before = {text[start:end] for start, end in chunks(text)}
    for place in range(1000, 21_000, 2000):
        edited = text[:place] + "Here is a remark that was added later on. " * 6 + text[place:]
        changed.append(len({edited[start:end] for start, end in chunks(edited)} - before))
    assert len(before) > 25
    assert mean(changed) < 4
    assert max(changed) < len(before) / 3


def test_tokens_are_estimated_for_both_languages():
    assert count_tokens("") == 0
    assert count_tokens("The quick brown fox jumps over the lazy dog.") == 10
    assert 8 <= count_tokens("오늘 저녁에는 비가 온다고 합니다.") <= 14
