"""Recognisers, masking and the model gateway."""
