"""A turn's prompt, masked."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage

from gieok.memory.conversation.messages import is_ours, text_of
from gieok.memory.conversation.window import Window, shown_messages
from gieok.memory.engine import Owner
from gieok.memory.privacy.gateway.outgoing import Outgoing, rewritten, texts_of
from gieok.memory.privacy.masking import mask
from gieok.memory.search.context import Entry, quoted, render, speakers_in, texts_in


def masked_prompt(
    owner: Owner, window: Window, messages: Sequence[BaseMessage], entries: Sequence[Entry], system_prompt: str
) -> Outgoing:
    engine = owner.engine
    given = [system_prompt, *(text_of(message) for message in messages if isinstance(message, SystemMessage))]
    instructions = [text for text in given if text.strip()]
    entries = [entry for entry in entries if engine.chats_locally or not entry.local_only]
    shown = shown_messages(owner, window, messages)
    # Each text is masked before it is quoted, since an escape next to a name would hide the name's edge.
    masking = mask(
        owner, [*instructions, window.summary, *texts_in(entries), *texts_of(shown)], people=speakers_in(entries)
    )
    summary = [f"Earlier in this conversation: {quoted(masking(window.summary))}"] if window.summary else []
    # The block is not last, since a small model would go on writing in its form.
    memory = "\n\n".join([*summary, render(entries, masking)])
    system = [*map(masking, instructions), _guide().format(memory=memory, now=f"{owner.now():%A, %Y-%m-%d %H:%M}")]
    unmaskable = engine.chat is not None and engine.chat.takes_unmaskable
    masked = [rewritten(message, masking, unmaskable=unmaskable) for message in shown]
    episodes = [episode.id for episode in window.episodes if engine.chats_locally or not episode.local_only]
    items = [*episodes, *(entry.id for entry in (*entries, *looked_up(shown)))]
    return Outgoing.of([SystemMessage("\n\n".join(system)), *masked], masking, items)


def looked_up(messages: Sequence[BaseMessage]) -> list[Entry]:
    """What the model fetched from the store by itself."""
    results = [message for message in messages if isinstance(message, ToolMessage) and is_ours(message)]
    return [Entry(**entry) for result in results for entry in result.artifact or ()]


@cache
def _guide() -> str:
    return Path(__file__).with_suffix(".md").read_text(encoding="utf-8").strip()
