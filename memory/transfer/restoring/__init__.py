"""Putting the records of an export back into a store, which may hold some of them already."""
