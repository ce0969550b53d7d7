import io
from datetime import date

import psycopg
import pytest

from gieok import InputError, NotFoundError, Turn
from tests.support.model import candidate, keeping
from tests.support.world import sweep_after_notice, tables_holding, texts


def names(user):
    return {alias for subject in user.profile().subjects if subject.id != "user" for alias in subject.aliases}


def listed(preview):
    return {mention.text for mention in preview.mentions if mention.kind == "alias"}


def rows(database_url, query):
    with psycopg.connect(database_url) as connection:
        return connection.execute(query).fetchall()


def session_of(user, words):
    return next(each.id for each in user.sessions() if words in user.transcript(each.id)[0].text)


@pytest.fixture
def sister(tell):
    tell("my sister Rebecca Oakes is a vet nurse", subject="Rebecca Oakes", called=["Rebecca Oakes", "sister"])
    tell("becs has adopted a greyhound", subject="becs", called=["becs", None], same_as="sister")


def test_a_subject_goes_with_its_facts_history_and_names(sister, tell, mina, database_url):
    tell("she gave the dog away", "becs gave the dog away", subject="becs", bears={"greyhound": "update"})
    tell("I keep bees")
    said = ["Rebecca wants the tent back. It is in the loft.", "A sister is a blessing. So is rain."]
    _, vague = mina.record("other", [Turn("user", text) for text in said])
    mina.export(older := io.BytesIO())

    preview = mina.forget(subject="BECS", dry_run=True)
    assert listed(preview) == {"Rebecca Oakes", "becs", "sister"}
    assert [(item.id, item.text) for item in preview.similar] == [(vague.id, "A sister is a blessing.")]
    receipt = mina.erase(preview)

    assert (receipt.scope, receipt.counts["alias"], receipt.counts["fact"]) == ("subject", 3, 3)
    for _ in ("erased", "and not imported again"):
        assert texts(mina.memories(history=True)) == ["I keep bees"]
        assert texts(mina.transcript("other")) == ["It is in the loft.", vague.text]
        assert not any(tables_holding(database_url, word) for word in ("rebecca", "becs", "greyhound", "the dog"))
        assert not rows(database_url, "SELECT FROM gieok.aliases")
        assert mina.verify(receipt.id).clean
        mina.import_file(io.BytesIO(older.getvalue()))


def test_a_ticked_offer_loses_only_its_sentence(tell, mina, database_url):
    tell("우리 엄마 박순자는 부산에 살아", subject="박순자", called=["박순자", "엄마"])
    [vague] = mina.record("other", [Turn("user", "엄마가 김치를 보냈어. 내일은 비가 온대.")])
    assert [item.id for item in mina.forget(subject="엄마", dry_run=True).similar] == [vague.id]
    mina.forget(subject="엄마", also=vague.id)
    assert texts(mina.transcript("other")) == ["내일은 비가 온대."]
    assert not tables_holding(database_url, "순자")


def test_a_shared_name_is_only_offered_and_names_no_subject(tell, mina):
    tell("my dentist Sarah is in Hull", subject="Sarah", called=["Sarah", "dentist"])
    tell("my cousin Sarah rows", subject="cousin", called=["Sarah", "cousin"])
    with pytest.raises(InputError, match="give the id"):
        mina.forget(subject="Sarah")
    preview = mina.forget(subject="cousin", dry_run=True)
    assert {item.text for item in preview.similar} == {"my dentist Sarah is in Hull"}
    mina.erase(preview)
    assert (texts(mina.memories()), names(mina)) == (["my dentist Sarah is in Hull"], {"Sarah", "dentist"})


def test_a_name_that_is_an_everyday_word_is_only_offered(tell, mina):
    tell("my neighbour Bill keeps hens", subject="Bill", called=["Bill", "neighbour"])
    [gas] = mina.record("other", [Turn("user", "The gas bill came")])
    mina.forget(subject="Bill")
    assert (mina.memories(), mina.transcript("other")) == ([], [gas])


def test_what_is_no_subject_is_refused(sister, mina):
    with pytest.raises(NotFoundError):
        mina.forget(subject="Nobody")
    for scope in ({"subject": "me"}, {"subject": ""}, {"subject": "becs", "since": "2026-01-01"}):
        with pytest.raises(InputError):
            mina.forget(**scope)
    assert len(mina.memories()) == 2


def test_the_chat_previews_the_subject_that_the_words_name(sister, mina, chat, database_url):
    thread = chat()
    thread.say("forget everything about becs")
    assert "names: Rebecca Oakes, sister, becs" in thread.messages[-1].text
    thread.say("yes")
    assert mina.memories() == []
    assert not tables_holding(database_url, "rebecca")


def test_a_topic_stays_literal_and_takes_the_aliases_that_name_it(sister, mina, database_url):
    mina.never("Becs")
    mina.never("money")
    preview = mina.forget(about="becs", dry_run=True)
    assert {(each.kind, each.text) for each in preview.mentions} == {("alias", "becs"), ("never", "Becs")}
    mina.erase(preview)
    assert (names(mina), len(mina.memories(subject="sister"))) == ({"Rebecca Oakes", "sister"}, 1)
    assert mina.nevers() == ["money"]
    assert not tables_holding(database_url, "becs")


def test_an_alias_that_another_session_said_stays(sister, tell, mina):
    tell("becs has a van", subject="becs")
    mina.forget(session=session_of(mina, "greyhound"))
    assert "becs" in names(mina)
    mina.forget(session=session_of(mina, "van"))
    assert names(mina) == {"Rebecca Oakes", "sister"}


def test_a_trimmed_message_keeps_only_the_aliases_that_it_still_says(tell, mina, database_url):
    said = "My cousin sails. Zorblax is his name, and he owes the bank."
    tell(said, quote="My cousin sails.", subject="cousin", called=["Zorblax", "cousin"])
    mina.export(older := io.BytesIO())
    mina.forget(about="bank")
    mina.import_file(io.BytesIO(older.getvalue()))
    assert (names(mina), texts(mina.memories(subject="cousin"))) == ({"cousin"}, ["My cousin sails."])
    assert not tables_holding(database_url, "zorblax")


@pytest.mark.parametrize("scope", ["session", "until", "id"])
def test_aliases_go_though_their_message_has_expired(scope, sister, memory, mina, clock, database_url):
    session, first = session_of(mina, "Oakes"), mina.memories()[-1]
    for kept in mina.memories():
        mina.pin(kept.id)
    clock.advance(days=200)
    sweep_after_notice(memory, clock)
    assert not mina.sessions()
    assert not rows(database_url, "SELECT FROM gieok.briefed")
    mina.forget(**{scope: {"session": session, "until": first.said_at.date(), "id": first.id}[scope]})
    assert names(mina) == {"becs"}
    assert not tables_holding(database_url, "oakes")


def test_a_reworded_fact_keeps_no_date_subject_or_matter_of_the_erased_source(tell, mina):
    told = {"tense": "planned", "subject": "Zorblax", "private": "health"}
    tell("Zorblax has surgery in Hull on April 9", called=["Zorblax", None], **told)
    tell("yes, going to Hull", bears={"Hull": "same"}, **told)
    [before] = mina.memories()
    assert (before.holds_from, before.matter, bool(before.subject_id)) == (date(2026, 4, 9), "health", True)
    mina.forget(session=session_of(mina, "surgery"))
    [kept] = mina.memories()
    assert (kept.text, kept.subject) == ("yes, going to Hull", "someone")
    assert (kept.subject_id, kept.holds_from, kept.holds_until, kept.matter) == (None,) * 4
    assert mina.verify(word="Zorblax").clean


@pytest.mark.parametrize("scope", [{"since": "2026-03-12"}, {"about": "peas"}])
def test_an_amendment_does_not_live_on_what_it_inherited(scope, tell, mina):
    tell("I grow leeks, chard, kale and beans")
    tell("swapped the kale for peas", "I grow leeks, chard, peas and beans", bears={"leeks": "amend"})
    assert mina.forget(**scope, dry_run=True).gone["fact"] == mina.forget(**scope).gone["fact"] == 1
    assert mina.memories() == []
    assert texts(mina.memories(history=True)) == ["I grow leeks, chard, kale and beans"]


def test_the_profile_lets_an_erasure_trim_only_what_really_repeats_it(tell, model, mina, chat, database_url):
    tell("I restore antique barometers in Kendal")
    [fact] = mina.memories()
    replies = {"close": "You restore antique barometers. Hello.", "chance": "Try an antique fair. Hello."}
    for name, reply in replies.items():
        model.will("reply", reply)
        model.will("extract", keeping())
        chat(name).say("hello")
    shown = f"SELECT session FROM gieok.{{}} WHERE item = '{fact.id}' AND session IN ('close', 'chance')"
    assert (len(rows(database_url, shown.format("briefed"))), rows(database_url, shown.format("recalls"))) == (2, [])
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE gieok.threads SET hosted = true WHERE thread_id = 'chance'")

    receipt = mina.forget(id=fact.id)

    assert [mina.transcript(name)[1].text for name in replies] == ["Hello.", replies["chance"]]
    assert receipt.host_threads == ("chance",)
    assert (chat("close").messages, mina.verify(receipt.id).found) == ([], {})


def test_a_name_in_another_threads_extraction_goes_too(sister, model, mina, chat, database_url):
    found = keeping(candidate("she rang", subject="Rebecca Oakes", passing=True))
    model.will("extract", found)
    chat("later").say("she rang")
    mina.forget(subject="becs")
    assert not tables_holding(database_url, "oakes")


def test_everything_takes_all_that_is_new(sister, mina, database_url):
    mina.never("money")
    mina.context("hello", session="no messages")
    mina.forget(everything=True)
    for table in ("aliases", "nevers", "briefed", "work"):
        assert not rows(database_url, f"SELECT FROM gieok.{table}")
