"""Indexing and recall."""
