"""Checkpoints: where they are saved, who may load them, and keeping secrets and erased text out of them."""
