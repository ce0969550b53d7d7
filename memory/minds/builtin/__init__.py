"""The mind that serves when no chat model is set."""

from gieok.memory.minds.builtin.mind import BuiltinMind

__all__ = ["BuiltinMind"]
