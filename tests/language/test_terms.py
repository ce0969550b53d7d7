import unicodedata

import pytest

from gieok.memory.language.terms import terms


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        ("painting", "She painted it"),
        ("buy", "I bought one"),
        ("Mel", "Mel’s idea"),
        ("cafe", "at the Café"),
        ("1380", "1,380원으로"),
        ("hbm3e", "HBM3E를 양산한다"),
        ("HBM", "ＨＢＭ３Ｅ"),
        ("iPhone 15", "my iphone15"),
        ("하이닉스", "SK하이닉스는 올랐다"),
        ("가격 전망", "가격전망을 봤어"),
        ("먹었어", "잘 먹는다"),
        (unicodedata.normalize("NFD", "알레르기"), "알레르기가 있어"),
        ("東京", "東京都に"),
    ],
)
def test_a_word_is_found_in_its_other_forms(asked, told):
    assert set() < set(terms(asked)) <= set(terms(told))


@pytest.mark.parametrize("text", ["", "What is it that you don't?", "그건 뭐였지?", "🙂 ... ㅋㅋ"])
def test_grammar_alone_has_no_terms(text):
    assert terms(text) == []


def test_terms_are_short_and_hold_no_space():
    found = terms(f"{'x' * 5000} {'9' * 5000} 바람과 함께 사라지다 {'뷁' * 500}")
    assert found
    assert all(len(term) <= 42 and term.split() == [term] for term in found)
