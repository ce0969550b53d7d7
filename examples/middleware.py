"""An existing LangChain agent gains memory in one line. It needs `langchain`, and OPENAI_API_KEY."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from gieok import Memory, MemoryMiddleware, memory_tools


def find_restaurant(cuisine: str) -> str:
    """Find a restaurant nearby."""
    return f"The Green Table serves {cuisine} food."


with Memory.open() as memory:
    agent = create_agent(
        ChatOpenAI(model=os.environ.get("GIEOK_MODEL", "gpt-5.4-mini")),
        tools=[find_restaurant, *memory_tools(memory)],
        system_prompt="You are a concierge.",
        middleware=[MemoryMiddleware(memory)],
    )
    # Two separate conversations: the second knows only what the memory gives it.
    for text in ["I'm a vegetarian, so no meat for dinner.", "Where should I have dinner?"]:
        output = agent.invoke({"messages": [("user", text)]}, context={"user_id": "example-middleware"})
        print(output["messages"][-1].text, *output["memory"]["notices"], sep="\n")
    print("Recalled:", [entry["text"] for entry in output["memory"]["recalled"]])
