"""The store as a whole."""

import atexit
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gieok.memory.engine import Clock, Engine, Handle
from gieok.memory.language.text import identifier
from gieok.memory.lifecycle.sweep import Sweep, sweep
from gieok.memory.opening import open_engine
from gieok.memory.settings import Settings
from gieok.user import UserMemory

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from presidio_analyzer import EntityRecognizer
    from psycopg_pool import ConnectionPool


class Memory(Handle):
    """Everyone's memory in one database. Open one for the life of the process; threads may share it."""

    def __init__(self, engine: Engine, closing: ExitStack) -> None:
        """Use `Memory.open`."""
        super().__init__(engine)
        self._closing = closing
        atexit.register(self.close)

    @classmethod
    def open(
        cls,
        home: str | Path | None = None,
        *,
        database_url: str | None = None,
        pool: "ConnectionPool[Any] | None" = None,
        model: "BaseChatModel | str | None" = None,
        embeddings: "Embeddings | None" = None,
        clock: Clock | None = None,
        recognisers: Sequence["EntityRecognizer"] = (),
        **settings: Any,
    ) -> Self:
        """Any other keyword overrides the setting of that name: `mode="local"` stands for GIEOK_MODE."""
        name, instance = (model, None) if isinstance(model, str) else (None, model)
        loaded = Settings.load(home=home, database_url=database_url, model=name, **settings)
        with ExitStack() as closing:
            engine = open_engine(
                closing, loaded, pool=pool, model=instance, embeddings=embeddings, clock=clock, recognisers=recognisers
            )
            return cls(engine, closing.pop_all())

    def user(self, user_id: str) -> UserMemory:
        """Ids are compared exactly: `john_doe`, `john-doe` and `John_Doe` are three people."""
        return UserMemory(self._engine, identifier(user_id, "user_id"))

    def sweep(self, *, dry_run: bool = False) -> Sweep:
        """Do all that is due for all users: mine, summarise, consolidate and expire."""
        return sweep(self._engine, dry_run=dry_run)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
