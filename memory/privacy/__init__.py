"""Recognisers, masking, the model gateway and erasure."""
