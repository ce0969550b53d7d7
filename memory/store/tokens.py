"""Access tokens, of which only a digest is kept."""

from dataclasses import asdict, dataclass
from datetime import datetime

from gieok.memory.store.transaction import Transaction


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    created_at: datetime


def add(tx: Transaction, token: Token, digest: bytes) -> None:
    query = "INSERT INTO tokens VALUES (%(user)s, %(id)s, %(digest)s, %(name)s, %(created_at)s)"
    tx.run(query, digest=digest, **asdict(token))


def of_user(tx: Transaction) -> list[Token]:
    return tx.records(Token, "SELECT id, name, created_at FROM tokens WHERE user_id = %(user)s ORDER BY created_at, id")


def delete(tx: Transaction, id: str) -> bool:
    query = """
        WITH revoked AS (DELETE FROM tokens WHERE user_id = %(user)s AND id = %(id)s RETURNING user_id, id)
        INSERT INTO revocations TABLE revoked
    """
    return tx.run(query, id=id) > 0


def holder(tx: Transaction, digest: bytes) -> str | None:
    user_id: str | None = tx.value("SELECT user_id FROM tokens WHERE digest = %(digest)s", digest=digest)
    return user_id
