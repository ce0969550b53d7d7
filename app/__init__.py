"""Gieok: a LangGraph agent whose long-term memory its owner can read, correct and erase."""
