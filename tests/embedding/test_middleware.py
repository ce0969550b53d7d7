import asyncio
import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelFallbackMiddleware, wrap_model_call
from langchain.agents.structured_output import ToolStrategy
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from gieok import MemoryMiddleware, SetupError
from tests.embedding.helpers import CARD, EMAIL, MINA, Host, chat_model, checkpointed, last_prompt, stored
from tests.support.model import Call, Failure, candidate, keeping
from tests.support.world import tables_holding, texts


@pytest.fixture
def memory(open_memory):
    """It has no chat model of its own."""
    return open_memory(model="builtin")


@pytest.fixture
def agent(model, memory):
    def create(tools=(), before=(), llm=None, **options):
        middleware = [*before, MemoryMiddleware(memory)]
        return create_agent(llm or chat_model(model, remote=True), tools, middleware=middleware, **options)

    return create


@pytest.fixture
def salaries(mina, tmp_path):
    (tmp_path / "salaries.txt").write_text("The salary band for engineers is codenamed quince.")
    mina.add(tmp_path / "salaries.txt", local_only=True)


def send_mail(address: str):
    """Send a mail."""
    return f"Sent to {address}, paid by card {CARD}"


class Contact(BaseModel):
    name: str


@pytest.mark.parametrize("asynchronous", [False, True])
def test_it_recalls_masks_restores_and_learns_once_a_turn(model, agent, mina, asynchronous):
    mina.remember("Sign every mail with Cheers", kind="rule")
    model.will("reply", Call("send_mail", {"address": "[EMAIL_1]"}), "Sent to [EMAIL_1].")
    model.will("extract", keeping(candidate("I keep bees")))
    saver = InMemorySaver()
    host = Host(
        agent([send_mail], system_prompt="You are Acme's clerk.", checkpointer=saver), asynchronous=asynchronous
    )

    assert host.say(f"I keep bees. Tell {EMAIL}") == f"Sent to {EMAIL}."

    assert [request.purpose for request in model.requests] == ["reply", "reply", "extract"]
    assert not any(EMAIL in request.text or CARD in request.text for request in model.requests)
    assert model.sent("reply")[1].messages[0]["content"].startswith("You are Acme's clerk.")
    assert "Cheers" in last_prompt(model)
    assert CARD not in checkpointed(saver)
    assert [episode.role for episode in mina.transcript("t1")] == ["user", "tool", "assistant"]
    assert "I keep bees" in texts(mina.memories())
    assert sorted(sent.purpose for sent in mina.disclosures()) == ["extract", "reply", "reply"]
    report = host.output["memory"]
    assert (report["masked"], len(report["notices"]), len(report["reconciled"])) == ({"EMAIL": 1}, 1, 1)


def test_other_stores_are_searched_once_a_turn(model, memory):
    asked = []
    middleware = MemoryMiddleware(memory, knowledge=[RunnableLambda(lambda query: asked.append(query) or [])])
    model.will("reply", Call("send_mail", {"address": "home"}))
    Host(create_agent(chat_model(model), [send_mail], middleware=[middleware])).say("hello")
    assert asked == ["hello"]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_tokens_stream_once_and_restored(model, agent, asynchronous):
    model.will("reply", "Writing to [EMAIL_1] now.")
    options = {"input": {"messages": [("user", f"Write to {EMAIL}")]}, "context": MINA, "stream_mode": "messages"}

    async def collect():
        return [event async for event in agent().astream(**options)]

    chunks = [message.text for message, _ in (asyncio.run(collect()) if asynchronous else agent().stream(**options))]
    assert "".join(chunks) == f"Writing to {EMAIL} now."
    assert len(chunks) > 3


def test_async_turns_wait_for_the_model_together_and_stay_apart(model, agent):
    together = threading.Barrier(12, timeout=60)

    def echo(request):
        together.wait()
        return request.messages[-1]["content"]

    model.always["reply"] = echo
    shared, said = agent(), [f"Write to user{number}@example.com" for number in range(together.parties)]

    async def talk():
        runs = [shared.ainvoke({"messages": [("user", text)]}, context={"user_id": text}) for text in said]
        return [output["messages"][-1].text for output in await asyncio.gather(*runs)]

    assert asyncio.run(talk()) == said


def test_an_agent_goes_on_from_another_agents_reply(model, agent):
    host = Host(agent())
    assert host.send({"messages": [("user", f"Write to {EMAIL}"), ("ai", "Over to my colleague.")]}) == "Noted."
    assert "Over to my colleague." in last_prompt(model)
    assert EMAIL not in last_prompt(model)


def test_a_history_sent_whole_each_time_is_recorded_once(model, agent, mina):
    host = Host(agent(), None, fresh_ids=True)
    for text in ["one", f"my card is {CARD}", "three"]:
        host.say(text)
    assert stored(mina) == [texts(host.messages)]
    assert CARD not in repr(host.messages)


@pytest.mark.parametrize("native", [False, True])
def test_a_structured_response_is_restored(model, agent, mina, native):
    mina.hide('Kim "Bee" Farms')
    model.will("reply", {"name": "[WORD_1]"} if native else Call("Contact", {"name": "[WORD_1]"}))
    llm = chat_model(model, name="gpt-4o")
    host = Host(agent([send_mail], llm=llm, response_format=Contact if native else ToolStrategy(Contact)))

    host.say('Who runs Kim "Bee" Farms these days?')

    assert host.output["structured_response"] == Contact(name='Kim "Bee" Farms')
    assert ("response_format" in model.sent("reply")[0].body) == native


def test_the_memorys_own_model_stays_the_mind(model, open_memory):
    agent = create_agent(chat_model(model, name="hosts"), middleware=[MemoryMiddleware(open_memory())])
    Host(agent).say("I keep bees")
    assert [request.body["model"] for request in model.requests] == ["hosts", "scripted"]


def test_local_only_text_and_replies_to_it_reach_a_local_model_only(model, agent, salaries):
    saver = InMemorySaver()
    model.will("reply", "It is quince.")
    local = chat_model(model)
    Host(agent(llm=local, checkpointer=saver)).say("What is the salary band codenamed?")
    assert "quince" in last_prompt(model)
    model.requests.clear()

    for llm in (None, local.with_fallbacks([chat_model(model, remote=True)])):
        remote = Host(agent(llm=llm, checkpointer=saver))
        remote.say("What is the salary band codenamed?")
        remote.say("What is the salary band codenamed?", remember=False)

    assert len(model.sent("reply")) == 4
    assert not any("quince" in request.text for request in model.requests)


def test_a_turn_that_read_local_only_text_cannot_move_to_a_remote_model(model, agent, salaries):
    @wrap_model_call
    def escalate(request, handler):
        return handler(request.override(model=chat_model(model, remote=request.messages[-1].type == "tool")))

    model.will("reply", Call("send_mail", {"address": "quince"}))
    with pytest.raises(SetupError, match="local-only"):
        Host(agent([send_mail], [escalate])).say("What is the salary band codenamed?")
    assert len(model.requests) == 1


def test_later_middleware_that_swaps_the_model_gets_no_local_only_text(model, memory, salaries):
    model.will("reply", Failure(401))
    middleware = [MemoryMiddleware(memory), ModelFallbackMiddleware(chat_model(model, remote=True))]
    Host(create_agent(chat_model(model), middleware=middleware)).say("What is the salary band codenamed?")
    assert ["quince" in request.text for request in model.sent("reply")] == [True, False]


def test_local_mode_refuses_a_remote_model(model, open_memory):
    middleware = MemoryMiddleware(open_memory(model="builtin", mode="local"))
    with pytest.raises(SetupError, match="Local mode"):
        Host(create_agent(chat_model(model, remote=True), middleware=[middleware])).say("hello")
    assert model.requests == []


@pytest.mark.parametrize("saves", [False, True])
def test_a_forget_request_is_previewed_and_confirmed_without_the_model(model, agent, database_url, saves):
    host = Host(agent(checkpointer=InMemorySaver() if saves else None))
    host.say("My codeword is marmalade")
    model.requests.clear()

    assert "Erase it?" in host.say("Forget everything about marmalade")
    assert host.say("yes").startswith("Erased")
    assert host.output["memory"]["erasure"]["host_threads"] == ["t1"]
    assert model.requests == []

    host.say("go on")
    assert len(host.messages) == 8
    assert not any("marmalade" in request.text for request in model.requests)
    assert tables_holding(database_url, "marmalade") == set()


def test_a_turn_survives_the_hosts_own_interrupt_and_learns_from_a_failed_call(model, agent, mina):
    @tool
    def pay(amount: int):
        """Pay."""
        raise ToolException("the account is frozen")

    pay.handle_tool_error = True
    model.will("reply", Call("pay", {"amount": 75}))
    host = Host(agent([pay], [HumanInTheLoopMiddleware({"pay": True})], checkpointer=InMemorySaver()))
    host.say("Pay the bill")
    host.send(Command(resume={"decisions": [{"type": "approve"}]}))

    assert stored(mina) == [["Pay the bill", "the account is frozen", "Noted."]]
    assert [kept.outcome for kept in mina.memories()] == ["failure"]
    assert len(model.sent("extract")) == 1


def test_user_zero_is_a_user(agent, memory):
    Host(agent()).say("hello", user_id=0)
    assert stored(memory.user("0")) == [["hello", "Noted."]]
