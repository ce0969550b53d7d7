"""The engine. It may import langchain_core, never langgraph."""
