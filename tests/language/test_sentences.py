import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gieok.memory.language.sentences import sentences, without


@pytest.mark.parametrize(
    "expected",
    [
        ["It rained.", "Did it stop?", "Yes!"],
        ["Dr. Park paid 3.50 at example.com, e.g. by card.", "Then she left."],
        ["We meet at 5 p.m. tomorrow.", "Bring pens, paper etc.", "That is all."],
        ['He said "stop."', "So I did."],
        ["J. R. Hale is in the U.S. now.", "So am I.", "Good."],
        ["이사했어.", "언제냐고?", "2024. 3. 5."],
        ['그가 "가자."라고 했다.', "나는 따라갔다."],
    ],
)
def test_sentences_end_where_a_reader_would_pause(expected):
    text = " ".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == expected


def test_lines_and_unspaced_korean_are_split():
    text = "1. milk\r\n2. eggs\n\n좋아.그렇게 하자"
    assert [text[start:end] for start, end in sentences(text)] == ["1. milk", "2. eggs", "좋아.", "그렇게 하자"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text('aB가 .?\n"1', max_size=60))
def test_nothing_but_white_space_is_lost(text):
    assert "".join("".join(text[start:end].split()) for start, end in sentences(text)) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("  Cut. Stays.\n", "  Stays.\n"),
        ("Stays. Cut. Cut.  Too.", "Stays. Too."),
        ("Stays. Cut.\nCut. Too.", "Stays.\nToo."),
        ("Stays.\n\nCut.\nCut.\n  Too.", "Stays.\n\n  Too."),
        ("Stays.\n  Cut.\nToo.", "Stays.\nToo."),
        ("Stays.\nCut.\nCut.", "Stays."),
        ("Cut.\n\nCut. ---", ""),
    ],
)
def test_only_the_white_space_at_a_cut_changes(text, rest):
    assert without(text, [span for span in sentences(text) if text[slice(*span)] == "Cut."]) == rest
