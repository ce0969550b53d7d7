from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gieok.memory.privacy.placeholders import StreamRestorer, placeholder, restore, substitute, values_of
from gieok.memory.privacy.spans import Span

VALUES = {"[PERSON_1]": "민수", "[PERSON_2]": "지훈", "[PERSON_12]": "하율", "[BADGE_ID_1]": "B-7"}


def masked(text, spans):
    names = {value: placeholder(value[0], number) for number, value in enumerate(values_of(text, spans), 1)}
    return substitute(text, spans, names), {name: value for (_, value), name in names.items()}


def test_identifiers_become_placeholders_and_secrets_markers():
    text = "민수 지훈 민수 4111"
    result, values = masked(
        text, [Span("PERSON", 0, 2), Span("PERSON", 3, 5), Span("PERSON", 6, 8), Span("CARD", 9, 13)]
    )
    assert result.text == "[PERSON_1] [PERSON_2] [PERSON_1] [card removed]"
    assert values == {"[PERSON_1]": "민수", "[PERSON_2]": "지훈"}


@pytest.mark.parametrize(
    ("quote", "original"),
    [
        ("어제 ", "어제 "),
        ("[PERSON_1]가 왔", "김민수가 왔"),
        ("SON_1", "김민수"),
        ("왔다", "왔다"),
        ("제 [PERSON_1]", "제 김민수"),
    ],
)
def test_a_span_of_the_masked_text_maps_back(quote, original):
    text = "어제 김민수가 왔다"
    result, _ = masked(text, [Span("PERSON", 3, 6)])
    at = result.text.index(quote)
    assert text[slice(*result.original_span(at, at + len(quote)))] == original


def test_thousands_of_spans_come_back():
    text = " ".join(f"n{number:04}" for number in range(2000))
    result, values = masked(text, [Span("WORD", start, start + 5) for start in range(0, len(text), 6)])
    assert "n" not in result.text
    assert restore(result.text, values) == text


@pytest.mark.parametrize("typed", ["[PERSON_1]", "PERSON_1", r"\[PERSON\_1\]", "[person 1]", "[LITERAL_2]"])
def test_a_typed_placeholder_restores_to_what_was_typed(typed):
    text = f"Mina asks who {typed} is"
    result, values = masked(text, [Span("PERSON", 0, 4)])
    assert result.text == "[PERSON_1] asks who [LITERAL_2] is"
    assert restore(result.text, values) == text


def test_names_in_code_are_not_taken_for_placeholders():
    assert values_of("UTF_8, person_1, MAX_PERSON_1X, a[i_1], [1]", []) == []


@pytest.mark.parametrize(
    "mangled", ["[PERSON_1]", r"[PERSON\_1]", r"\[PERSON\_1\]", "PERSON_1", "[Person 1]", "<PERSON_1>"]
)
def test_a_mangled_placeholder_is_restored(mangled):
    assert restore(f"Hi {mangled}!", VALUES) == "Hi 민수!"


def test_an_unknown_placeholder_stays_and_values_are_not_read_again():
    assert restore("[PERSON_3]이 PERSON_123", VALUES) == "[PERSON_3]이 PERSON_123"
    assert restore("[WORD_1]", {"[WORD_1]": "[PERSON_1]", **VALUES}) == "[PERSON_1]"


@pytest.mark.parametrize(
    ("value", "written", "mended"),
    [
        ("민수", "이 왔다", "가 왔다"),
        ("지훈", "가 왔다", "이 왔다"),
        ("지훈", "는", "은"),
        ("민수", "을.", "를."),
        ("지훈", "와의 약속", "과의 약속"),
        ("지훈", "로부터", "으로부터"),
        ("하율", "으로", "로"),
        ("민수", "이랑은", "랑은"),
        ("지훈", "야, 안녕", "아, 안녕"),
        ("민수", "아!", "야!"),
        ("지훈", "예요", "이에요"),
        ("민수", "이에요", "예요"),
        ("지훈", "였어요", "이었어요"),
        ("지훈", "라고", "이라고"),
        ("민수", "이(가)", "가"),
        ("지훈", "은(는) 곧", "은 곧"),
        ("지훈", "(으)로", "으로"),
        ("민수", "이가", "가"),
        ("지훈", "이가", "이가"),
        ("지훈", "**가", "**이"),
        ("민수", "은행", "은행"),
        ("민수", " 이 사람", " 이 사람"),
        ("010-2345-6780", "로", "으로"),
        ("010-2345-6787", "으로", "로"),
        ("010-2345-6782", "은", "는"),
        ("kim@example.com", "로", "으로"),
        ("Priya", "이", "가"),
        ("John", "가", "이"),
        ("Michael", "으로", "로"),
        ("IBM", "는", "은"),
        ("金", "이", "이"),
    ],
)
def test_the_particle_fits_the_restored_value(value, written, mended):
    assert restore(f"[PERSON_1]{written}", {"[PERSON_1]": value}) == value + mended


def test_only_a_person_is_called_with_a_vocative():
    assert restore("[PHONE_1]야", {"[PHONE_1]": "010-2345-6780"}) == "010-2345-6780이야"


def test_plain_words_stream_without_delay():
    restorer = StreamRestorer(VALUES)
    assert [restorer.feed(chunk) for chunk in ["hello ", "[PER", "SON_2]", "가", " 왔다"]] == [
        "hello ",
        "",
        "",
        "",
        "지훈이 왔다",
    ]


PIECES = [
    *VALUES,
    "PERSON_1",
    "PERSON",
    r"\[PERSON\_2\]",
    "[person 1",
    *"[]\\_<>12 Ax*(이가)으로는었\n",
    "이(가)",
    "부터의",
]
REPLIES = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(REPLIES, st.sets(st.integers(0, 80)))
def test_any_split_streams_the_same_as_the_whole(text, cuts):
    for edges in ([0, *sorted(cuts), 1000], range(len(text) + 1)):
        restorer = StreamRestorer(VALUES)
        streamed = "".join(restorer.feed(text[start:end]) for start, end in pairwise(edges)) + restorer.flush()
        assert streamed == restore(text, VALUES)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(REPLIES, REPLIES)
def test_nothing_typed_around_a_value_restores_to_it(before, after):
    text = f"{before}金{after}"
    result, values = masked(text, [Span("PERSON", len(before), len(before) + 1)])
    assert restore(result.text, values) == text
