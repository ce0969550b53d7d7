"""The mind that asks a chat model, and checks what comes back."""

from gieok.memory.minds.chat.mind import ChatMind

__all__ = ["ChatMind"]
