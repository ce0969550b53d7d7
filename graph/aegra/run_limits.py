"""How many runs one user may have under way, and how much new text one may bring."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from starlette.exceptions import HTTPException

from gieok.graph.aegra import incognito, runs
from gieok.graph.limits import too_many
from gieok.memory.owner import Owner
from gieok.memory.store import aegra, episodes

# However short a message is, it takes a row and a vector.
_LEAST_CHARACTERS = 100


def check_runs(owner: Owner) -> None:
    """Without Redis the table is not asked, since a run whose process died stays `running` there for ever."""
    count, most = runs.in_this_process[owner.user_id], owner.settings.max_runs
    if owner.settings.redis_url:
        with owner.read() as tx:
            count += aegra.runs_with_workers(tx)
    if count >= most:
        raise too_many(
            f"You have {count} runs under way and the limit is {most} (GIEOK_MAX_RUNS): "
            "let one finish or cancel it, and try again."
        )


def check_new_text(owner: Owner, run: Any) -> None:
    """For a run without secrets. A history that is sent again is known by its words, since its ids may be fresh."""
    sent, most = list(_message_texts(run)), owner.settings.max_new_characters
    # An incognito history is not stored, so it would all pass for new. Nothing reads it beyond the window.
    texts = Counter(sent[-2 * owner.settings.window - 1 :] if _is_incognito(run) else sent)
    if _size(texts) <= most:
        return
    with owner.read() as tx:
        size = _size(texts - Counter(episodes.count_by_text(tx, list(texts))))
    if size > most:
        raise HTTPException(
            413,
            f"The new messages count as {size:,} characters and the limit is {most:,} (GIEOK_MAX_NEW_CHARACTERS): "
            "send them over several runs, or bring them in with `gieok import` or `gieok add`.",
        )


def _is_incognito(run: Any) -> bool:
    try:
        return incognito.is_incognito(run.get("config") or {}, run.get("context") or {})
    # Aegra refuses a run of the wrong shape.
    except AttributeError:
        return False


def _size(texts: Counter[str]) -> int:
    return sum(max(len(text), _LEAST_CHARACTERS) * count for text, count in texts.items())


def _message_texts(value: Any) -> Iterator[str]:
    """Wherever they stand: in a run's input, a command's update or a thread's new state."""
    match value:
        case dict():
            for pair in value.items():
                yield from _message_texts(pair)
        case ["messages", messages]:
            yield from map(_text_of, messages if isinstance(messages, list) else [messages])
        case [*items]:
            for item in items:
                yield from _message_texts(item)


def _text_of(message: Any) -> str:
    match message:
        case str():
            return message
        case {"content": list(blocks)} | [str(), list(blocks)]:
            texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
            return "\n".join(text for text in texts if isinstance(text, str))
        case {"content": str(text)} | [str(), str(text)]:
            return text
    return json.dumps(message, ensure_ascii=False)
