"""Claude's export, in which each conversation is a list of messages that may hold branches."""

from gieok.memory.records import Role, Turn
from gieok.memory.transfer.readers import (
    NO_ID,
    NO_TEXT,
    OTHER_BRANCH,
    Conversation,
    Json,
    Skipped,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    branch_to,
    latest_leaf,
)

NAME = "claude"
MARK = "chat_messages"
NESTED = ("chat_messages", "account")

_ROLES: dict[str, Role] = {"human": "user", "user": "user", "assistant": "assistant"}


def read(entry: Json) -> Conversation | Skipped:
    listed = [message for message in as_list(entry["chat_messages"]) if as_object(message)]
    if not listed:
        return Skipped("conversations with no messages")
    name = as_id(entry.get("uuid")) or as_id(entry.get("id")) or as_id(listed[0].get("uuid"))
    if not name:
        return Skipped(NO_ID)
    messages = {as_id(message.get("uuid")) or f"#{place}": message for place, message in enumerate(listed, 1)}
    branch = _seen_branch(entry, messages)
    read = [_turn(ref, messages[ref]) for ref in branch]
    attachments = sum(len(as_list(messages[ref].get("attachments"))) for ref in branch)
    return Conversation(
        session=f"{NAME}:{name}",
        turns=[turn for turn in read if isinstance(turn, Turn)],
        started_at=as_time(entry.get("created_at")),
        left_out=[
            *(it for it in read if isinstance(it, Skipped)),
            Skipped(OTHER_BRANCH, len(messages) - len(branch)),
            Skipped("attached files, which `gieok add` can store", attachments),
        ],
        user=as_id(as_object(entry.get("account")).get("uuid")),
    )


def _seen_branch(entry: Json, messages: dict[str, Json]) -> list[str]:
    named = {ref: as_id(message.get("parent_message_uuid")) for ref, message in messages.items()}
    if messages.keys().isdisjoint(named.values()):
        return list(messages)
    # A message without the field follows the one before it.
    parents = {
        ref: named[ref] if "parent_message_uuid" in messages[ref] else before
        for before, ref in zip([None, *messages], messages, strict=False)
    }
    leaf = as_id(entry.get("current_leaf_message_uuid"))
    if leaf is None or leaf not in messages:
        leaf = latest_leaf(parents, {ref: as_time(message.get("created_at")) for ref, message in messages.items()})
    return branch_to(leaf, parents)


def _turn(ref: str, message: Json) -> Turn | Skipped:
    role = _ROLES.get(as_text(message.get("sender")).strip().lower())
    if role is None:
        return Skipped("messages from an unknown sender")
    blocks = map(as_object, as_list(message.get("content")))
    texts = [text for block in blocks if block.get("type") == "text" and (text := as_text(block.get("text")))]
    text = "\n\n".join(texts) or as_text(message.get("text"))
    return Turn(role, text, as_time(message.get("created_at")), ref=ref) if text.strip() else Skipped(NO_TEXT)
