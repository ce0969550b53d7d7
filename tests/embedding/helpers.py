"""Hosts for the tests."""

import asyncio

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from gieok import build_graph

MINA = {"user_id": "mina"}
CARD = "4111-1111-1111-1111"
EMAIL = "jiwoo.han@example.com"


def parent_of(memory, checkpointer=None, **options):
    parent = StateGraph(MessagesState).add_node("assistant", build_graph(memory, **options))
    return parent.add_edge(START, "assistant").compile(checkpointer)


def chat_model(scripted, *, remote=False, name="scripted"):
    """The gateway takes a name that ends in "-cloud" for a model that is relayed off this machine."""
    return ChatOpenAI(model=f"{name}-cloud" if remote else name, base_url=scripted.url, api_key="unused", max_retries=0)


class Host:
    """Talks to a graph as a host would: through its checkpoints, or by sending the whole history each time."""

    def __init__(self, graph, thread="t1", *, fresh_ids=False, asynchronous=False):
        self.graph, self.fresh_ids, self.asynchronous = graph, fresh_ids, asynchronous
        self.config = {"configurable": {"thread_id": thread} if thread else {}}
        self.messages = []

    def send(self, given, **context):
        options = {"config": self.config, "context": {**MINA, **context}}
        run = self.graph.ainvoke if self.asynchronous else self.graph.invoke
        output = run(given, **options)
        self.output = asyncio.run(output) if self.asynchronous else output
        self.messages = self.output["messages"]
        return self.messages[-1].text

    def say(self, text, **context):
        history = [(message.type, message.text) for message in self.messages] if self.fresh_ids else self.messages
        return self.send({"messages": [*([] if self.graph.checkpointer else history), ("user", text)]}, **context)


def stored(user):
    """The texts of each session."""
    return [[episode.text for episode in user.transcript(session.id)] for session in user.sessions()]


def checkpointed(saver):
    return repr(list(saver.list(None)))


def last_prompt(model):
    return model.sent("reply")[-1].text
