"""Recall: candidates, ranking and the context block."""
