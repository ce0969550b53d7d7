"""The files that a user added."""

from gieok.memory.records import Document
from gieok.memory.store.transaction import Transaction

_SELECT = "SELECT id, path, text, added_at, local_only FROM documents WHERE user_id = %(user)s"


def get(tx: Transaction, document: str) -> Document | None:
    return next(iter(tx.records(Document, f"{_SELECT} AND id = %(id)s", id=document)), None)
