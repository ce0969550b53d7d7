"""Erasure: planning what goes, taking it in one transaction, and showing that it is gone."""
