"""The values that each placeholder stands for, and the user's own word lists."""

from collections.abc import Mapping

from gieok.memory.store.transaction import Transaction

Value = tuple[str, str]  # a type, and the text that has it


def numbers(tx: Transaction) -> dict[Value, int]:
    rows = tx.rows("SELECT type, value, number FROM placeholders WHERE user_id = %(user)s")
    return {(row["type"], row["value"]): row["number"] for row in rows}


def add(tx: Transaction, new: Mapping[Value, int]) -> None:
    rows = [{"type": kind, "value": value, "number": number} for (kind, value), number in new.items()]
    tx.run_many("INSERT INTO placeholders VALUES (%(user)s, %(type)s, %(number)s, %(value)s)", rows)


def words(tx: Transaction) -> dict[str, bool]:
    """Each listed word, and whether it is hidden rather than allowed."""
    rows = tx.rows("SELECT word, hidden FROM words WHERE user_id = %(user)s ORDER BY word")
    return {row["word"]: row["hidden"] for row in rows}


def list_word(tx: Transaction, word: str, *, hidden: bool) -> None:
    unlist_word(tx, word)
    tx.run("INSERT INTO words VALUES (%(user)s, %(word)s, %(hidden)s)", word=word, hidden=hidden)


def unlist_word(tx: Transaction, word: str) -> bool:
    return tx.run("DELETE FROM words WHERE user_id = %(user)s AND lower(word) = lower(%(word)s)", word=word) > 0
