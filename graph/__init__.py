"""The LangGraph wiring: the graph, its checkpointer and its tools."""
