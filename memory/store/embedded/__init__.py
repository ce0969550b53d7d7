"""A private Postgres in the home folder, for people who have set up no database."""

from gieok.memory.store.embedded.server import EmbeddedServer

__all__ = ["EmbeddedServer"]
