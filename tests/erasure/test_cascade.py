import threading

import pytest

from tests.support.model import Call, candidate, judging, keeping
from tests.support.world import tables_holding, texts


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
    memory.sweep()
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
