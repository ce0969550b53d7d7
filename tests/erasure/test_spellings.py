"""However a topic is spelled and wherever it stands, `forget` takes what `verify` finds."""

import random
import unicodedata

import psycopg
import pytest

from gieok import Turn
from gieok.memory.erasure.topic import Topic
from gieok.memory.store import erasure_search
from tests.support.model import candidate, keeping
from tests.support.world import tables_holding, texts

SAME = [
    ("Jose Nunez", "José Núñez", unicodedata.normalize("NFD", "JOSÉ NÚÑEZ")),
    ("HAUPTSTRASSE", "Hauptstraße", "HAUPTSTRAẞE"),
    ("OpenAI", "Open AI", "open-ai", "ＯｐｅｎＡＩ", "openai"),
    ("A사", "A 사", "a사"),
    ("한빛상사", "한빛 상사", unicodedata.normalize("NFD", "한빛상사")),
    ("Lodz", "Łódź"),
    ("Istanbul", "İstanbul", "\u0131stanbul"),
    ("Nguyen", "Nguyễn"),
    ("Müller", "Mueller"),
    ("Søren", "Soren"),
    ("Caesar", "Cæsar"),
    ("Griffin", "Gri\ufb03n", "Grif\u00adfin"),
    ("Αθήνα", "ΑΘΗΝΑ"),
    ("Пётр", "ПЕТР"),
    ("GPT4", "GPT 4", "gpt-4"),
    ("WeWork", "We Work"),
]


def test_each_spelling_finds_the_others(mina):
    for spellings in SAME:
        lines = [f"Ask {spelling} now." for spelling in spellings]
        turns = mina.record("s1", [Turn("user", f"Größe ﬁts. {line} Süß stays.") for line in lines])
        for about in spellings:
            found = {item.id: item.text for item in mina.forget(about=about, dry_run=True).items}
            assert found == {turn.id: turn.text[11:-11] for turn in turns}, about
            assert mina.verify(word=about).found["episodes"] == len(turns)
        mina.forget(about=spellings[0])
        assert mina.verify(word=spellings[-1]).clean
    assert set(texts(mina.transcript("s1"))) == {"Größe ﬁts. Süß stays."}


@pytest.mark.parametrize(
    ("about", "text", "names_it"),
    [
        ("A사", "A 사와의 계약", True),
        ("A사", "A 사에서는 늦어", True),
        ("A사", "플랜 A 사진을 봤어", False),
        ("A 사", "비타민 A 사과", False),
        ("고양이", "밥 먹고 양이 늘었어", False),
        ("삼성전자", "삼성전 자료", False),
        ("notable", "I was not able to", False),
        ("therapist", "They caught the rapist", False),
        ("WeWork", "We work late", False),
        ("Ana", "It was an a minus", False),
        ("Alan", "Set up a LAN", False),
        ("A4", "A 4 hour drive", False),
        ("OpenAI", "An open air concert", False),
        ("OpenAI", "It is open\n\nAI is next", False),
        ("Rene", "Renée called", False),
        ("Nguy", "Nguyễn called", False),
        ("Acme", "Acme™ called", True),
        ("мои", "мой дом", False),
    ],
)
def test_a_topic_does_not_match_across_or_inside_other_words(about, text, names_it):
    assert Topic(about).is_in(text) == names_it


def test_the_databases_filter_passes_every_text_that_names_the_topic(mina):
    chance = random.Random(0)
    letters = [*"asefiouAS4 -_'’", *"ßẞæéÉüøİ\u0131ſﬁﬃﬆＡｓ４σςΣёЁ사한", "\u00ad", "\u0329", "\u00a0", "\U0001d41a"]
    written = ["".join(chance.choices(letters, k=chance.randint(2, 7))) + "s" for _ in range(80)]
    turns = mina.record("s1", [Turn("user", text) for text in written])
    matches = 0
    with mina._owner.read() as tx:
        for text in written:
            plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
            for topic in map(Topic, (text, text.upper(), text.replace(" ", ""), plain, plain[-3:])):
                naming = {turn.id for turn in turns if topic.is_spelled_in(turn.text)}
                assert naming <= {turn.id for turn in erasure_search.episodes_holding(tx, topic.spelling)}, topic.words
                matches += len(naming)
    assert matches > 4 * len(written)


def test_messages_with_accents_are_found_by_their_index(mina):
    with mina._owner.read() as tx:
        tx.run("SET LOCAL enable_seqscan = off")
        plan = tx.column(f"EXPLAIN SELECT id FROM episodes WHERE {erasure_search._HAS_ACCENTS}")
    assert "episodes_with_accents" in "".join(plan)


def test_verify_does_not_rely_on_the_databases_filter(mina, said, monkeypatch):
    said("s1", "José pays late")
    monkeypatch.setattr(Topic, "spelling", erasure_search.Spelling())
    mina.forget(about="Jose")
    assert "episodes" in mina.verify(word="Jose").found


def test_a_topic_that_stands_only_in_a_summary_is_previewed_and_erased(chat, mina, said, database_url):
    for session, summary in {"s1": "They spoke of modern art.", "s2": "They planned a party."}.items():
        said(session, "walrus")
        with psycopg.connect(database_url) as connection:
            query = "UPDATE gieok.sessions SET summary = %s, summarised_through = 1 WHERE id = %s"
            connection.execute(query, [summary, session])
    assert mina.forget(about="art", session="s2", dry_run=True).counts == {}
    thread = chat()

    assert "They spoke of modern art." in thread.ask("Forget everything about art")
    assert "summaries: 1" in thread.ask("yes")

    assert tables_holding(database_url, "modern art") == set()
    assert tables_holding(database_url, "a party") == {"sessions"}


def test_a_topic_that_stands_only_in_an_attribute_is_previewed_and_erased(model, chat, mina):
    model.will("extract", keeping(candidate("I inject every morning", attribute="diabetes")))
    chat().say("I inject every morning")

    preview = mina.forget(about="Diabetes", dry_run=True)
    receipt = mina.erase(preview)

    assert [(mention.kind, mention.text) for mention in preview.mentions] == [("attribute", "diabetes")]
    assert preview.counts["attribute"] == receipt.counts["attribute"] == 1
    assert texts(mina.memories()) == ["I inject every morning"]
    assert mina.verify(word="diabetes").clean
