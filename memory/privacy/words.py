"""The user's own lists of words to hide and to allow."""

from gieok.memory.engine import Owner
from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.language.text import MAX_IDENTIFIER
from gieok.memory.store import placeholders


def list_word(owner: Owner, word: str, *, hidden: bool) -> None:
    clean = _checked(owner, word)
    with owner.write() as tx:
        placeholders.list_word(tx, clean, hidden=hidden)
    if hidden:
        owner.engine.hiding.add(owner.user_id)


def unlist_word(owner: Owner, word: str) -> None:
    clean = _checked(owner, word)
    with owner.write() as tx:
        if not placeholders.unlist_word(tx, clean):
            raise NotFoundError("That word is on neither list: see `gieok words list`.")


def listed(owner: Owner) -> dict[str, bool]:
    with owner.read() as tx:
        return placeholders.words(tx)


def _checked(owner: Owner, word: str) -> str:
    if not 0 < len(word.strip()) <= MAX_IDENTIFIER:
        raise InputError(f"Give a word or name of 1 to {MAX_IDENTIFIER} characters.")
    scrubbed = owner.engine.scrub(word)
    if scrubbed.dropped:
        raise InputError("That is a secret, which is always removed and cannot be stored on a list.")
    return " ".join(scrubbed.text.split())
