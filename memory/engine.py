"""The parts that every operation needs, and the same bound to one user."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from gieok.memory.errors import InputError
from gieok.memory.language.encoder import Embedder, Encoder
from gieok.memory.language.text import storable
from gieok.memory.privacy.detector import Detector
from gieok.memory.privacy.secrets import Scrubbed, remove_secrets
from gieok.memory.settings import Settings
from gieok.memory.store import users
from gieok.memory.store.database import Database
from gieok.memory.store.transaction import Transaction

Clock = Callable[[], datetime]


class ErasedMeanwhileError(Exception):
    """An erasure ran since this work read its input, so its result may hold erased text."""


@dataclass(frozen=True)
class Engine:
    settings: Settings
    database: Database
    clock: Clock
    encoder: Encoder
    detector: Detector

    def scrub(self, text: str) -> Scrubbed:
        """The door that all text passes before it is stored, embedded or sent."""
        return remove_secrets(storable(text), self.detector)


@dataclass(frozen=True)
class Owner:
    """The engine, bound to one user for the length of one operation."""

    engine: Engine
    user_id: str

    @property
    def settings(self) -> Settings:
        return self.engine.settings

    @property
    def embedder(self) -> Embedder:
        return self.engine.encoder

    def read(self) -> AbstractContextManager[Transaction]:
        return self.engine.database.read(self.user_id)

    @contextmanager
    def write(self, *, erasures: int | None = None) -> Iterator[Transaction]:
        """`erasures` is the count that was read before the text from which this write derives."""
        with self.engine.database.write(self.user_id) as tx:
            if erasures is not None and users.erasures(tx) != erasures:
                raise ErasedMeanwhileError
            yield tx

    def now(self) -> datetime:
        """The clock's time in the user's zone. Its first call needs a connection, so make it outside a transaction."""
        now = self.engine.clock()
        if now.tzinfo is None:
            raise InputError("The clock must return an aware datetime, such as datetime.now(UTC).")
        return now.astimezone(self._zone or now.tzinfo)

    @cached_property
    def _zone(self) -> ZoneInfo | None:
        with self.read() as tx:
            name = users.zone(tx)
        return ZoneInfo(name) if name else self.settings.timezone
