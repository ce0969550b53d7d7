"""Secrets and identifiers in what goes into a tool and what comes out, where a key is all that gives them away."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from gieok import MemoryMiddleware, ScrubbingCheckpointer, build_graph
from gieok.memory.turn import tool_secrets
from tests.embedding.helpers import Host, chat_model, checkpointed, parent_of
from tests.support.model import Call
from tests.support.world import tables_holding, texts

SECRETS = {
    "password": "Wren!4lantern",
    "login": {"newPassword": "plain little words", "x-api-key": "quincejelly", "PIN": 482193},
    "ssn": "219099999",
    "card": {"number": 1234567890123452},
    "id": {"charge": 4111111111111111},
    "accessTokens": [["t0kenvalue"]],
    "headers": [{"name": "Authorization", "value": "Basic bWluYTpwdw"}],
    "사용자": {"비밀번호": "하늘과바다", "주민등록번호": 9204152345678, "계좌번호": 110234567891},
}
IDENTIFIERS = {
    "phone": 4155550142,
    "contact": {"mobileNumbers": ["2025550171", 2025550172], "last_name": "zorblat", "date-of-birth": "1985-03-03"},
    "고객": {"전화번호": 1047118822},
}
HARMLESS = {
    "max_tokens": 500,
    "page_token": "CiAKGjBpNDd2Nmp2Zml2cXRw",
    "orderId": 5500000000000004,
    "account_id": "210987654321",
    "created_at": 1767225600123,
    "price": 129000.5,
    "pin": 13,
    "show_password": True,
    "note": None,
}
SECRET_VALUES = [
    *("Wren!4lantern", "plain little words", "quincejelly", "482193", "219099999", "1234567890123452"),
    *("4111111111111111", "t0kenvalue", "bWluYTpwdw", "하늘과바다", "9204152345678", "110234567891"),
]
IDENTIFIER_VALUES = ["4155550142", "2025550171", "2025550172", "zorblat", "1985-03-03", "1047118822"]
EVERYTHING = {**SECRETS, **IDENTIFIERS, **HARMLESS}


def found(values, text):
    return [value for value in values if value in text]


def sent(model):
    return "\n".join(request.text for request in model.requests)


@pytest.fixture(params=["graph", "middleware", "async middleware"])
def hosted(request, model, memory):
    """A host whose own checkpointer removes nothing."""

    def make(*tools):
        saver = InMemorySaver()
        if request.param == "graph":
            return Host(parent_of(memory, saver, tools=tools)), saver
        agent = create_agent(chat_model(model), tools, middleware=[MemoryMiddleware(memory)], checkpointer=saver)
        return Host(agent, asynchronous="async" in request.param), saver

    return make


def test_a_tool_gets_its_real_arguments_and_nobody_else_does(model, hosted, database_url):
    received = []

    def submit(form: dict):
        """Submit a form."""
        received.append(form)
        return f"Signed in with {form['login']['newPassword']}."

    host, saver = hosted(submit)
    model.will("reply", Call("submit", {"form": EVERYTHING}))
    host.say("Send the form")
    host.say("Thanks")

    assert received == [EVERYTHING]
    assert found(SECRET_VALUES + IDENTIFIER_VALUES, sent(model)) == []
    assert found(SECRET_VALUES, checkpointed(saver)) == []
    assert tables_holding(database_url, "plain little words") == set()
    [call] = model.sent("reply")[1].messages[-2]["tool_calls"]
    shown = json.loads(call["function"]["arguments"])["form"]
    assert {name: shown[name] for name in HARMLESS} == HARMLESS


@pytest.mark.parametrize("encode", [dict, json.dumps], ids=["data", "escaped JSON"])
def test_a_structured_result_is_read_with_its_keys(model, hosted, database_url, encode):
    @tool(response_format="content_and_artifact")
    def look_up():
        """Look up the customer."""
        return encode(EVERYTHING), EVERYTHING

    host, saver = hosted(look_up)
    model.will("reply", Call("look_up"))
    host.say("Who is it?")

    assert found(SECRET_VALUES + IDENTIFIER_VALUES, sent(model)) == []
    assert found(SECRET_VALUES, checkpointed(saver)) == []
    assert tables_holding(database_url, "quincejelly") == set()
    result = host.messages[-2]
    for kept in (json.loads(result.content), result.artifact):
        assert kept.items() >= {**HARMLESS, **IDENTIFIERS}.items()


def test_a_placeholder_for_a_number_reaches_the_tool_as_that_number(model, memory):
    def dial(phone: int):
        """Dial."""
        dialled.append(phone)

    dialled = []
    model.will("reply", Call("dial", {"phone": 4155550142}), Call("dial", {"phone": "[PHONE_1]"}))
    Host(build_graph(memory, tools=[dial])).say("Ring the office twice")
    assert dialled == [4155550142, 4155550142]
    assert "4155550142" not in sent(model)


def history():
    raw = json.dumps(EVERYTHING)
    call = AIMessage(
        [{"type": "tool_use", "id": "c1", "input": EVERYTHING}, {"type": "function_call", "arguments": raw}],
        tool_calls=[{"name": "submit", "args": EVERYTHING, "id": "c1"}],
        invalid_tool_calls=[{"name": "submit", "args": raw[:-20], "id": "c2", "error": None}],
        additional_kwargs={"tool_calls": [{"id": "c1", "function": {"name": "submit", "arguments": raw}}]},
    )
    return [HumanMessage("Send the form"), call, ToolMessage(raw, tool_call_id="c1", artifact=EVERYTHING)]


def test_a_history_with_a_providers_raw_copies_is_kept_and_sent_without_secrets(model, memory, database_url):
    Host(build_graph(memory)).send({"messages": [*history(), HumanMessage("Did it work?")]})
    assert "submit" in sent(model)
    assert found(SECRET_VALUES + IDENTIFIER_VALUES, sent(model)) == []
    assert [value for value in SECRET_VALUES if tables_holding(database_url, value)] == []


def test_the_scrubbing_checkpointer_leaves_json_valid_and_all_else_as_it_was(memory):
    saver = InMemorySaver()
    builder = StateGraph(MessagesState).add_node("call", lambda _: {"messages": history()[1:]}).add_edge(START, "call")
    host = Host(builder.compile(ScrubbingCheckpointer(memory, saver)))
    host.say("Send the form")

    assert found(SECRET_VALUES, checkpointed(saver)) == []
    _, call, result = host.graph.get_state(host.config).values["messages"]
    raw = call.additional_kwargs["tool_calls"][0]["function"]["arguments"]
    for copy in (call.tool_calls[0]["args"], call.content[0]["input"], json.loads(raw), json.loads(result.content)):
        assert copy.items() >= {**HARMLESS, **IDENTIFIERS, "card": {"number": "[card removed]"}}.items()


def test_a_learned_failure_holds_no_secret_or_identifier_yet_tells_calls_apart(model, memory, mina):
    def sign_in(phone: int, passcode: str):
        """Sign in."""
        if phone == 4155550142:
            raise ValueError(f"{passcode} is wrong for {phone}")
        return "Welcome."

    calls = [Call("sign_in", {"phone": phone, "passcode": "open sesame"}) for phone in (4155550142, 4155550143)]
    model.will("reply", *calls)
    Host(build_graph(memory, tools=[sign_in])).say("Sign me in")

    assert texts(mina.memories()) == [
        "The tool sign_in failed with (passcode: [password removed], phone: <phone 1>): "
        "ValueError: [password removed] is wrong for <phone 1>"
    ]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_resumed_tool_gets_its_secret_or_does_not_run(model, memory, restarted):
    def set_password(password: str):
        """Set the password."""
        interrupt("sure?")
        chosen.append(password)

    chosen = []
    host = Host(build_graph(memory, tools=[set_password]))
    model.will("reply", Call("set_password", {"password": "Wren!4lantern"}))
    host.say("Make up a new one")
    if restarted:
        tool_secrets._waiting.clear()
    host.send(Command(resume=True))

    assert chosen == ([] if restarted else ["Wren!4lantern"])
    assert ("The tool did not run" in sent(model)) == restarted


def test_a_result_nested_too_deeply_to_walk_is_still_read_as_text(model, memory):
    def dig():
        """Dig."""
        return "[" * 600 + '{"newPassword": "plain little words"}' + "]" * 600

    model.will("reply", Call("dig"))
    Host(build_graph(memory, tools=[dig])).say("Dig")
    assert '"newPassword": "[password removed]"' in model.sent("reply")[-1].messages[-1]["content"]


def test_a_structured_response_keeps_its_secret_out_of_the_messages(model, memory):
    class Login(BaseModel):
        password: str

    model.will("reply", Call("Login", {"password": "quincejelly"}))
    middleware = [MemoryMiddleware(memory)]
    host = Host(create_agent(chat_model(model), middleware=middleware, response_format=ToolStrategy(Login)), "t1")
    host.say("Make me a login")
    assert host.output["structured_response"].password == "quincejelly"
    assert [message.type for message in host.output["messages"]] == ["human", "ai", "tool"]
    assert "quincejelly" not in repr(host.output["messages"])
