import pytest
from langchain_core.messages import HumanMessage

from tests.support.model import candidate, judging, keeping
from tests.support.world import texts


@pytest.fixture(autouse=True)
def keeps_every_home(model):
    def extract(request):
        said = request.data["message"]
        return keeping(candidate(said, attribute="home")) if "live in" in said else keeping()

    model.always.update(extract=extract, judge=judging("update"))


def checkpoint(thread, wanted):
    return next(state.config for state in thread.graph.get_state_history(thread.config) if wanted(state))


def say_from(thread, config, text):
    thread.graph.invoke({"messages": [("user", text)]}, config, context=thread.context)


def test_an_edited_turn_retires_what_it_taught_and_restores_what_it_replaced(chat, mina):
    thread = chat()
    thread.say("I live in Lisbon")
    before = checkpoint(thread, lambda state: True)
    thread.say("I live in Oslo")
    assert texts(mina.memories()) == ["I live in Oslo"]

    say_from(thread, before, "I like fjords")

    assert texts(mina.memories(history=True)) == texts(mina.memories()) == ["I live in Lisbon"]
    assert texts(mina.transcript(thread.thread)) == ["I live in Lisbon", "Noted.", "I like fjords", "Noted."]
    assert not any("Oslo" in hit.text for hit in mina.recall("Oslo").hits)


def test_editing_the_very_first_message_retires_it_too(chat, mina):
    thread = chat()
    thread.say("I live in Oslo", durability="sync")

    say_from(thread, checkpoint(thread, lambda state: state.metadata["step"] == -1), "hello")

    assert mina.memories() == []
    assert texts(mina.transcript(thread.thread)) == ["hello", "Noted."]


def test_a_message_edited_in_place_replaces_its_episode(chat, mina):
    thread = chat()
    thread.send({"messages": [HumanMessage("I live in Oslo", id="m1")]}, durability="sync")
    received = checkpoint(thread, lambda state: state.next == ("receive",))

    edited = thread.graph.update_state(received, {"messages": [HumanMessage("I live in Lisbon", id="m1")]})
    thread.graph.invoke(None, edited, context=thread.context)

    assert texts(mina.memories(history=True)) == ["I live in Lisbon"]
    assert texts(mina.transcript(thread.thread)) == ["I live in Lisbon", "Noted."]


@pytest.mark.parametrize("node", ["receive", "retrieve", "generate"])
def test_a_regenerated_reply_replaces_the_first(model, chat, mina, node):
    model.will("reply", "First try.", "Second try.")
    thread = chat()
    thread.say("I live in Oslo", durability="sync")

    thread.graph.invoke(None, checkpoint(thread, lambda state: state.next == (node,)), context=thread.context)

    assert texts(mina.transcript(thread.thread)) == ["I live in Oslo", "Second try."]
    assert texts(mina.memories()) == ["I live in Oslo"]
    assert "First try." not in model.sent("reply")[-1].text


def test_going_back_to_an_abandoned_branch_learns_it_again(chat, memory, mina):
    thread = chat()
    thread.say("hello")
    fork = checkpoint(thread, lambda state: True)
    thread.say("I live in Oslo")
    first_branch = checkpoint(thread, lambda state: True)
    say_from(thread, fork, "I live in Lisbon")

    say_from(thread, first_branch, "go on")
    memory.sweep()

    assert texts(mina.memories(history=True)) == ["I live in Oslo"]
    assert texts(mina.transcript(thread.thread))[::2] == ["hello", "I live in Oslo", "go on"]
