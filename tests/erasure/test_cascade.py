import threading

import psycopg
import pytest

from gieok import StoreError
from tests.support.model import Call, candidate, judging, keeping
from tests.support.world import sweep_after_notice, tables_holding, texts


def learns(model, thread, text, *candidates):
    model.will("extract", keeping(*(candidates or [candidate(text)])))
    thread.say(text)


def test_a_fact_takes_its_sentence_and_the_replies_that_repeated_it(model, chat, mina, database_url):
    first, second = chat(), chat()
    model.will("reply", "A quokka, how sweet. Tea is ready.", "You have a quokka.")
    learns(model, first, "I own a quokka. Please make tea.", candidate("I own a quokka", "Owns a quokka"))
    second.say("Which pet do I own?")
    assert "quokka" in model.sent("reply")[-1].text

    receipt = mina.forget(id=mina.memories()[0].id)

    assert texts(mina.transcript(first.thread)) == ["Please make tea.", "Tea is ready."]
    assert texts(mina.transcript(second.thread)) == ["Which pet do I own?"]
    assert tables_holding(database_url, "quokka") == set()
    assert receipt.hosts == ("127.0.0.1",)
    assert mina.verify(receipt.id).clean

    first.say("go on")
    shown = [message["content"] for message in model.sent("reply")[-1].messages[1:]]
    assert shown == ["Please make tea.", "Tea is ready.", "go on"]


def test_a_thread_that_never_held_it_keeps_its_checkpoints(model, chat, mina):
    other = chat()
    other.say("Tea is nice")
    chat().say("Zorblax pays late")
    mina.forget(about="Zorblax")
    assert texts(other.messages) == ["Tea is nice", "Noted."]


def test_a_topic_held_only_by_a_tool_call_leaves_the_checkpoints(model, chat, mina, database_url):
    model.will("reply", Call("search_memory", {"query": "Zorblax 주문"}))
    chat().say("look it up")
    assert tables_holding(database_url, "Zorblax")
    mina.forget(about="zorblax 주문")
    assert tables_holding(database_url, "Zorblax") == set()


def test_erasing_a_newer_fact_does_not_revive_the_older(model, chat, mina, memory, clock, database_url):
    model.always["judge"] = judging("update")
    learns(model, chat(), "I live in Lisbon")
    clock.advance(days=1)
    learns(model, chat(), "I live in Tromsø")

    mina.forget(about="Tromsø")
    memory.sweep()

    assert mina.memories() == []
    assert [(kept.text, kept.status) for kept in mina.memories(history=True)] == [("I live in Lisbon", "superseded")]


def test_a_superseded_fact_leaves_the_thread_that_replaced_it(model, chat, mina, clock, database_url):
    model.always["judge"] = judging("update")
    first = chat()
    learns(model, first, "Lisbon is home", candidate("Lisbon is home", attribute="home"))
    clock.advance(days=1)
    learns(model, chat(), "Moved north", candidate("Moved north", attribute="home"))

    mina.forget(session=first.thread)

    assert texts(mina.memories(history=True)) == ["Moved north"]
    assert tables_holding(database_url, "Lisbon") == set()


def test_a_fact_with_another_source_is_worded_from_that_one(model, chat, mina, database_url):
    model.always["judge"] = judging("same")
    first = chat()
    learns(model, first, "I keep a cat called Whiskerton")
    learns(model, chat(), "I keep a cat")

    mina.forget(session=first.thread)

    assert texts(mina.memories()) == ["I keep a cat"]
    assert tables_holding(database_url, "Whiskerton") == set()


def test_a_summary_is_written_again_from_what_remains(model, chat, mina, memory, database_url):
    model.always["summarise"] = lambda request: " ".join(
        text for said in request.data["messages"] for text in said.values()
    )
    thread = chat()
    for text in ["Zorblax pays late", "walrus", *["more"] * 5]:
        thread.say(text)
    memory.sweep()

    mina.forget(about="Zorblax")
    assert tables_holding(database_url, "Zorblax") == set()
    memory.sweep()
    assert "sessions" in tables_holding(database_url, "walrus")


@pytest.mark.parametrize("scope", [{"about": "Zorblax"}, {"session": "s1"}, {"until": "2026-03-10"}])
def test_a_digest_loses_what_came_from_episodes_long_expired(memory, mina, said, clock, database_url, scope):
    said("s1", "Our contract with Zorblax is worth 40,000 euros")
    clock.advance(days=1)
    said("s2", "Our walrus census found 310 animals")
    clock.advance(days=200)
    sweep_after_notice(memory, clock)
    assert tables_holding(database_url, "Zorblax") >= {"memories", "sources"}

    mina.forget(**scope)

    assert tables_holding(database_url, "Zorblax") == set()
    assert "walrus" in mina.memories(kind="digest")[0].text


def test_a_placeholder_goes_with_its_last_mention(model, chat, mina, database_url):
    first, second = chat(), chat()
    first.say("My number is 010-2345-6789")
    second.say("Again, 010-2345-6789")

    mina.forget(session=first.thread)
    assert "placeholders" in tables_holding(database_url, "010-2345-6789")
    mina.forget(session=second.thread)
    assert tables_holding(database_url, "010-2345-6789") == set()


@pytest.mark.parametrize("purpose", ["reply", "extract"])
@pytest.mark.parametrize("durability", ["exit", "async"])
def test_a_turn_under_way_cannot_write_it_back(model, chat, mina, database_url, purpose, durability):
    answers = {"reply": "Zorblax again", "extract": keeping(candidate("pays late", "Zorblax pays late"))}

    def erase_meanwhile(request):
        eraser = threading.Thread(target=mina.forget, kwargs={"about": "Zorblax"})
        eraser.start()
        eraser.join()
        return answers[purpose]

    model.will(purpose, erase_meanwhile)
    chat().say("Zorblax pays late. Tea is nice.", durability=durability)

    assert tables_holding(database_url, "Zorblax") == set()
    assert "episodes" in tables_holding(database_url, "Tea is nice")


def test_a_summary_under_way_cannot_write_it_back(model, chat, mina, memory, database_url):
    thread = chat()
    for text in ["Zorblax pays late", *["more"] * 6]:
        thread.say(text)

    def erase_meanwhile(request):
        mina.forget(about="Zorblax")
        return "Zorblax pays late"

    model.will("summarise", erase_meanwhile)
    memory.sweep()

    assert len(mina.erasures()) == 1
    assert tables_holding(database_url, "Zorblax") == set()


def test_a_topic_in_one_session_leaves_what_another_said_of_it(model, chat, mina):
    first, second = chat(), chat()
    for thread in (first, second):
        learns(model, thread, "Zorblax pays late")

    mina.forget(about="Zorblax", session=first.thread)

    assert "Zorblax pays late" not in texts(mina.transcript(first.thread))
    assert "Zorblax pays late" in texts(mina.transcript(second.thread))
    assert [source.session for source in mina.why(mina.memories()[0].id).sources] == [second.thread]


@pytest.mark.parametrize("scope", [{"about": "quokka"}, {"session": "first"}])
def test_an_attribute_does_not_keep_erased_words(model, chat, mina, database_url, scope):
    learns(model, chat("first"), "I keep a quokka", candidate("I keep a quokka", "I keep a pet", attribute="quokka"))
    learns(model, chat(), "I keep a pet")

    mina.forget(**scope)

    assert texts(mina.memories()) == ["I keep a pet"]
    assert tables_holding(database_url, "quokka") == set()


def test_a_suggested_rule_is_never_reworded_into_the_message_that_is_left(model, chat, mina):
    model.always["habits"] = {"rules": [{"text": "Keep answers brief", "feedback": [1, 2]}]}
    for thread in (chat("first"), chat("second")):
        learns(model, thread, "shorter, and cancel my order", candidate("shorter", kind="rule", lasting=False))
        thread.end()
    mina.confirm(mina.memories()[0].id)

    mina.forget(session="first")

    assert mina.memories() == []


def test_a_fact_said_twice_in_one_message_takes_both_sentences(model, chat, mina, database_url):
    learns(model, chat(), "I own a quokka")
    model.always["judge"] = judging("same")
    said = ["A quokka lives with me", "My pet is a quokka"]
    learns(model, chat(), ". ".join(said), *map(candidate, said))
    mina.forget(id=mina.memories()[0].id)
    assert tables_holding(database_url, "quokka") == set()


def test_a_corrected_passing_memory_goes_with_its_session(model, chat, mina, database_url):
    learns(model, chat("trip"), "The budget is 900", candidate("The budget is 900", lasting=False))
    mina.correct(mina.memories(session="trip")[0].id, "The budget is one quokka")
    mina.forget(session="trip")
    assert tables_holding(database_url, "quokka") == set()


def test_two_sessions_with_the_same_digest_entry_are_erased_apart(model, memory, mina, said, clock):
    said("s1", "walrus")
    said("s2", "narwhal")
    clock.advance(days=200)
    sweep_after_notice(memory, clock)
    mina.forget(session="s1")
    assert len(mina.memories(kind="digest")) == 1
    mina.forget(session="s2")
    assert mina.memories(kind="digest") == []


def test_a_digest_entry_leaves_the_threads_of_the_months_other_sessions(model, chat, memory, mina, said, clock):
    model.always["summarise"] = lambda request: request.data["messages"][0]["user"]
    said("s1", "Zorblax pays late")
    said("s2", "Tea is nice")
    clock.advance(days=100)
    other = chat("s2")
    other.say("hello")
    clock.advance(days=100)
    sweep_after_notice(memory, clock)
    mina.forget(about="Zorblax")
    assert texts(other.messages) == ["hello", "Noted."]


def test_a_preview_whose_messages_have_since_gone_into_a_digest_is_refused(memory, mina, said, clock):
    said("s1", "Our contract with Zorblax is worth 40,000 euros")
    preview = mina.forget(about="Zorblax", dry_run=True)
    clock.advance(days=200)
    sweep_after_notice(memory, clock)
    with pytest.raises(StoreError, match="ask again"):
        mina.erase(preview)


def test_a_hidden_word_stays_hidden_while_a_message_that_holds_it_is_kept(mina, said):
    mina.hide("Zorblax")
    said("s1", "Zorblax one")
    [kept] = said("s2", "Zorblax two")
    mina.erase(mina.forget(about="Zorblax", dry_run=True), keep=[kept.id])
    assert "Zorblax" not in mina.mask(kept.text).text


@pytest.mark.parametrize(("column", "lead"), [("neighbour", ""), ("replaces", ""), ("note", "found beside ")])
def test_no_reason_for_a_recall_points_to_an_erased_message(mina, said, database_url, column, lead):
    old, new = said("s1", "walrus", "narwhal")
    with psycopg.connect(database_url) as connection:
        connection.execute(
            f"INSERT INTO gieok.recalls (user_id, item, session, recalled_at, {column}) "
            "VALUES ('mina', %s, '', now(), %s)",
            [new.id, lead + old.id],
        )
    assert mina.verify(mina.forget(id=old.id).id).clean


def test_a_topic_takes_a_reply_that_repeats_it_but_not_one_about_another_client(mina, said):
    other = "Haldrix signed contract 12 on Monday with Oyelaran, who is late."
    said("s1", "Zorblax is late, says Oyelaran", f"So Oyelaran says they are late. {other}")
    mina.forget(about="Zorblax")
    assert texts(mina.transcript("s1")) == [other]
