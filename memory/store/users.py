"""Users: their lock, their erasure count and their time zone."""

import secrets
from dataclasses import dataclass

from gieok.memory.store.transaction import Transaction


@dataclass(frozen=True)
class Profile:
    zone: str | None = None
    erasures: int = 0


def lock(tx: Transaction) -> None:
    tx.run(
        """
        INSERT INTO users (user_id, tombstone_key)
        SELECT %(user)s, %(key)s FROM pg_advisory_xact_lock(hashtext('gieok'), hashtext(%(user)s))
        ON CONFLICT DO NOTHING
        """,
        key=secrets.token_bytes(32),
    )


def profile(tx: Transaction) -> Profile:
    found = tx.records(Profile, "SELECT zone, erasures FROM users WHERE user_id = %(user)s")
    return found[0] if found else Profile()


def set_zone(tx: Transaction, name: str | None) -> None:
    tx.run("UPDATE users SET zone = %(name)s WHERE user_id = %(user)s", name=name)


def everyone(tx: Transaction) -> list[str]:
    return tx.column("SELECT user_id FROM users ORDER BY user_id")
