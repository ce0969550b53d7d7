"""Gieok as one node of a larger graph, whose own checkpoints are kept clean too. It needs no chat model."""

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from gieok import Memory, ScrubbingCheckpointer, build_graph, scrub_thread

with Memory.open() as memory:
    checkpointer = ScrubbingCheckpointer(memory, InMemorySaver())
    builder = StateGraph(MessagesState)
    builder.add_node("assistant", build_graph(memory))
    builder.add_edge(START, "assistant")
    parent = builder.compile(checkpointer)

    config = {"configurable": {"thread_id": "example-subgraph"}}
    context = {"user_id": "example-subgraph"}
    for text in ["I'm allergic to shellfish.", "What am I allergic to?"]:
        output = parent.invoke({"messages": [("user", text)]}, config, context=context)
    print(output["messages"][-1].text)

    output = parent.invoke({"messages": [("user", "Forget everything about shellfish")]}, config, context=context)
    print(output["__interrupt__"][0].value["text"])
    output = parent.invoke(Command(resume=True), config, context=context)
    print(output["messages"][-1].text)

    scrub_thread(memory, checkpointer, "example-subgraph")
    print("The parent's thread now opens with:", parent.get_state(config).values["messages"][0].text)
