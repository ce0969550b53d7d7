"""What may still be sent to a model while the store is down."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from langchain_core.messages import BaseMessage, SystemMessage

from gieok.memory.conversation.messages import split_round_trips
from gieok.memory.conversation.prompt import looked_up
from gieok.memory.engine import Engine, Owner
from gieok.memory.errors import StoreError
from gieok.memory.privacy.gateway.destination import Destination
from gieok.memory.privacy.gateway.outgoing import Outgoing, rewritten, texts_of
from gieok.memory.privacy.masking import count_types, mask
from gieok.memory.store import disclosures, hosted
from gieok.memory.store.disclosures import Disclosure

_FRESH_SECONDS = 10
_LEDGER_BACKLOG = 100_000

_NO_MEMORY = (
    "Your memory of this user and of earlier messages cannot be reached just now; say so if it matters. Tokens in "
    "square brackets with a type and a number stand for private details: write them exactly as they are."
)


class Standby:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._looked_at: float | None = None
        self._unrecorded: deque[tuple[str, Disclosure]] = deque()
        with suppress(StoreError):
            self.catch_up()

    def catch_up(self) -> None:
        """While the store is up: note who hides words, and enter in the ledger what was sent while it was down."""
        if self._looked_at is None or time.monotonic() - self._looked_at > _FRESH_SECONDS:
            with self._engine.database.read() as tx:
                self._engine.hiding.update(hosted.users_hiding_words(tx))
            self._looked_at = time.monotonic()
        # Another thread may take the last one.
        with suppress(IndexError):
            while True:
                self._record(*self._unrecorded.popleft())

    def prompt(self, owner: Owner, to: Destination, instructions: str, messages: Sequence[BaseMessage]) -> Outgoing:
        """The current round trip alone: only the store knows which earlier messages are erased or local-only."""
        unmaskable = owner.user_id in self._engine.hiding or self._looked_at is None
        if (unmaskable and not to.local) or len(self._unrecorded) >= _LEDGER_BACKLOG:
            raise StoreError("The store is down, and this message cannot be masked without it: try again later.")
        given = [SystemMessage(instructions)] if instructions else []
        given += [message for message in messages if isinstance(message, SystemMessage)]
        trip = split_round_trips([message for message in messages if not isinstance(message, SystemMessage)])[-1]
        masking = mask(owner, texts_of([*given, *trip]), keep=False, stored=False)
        system = SystemMessage("\n\n".join([*map(masking, texts_of(given)), _NO_MEMORY]))
        masked = [
            rewritten(message, masking, unmaskable=to.local or owner.settings.send_unmaskable) for message in trip
        ]
        items = [entry.id for entry in looked_up(trip)]
        outgoing = Outgoing.of([system, *masked], masking, items)
        entry = Disclosure(self._engine.clock(), to.host, to.model, "reply", items, count_types(outgoing.key))
        self._unrecorded.append((owner.user_id, entry))
        return outgoing

    def _record(self, user_id: str, entry: Disclosure) -> None:
        try:
            with self._engine.database.write(user_id) as tx:
                disclosures.add(tx, entry)
        except StoreError:
            self._unrecorded.appendleft((user_id, entry))
            raise
