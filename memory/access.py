"""The tokens with which users prove to a server who they are."""

import hashlib
import secrets

from gieok.memory.errors import NotFoundError
from gieok.memory.language.text import identifier
from gieok.memory.owner import Engine, Owner
from gieok.memory.records import new_id
from gieok.memory.store import tokens
from gieok.memory.store.tokens import Token

PREFIX = "gieok_"


def create(owner: Owner, name: str = "") -> tuple[Token, str]:
    """Returns the record and the token itself, which cannot be shown again."""
    token = Token(new_id(), name and owner.engine.without_secrets(identifier(name, "token name")), owner.now())
    secret = PREFIX + secrets.token_urlsafe(32)
    with owner.write() as tx:
        tokens.add(tx, token, _digest(secret))
    return token, secret


def listed(owner: Owner) -> list[Token]:
    with owner.read() as tx:
        return tokens.of_user(tx)


def revoke(owner: Owner, id: str) -> None:
    with owner.write() as tx:
        if not tokens.delete(tx, identifier(id, "token id")):
            raise NotFoundError("This user has no token with that id: see `gieok token list`, and check --user.")


def holder(engine: Engine, secret: str) -> str | None:
    """The user whose token it is. Nothing is cached, so a revocation holds at once on every worker."""
    if not (secret.startswith(PREFIX) and secret.isascii()):
        return None
    with engine.database.read() as tx:
        return tokens.holder(tx, _digest(secret))


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
