"""What the owner does by hand: remember, correct, confirm, pin, and list words to hide or allow."""

from dataclasses import replace

from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.language.periods import resolve_dates
from gieok.memory.language.text import MAX_IDENTIFIER, within_limit
from gieok.memory.lifecycle.reconcile import Statement, reconcile, secretless
from gieok.memory.owner import Owner
from gieok.memory.records import LEARNED_KINDS, Kept, Kind, Outcome, Source, new_id
from gieok.memory.search.indexing import index_memories, prepare
from gieok.memory.store import episodes, expiry, memories, placeholders, sessions
from gieok.memory.store.transaction import Transaction
from gieok.memory.store.visibility import awaits_approval


def remember(owner: Owner, text: str, kind: Kind, *, outcome: Outcome | None, scope: str | None, pin: bool) -> Kept:
    if kind not in LEARNED_KINDS:
        raise InputError("Give a kind of fact, experience or rule.")
    if outcome not in (None, "success", "failure") or (outcome and kind != "experience") or (scope and kind != "rule"):
        raise InputError("Give an outcome (success or failure) only to an experience, and a scope only to a rule.")
    now, words = owner.now(), _words(owner, text)
    # The built-in mind serves even beside a chat model, so that this never waits for one or fails with it.
    mind = owner.engine.builtin_mind()
    described = mind.describe(words, kind)
    proposal = replace(
        described,
        kind=kind,
        text=words if kind == "rule" else resolve_dates(words, now),
        outcome=(outcome or described.outcome) if kind == "experience" else None,
        scope=scope or described.scope,
        origin="stated",
        passing=False,
        retraction=False,
        pinned=pin,
    )
    statement = Statement(secretless(owner, proposal), Source(memory="", quote=words, said_at=now), explicit=True)
    return reconcile(owner, [statement], mind.judge)[0].memory


def correct(owner: Owner, memory: str, text: str) -> Kept:
    now, words = owner.now(), _words(owner, text)
    with owner.read() as tx:
        kind = _current(tx, memory).kind
    if kind == "digest":
        raise InputError("A digest cannot be corrected: forget what is wrong in it, or remember what is right.")
    described = owner.engine.builtin_mind().describe(words, kind)
    dated = words if kind == "rule" else resolve_dates(words, now)
    prepared = prepare(owner, [dated])
    with owner.write() as tx:
        old = _current(tx, memory)
        # The labels are derived afresh, so that nothing of the old wording lives on in them.
        new = replace(
            old,
            id=new_id(),
            text=dated,
            said_at=now,
            confirmed_at=now,
            stored_at=now,
            status="active",
            origin="stated",
            subject=described.subject,
            attribute=described.attribute or old.attribute,
            topics=described.topics,
            scope=described.scope or (None if _words_its_scope(old) else old.scope),
            outcome=described.outcome or old.outcome,
            session=old.session if old.passing else None,
        )
        memories.save(tx, new)
        index_memories(tx, [new], prepared)
        memories.add_source(tx, Source(memory=new.id, quote=words, said_at=now, session=new.session))
        memories.supersede(tx, [old.id], now, by=new.id)
    return new


def confirm(owner: Owner, memory: str) -> Kept:
    """Also approves an inferred rule, and settles the memory's conflicts in its favour."""
    now = owner.now()
    with owner.write() as tx:
        kept = replace(_current(tx, memory), status="active", confirmed_at=now, stored_at=now)
        memories.save(tx, kept)
        rivals = [other.id for other in memories.rivals(tx, kept.id)]
        memories.supersede(tx, rivals, now, by=kept.id)
    return kept


def pin(owner: Owner, item: str, pinned: bool) -> None:
    now = owner.now()
    with owner.write() as tx:
        if not pinned:
            expiry.restart_if_pinned(tx, item, now)
        if kept := memories.get(tx, item):
            # Pinning is not approving, so a suggested rule still waits.
            activates = pinned and kept.status == "candidate" and not awaits_approval(kept)
            status = "active" if activates else kept.status
            memories.save(tx, replace(kept, pinned=pinned, passing=kept.passing and not pinned, status=status))
        elif episodes.get(tx, item):
            episodes.flag(tx, [item], "pinned", pinned)
        elif not sessions.pin(tx, item, pinned):
            raise NotFoundError("No memory, message or session has that id: see `gieok list` and `gieok sessions`.")


def list_word(owner: Owner, word: str, *, hidden: bool) -> None:
    clean = _listable(owner, word)
    with owner.write() as tx:
        placeholders.list_word(tx, clean, hidden=hidden)
    if hidden:
        owner.engine.hiding.add(owner.user_id)


def unlist_word(owner: Owner, word: str) -> None:
    clean = _listable(owner, word)
    with owner.write() as tx:
        if not placeholders.unlist_word(tx, clean):
            raise NotFoundError("That word is on neither list: see `gieok words list`.")


def listed_words(owner: Owner) -> dict[str, bool]:
    with owner.read() as tx:
        return placeholders.words(tx)


def _words(owner: Owner, text: str) -> str:
    words = owner.engine.without_secrets(within_limit(text)).strip()
    if not words:
        raise InputError("The text is empty: say what should be remembered.")
    return words


def _words_its_scope(rule: Kept) -> bool:
    """If so, a new text without a scope widens the rule on purpose."""
    return (rule.scope or "").casefold() in rule.text.casefold()


def _current(tx: Transaction, memory: str) -> Kept:
    kept = memories.get(tx, memory)
    if kept is None:
        raise NotFoundError("No memory has that id: see `gieok list`.")
    if kept.status == "superseded":
        raise InputError("That memory has been superseded: `gieok why` shows by what.")
    return kept


def _listable(owner: Owner, word: str) -> str:
    if not 0 < len(word.strip()) <= MAX_IDENTIFIER:
        raise InputError(f"Give a word or name of 1 to {MAX_IDENTIFIER} characters.")
    clean = owner.engine.remove_secrets(word)
    if clean.dropped:
        raise InputError("That is a secret, which is always removed and cannot be stored on a list.")
    return " ".join(clean.text.split())
