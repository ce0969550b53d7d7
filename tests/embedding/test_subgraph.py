import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from gieok import ModelError, OwnershipError, ScrubbingCheckpointer, build_graph
from tests.embedding.helpers import CARD, EMAIL, MINA, Host, checkpointed, last_prompt, parent_of, stored
from tests.support.model import Call, Failure
from tests.support.world import tables_holding, texts

HOSTS = {
    "checkpointer": (True, {}),
    "checkpointer, async": (True, {"asynchronous": True}),
    "thread id": (False, {}),
    "thread id, fresh ids": (False, {"fresh_ids": True}),
    "no thread id, async": (False, {"thread": None, "asynchronous": True}),
    "no thread id, fresh ids": (False, {"thread": None, "fresh_ids": True}),
}


@pytest.fixture
def memory(model, open_memory):
    return open_memory(window=2)


@pytest.fixture(params=HOSTS)
def host(request, memory):
    saves, options = HOSTS[request.param]
    return Host(parent_of(memory, InMemorySaver() if saves else None), **options)


def test_each_message_is_kept_by_the_parent_and_recorded_once_past_the_window(model, host, memory, mina):
    said = ["hello", "again", "again", "fourth"]
    for text in said:
        host.say(text)
        memory.sweep()

    expected = [text for pair in zip(said, ["Noted."] * 4, strict=True) for text in pair]
    assert texts(host.messages) == expected
    assert stored(mina) == [expected]
    assert "They talked." in last_prompt(model)


def test_erased_text_that_the_parent_holds_is_neither_stored_nor_sent_again(model, host, mina, database_url):
    host.say("My codeword is marmalade")
    host.say("I like rain. I also like marmalade.")
    mina.forget(about="marmalade")

    host.say("I like fog")
    host.say("go on")

    assert len(host.messages) == 8
    assert "marmalade" not in last_prompt(model)
    assert texts(host.messages)[4] in [message["content"] for message in model.sent("reply")[-1].messages]
    assert tables_holding(database_url, "marmalade") == set()
    assert len(stored(mina)) == 1


@pytest.mark.parametrize("opening", [[], ["hello"]], ids=["at once", "later"])
def test_the_next_message_confirms_a_forget_request(model, host, mina, database_url, opening):
    mina.remember("My codeword is marmalade")
    for text in opening:
        host.say(text)

    reply = host.say("Forget everything about marmalade")
    preview = host.output["__interrupt__"][0].value["text"] if host.graph.checkpointer else reply
    assert "My codeword is marmalade" in preview
    assert host.say("yes").startswith("Erased")
    host.say("go on")

    assert "marmalade" not in last_prompt(model)
    assert tables_holding(database_url, "marmalade") == set()


def test_a_resume_confirms_it_and_the_receipt_names_the_parents_thread(memory, mina):
    saver = InMemorySaver()
    host = Host(parent_of(memory, saver))
    host.say("My codeword is marmalade")
    host.say("Forget everything about marmalade")
    assert "marmalade" in host.output["__interrupt__"][0].value["text"]

    assert "keeps its own copy" in host.send(Command(resume=True))

    assert texts(host.messages)[0] == "My codeword is marmalade"
    assert stored(mina) == [["Noted."]]
    assert mina.forget(session="t1").host_threads == ("t1",)


def test_two_conversations_with_one_opening_and_no_ids_stay_apart(memory, mina, clock):
    first, second = (Host(parent_of(memory), None, fresh_ids=True) for _ in range(2))
    for host, text in [(first, "hi"), (first, "bees"), (second, "hi"), (second, "boats"), (first, "honey")]:
        host.say(text)
        clock.advance(minutes=1)
    assert sorted(session[::2] for session in stored(mina)) == [["hi", "bees", "honey"], ["hi", "boats"]]


def test_what_the_parents_other_nodes_say_is_recorded_once(memory, mina):
    parent = StateGraph(MessagesState).add_node("assistant", build_graph(memory))
    parent.add_node("sign", lambda _: {"messages": [AIMessage("Regards, Acme")]})
    host = Host(parent.add_edge(START, "assistant").add_edge("assistant", "sign").compile(InMemorySaver()))
    host.say("one")
    host.say("two")
    assert stored(mina) == [["one", "Noted.", "Regards, Acme", "two", "Noted."]]


@pytest.mark.parametrize("subgraphs", [False, True])
def test_the_reply_streams_once_and_restored(model, memory, subgraphs):
    model.will("reply", "Writing to [EMAIL_1] now.")
    given = {"messages": [("user", f"Write to {EMAIL}")]}
    stream = parent_of(memory).stream(given, context=MINA, stream_mode="messages", subgraphs=subgraphs)
    chunks = [(event[1] if subgraphs else event)[0].text for event in stream]
    assert "".join(chunks) == f"Writing to {EMAIL} now."
    assert (len(chunks) > 1) == subgraphs


def test_incognito_turns_are_not_stored_later_and_are_not_shown_what_was_erased(model, memory, mina, database_url):
    host = Host(parent_of(memory, InMemorySaver()))
    host.say("My codeword is marmalade")
    mina.forget(about="marmalade")

    host.say("I am planning a surprise", remember=False)
    host.say("go on", remember=False)
    assert "surprise" in last_prompt(model)
    assert "marmalade" not in last_prompt(model)

    host.say("back on the record")
    assert "surprise" not in last_prompt(model)
    assert tables_holding(database_url, "surprise") == set()


def test_an_erased_word_in_an_earlier_tool_call_is_not_sent_again(model, memory, mina):
    def order(item: str):
        """Order it."""
        return "done"

    mina.remember("I like marmalade")
    model.will("reply", Call("order", {"item": "marmalade"}))
    host = Host(parent_of(memory, InMemorySaver(), tools=[order]))
    host.say("Order my usual")
    mina.forget(about="marmalade")

    host.say("go on")

    assert "marmalade" not in last_prompt(model)


def test_a_message_erased_while_its_tool_waited_is_not_sent_again(model, memory, mina, database_url):
    def order(item: str):
        """Order it."""
        return "done" if interrupt("sure?") else "cancelled"

    model.will("reply", Call("order", {"item": "marmalade"}))
    host = Host(parent_of(memory, InMemorySaver(), tools=[order]))
    host.say("Order marmalade")
    mina.forget(about="marmalade")

    assert host.send(Command(resume=True)) == "Noted."

    assert "marmalade" not in last_prompt(model)
    assert tables_holding(database_url, "marmalade") == set()


def test_another_users_thread_is_refused(memory):
    graph = parent_of(memory, InMemorySaver())
    Host(graph).say("hello")
    with pytest.raises(OwnershipError):
        Host(graph).say("hello", user_id="eve")


@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_scrubbing_checkpointer_keeps_secrets_out_of_the_parents_checkpoints(memory, asynchronous):
    saver = InMemorySaver()
    Host(parent_of(memory, ScrubbingCheckpointer(memory, saver)), asynchronous=asynchronous).say(f"My card is {CARD}")
    assert "My card is" in checkpointed(saver)
    assert CARD not in checkpointed(saver)


def test_a_secret_is_in_no_pending_write_of_our_own_checkpointer(memory, database_url):
    Host(build_graph(memory)).say(f"My card is {CARD}")
    assert "checkpoint_writes" in tables_holding(database_url, "My card is")
    assert tables_holding(database_url, CARD) == set()


def test_a_message_whose_reply_failed_is_not_stored_again_under_a_fresh_id(model, memory, mina):
    host = Host(parent_of(memory), fresh_ids=True)
    model.will("reply", "Noted.", Failure(401))
    host.say("one")
    with pytest.raises(ModelError):
        host.say("two")
    host.messages.append(HumanMessage("two"))
    host.say("three")
    assert stored(mina) == [["one", "Noted.", "two", "three", "Noted."]]


def test_a_parent_that_declares_the_key_gets_the_receipt(memory, mina):
    class State(MessagesState):
        erasure: dict | None

    host = Host(StateGraph(State).add_node("assistant", build_graph(memory)).add_edge(START, "assistant").compile())
    for text in ["My codeword is marmalade", "Forget everything about marmalade", "yes"]:
        host.say(text)
    assert host.output["erasure"]["host_threads"] == ["t1"]


def test_without_a_model_replies_that_come_back_under_fresh_ids_are_not_stored(open_memory):
    memory = open_memory(model="builtin")
    host = Host(parent_of(memory), fresh_ids=True)
    host.say("hello there")
    host.say("good morning")
    assert stored(memory.user("mina")) == [["hello there", "good morning"]]
