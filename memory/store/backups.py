"""The list of backups that were made of this store."""

from dataclasses import dataclass
from datetime import datetime

from gieok.memory.store.transaction import Transaction


@dataclass(frozen=True)
class Backup:
    id: str
    made_at: datetime
    path: str  # where it was written; it may have been moved or deleted since
    encrypted: bool


def add(tx: Transaction, backup: Backup) -> None:
    tx.run("INSERT INTO backups VALUES (%(id)s, %(made_at)s, %(path)s, %(encrypted)s)", **vars(backup))


def remove(tx: Transaction, backup: str) -> None:
    tx.run("DELETE FROM backups WHERE id = %(id)s", id=backup)


def listed(tx: Transaction) -> list[Backup]:
    return tx.records(Backup, "SELECT id, made_at, path, encrypted FROM backups ORDER BY made_at, id")


def was_made_here(tx: Transaction, backup: str) -> bool:
    return bool(tx.value("SELECT made_here FROM backups WHERE id = %(id)s", id=backup))
