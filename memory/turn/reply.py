"""The fourth step: answer through the gateway, or with no chat model by quoting what was recalled."""

from collections.abc import Sequence
from datetime import datetime

from gieok.memory.language.cues import asks_about_past, is_question, is_small_talk, sets_task
from gieok.memory.language.phrases import phrase
from gieok.memory.language.terms import terms
from gieok.memory.search.question import read_question
from gieok.memory.search.results import Query
from gieok.memory.search.traits import form_of
from gieok.memory.store.passages import Form
from gieok.memory.turn.enquiries import MOST_LISTED, enquiries_in
from gieok.memory.turn.entries import Entry
from gieok.memory.turn.learn import observe
from gieok.memory.turn.messages import note, split_round_trips
from gieok.memory.turn.prompt import disclosed_prompt
from gieok.memory.turn.state import TurnState
from gieok.memory.turn.tool_secrets import with_secrets_withheld

_QUOTES = 5
_MARGIN = 2  # scores are log odds, so a hit this far behind the best is a seventh as likely
_LOOK_UPS_PER_TURN = 4


def reply(turn: TurnState) -> None:
    gateway, agent = turn.engine.chat, turn.run.agent
    if gateway is None:
        text = _quoting(turn.question, turn.recalled, turn.owner.now())
        is_first = not any(message.type == "ai" for message in turn.messages)
        turn.write(note(f"{text}\n\n{phrase('no_model', turn.question)}" if is_first else text))
        return
    calls = sum(message.type == "tool" for message in split_round_trips(turn.messages)[-1])
    # A local model could put words of a local-only document into a search, which a remote embedder would then get.
    may_search = not (gateway.destination.local and turn.engine.embedding.remote)
    optional = agent.memory_tools if may_search and calls < _LOOK_UPS_PER_TURN else ()
    answer = gateway.reply(disclosed_prompt(turn, gateway.destination), agent.tools, optional)
    turn.write(with_secrets_withheld(turn.engine, answer))
    observe(turn)


def _quoting(message: str, entries: Sequence[Entry], now: datetime) -> str:
    hits = sorted((entry for entry in entries if entry.rank), key=lambda entry: entry.rank)
    hits = hits[:1] if hits and hits[0].whole else _worth_quoting(message, hits, now)
    if quoted := _listed(message, entries, hits) or hits[:_QUOTES]:
        return "\n".join([phrase("recalled", message), *(_quote(entry, message) for entry in quoted)])
    if asks_about_past(message):
        return phrase("not_remembered", message)
    return phrase("cannot_answer" if is_question(message) else "heard", message)


def _listed(message: str, entries: Sequence[Entry], hits: Sequence[Entry]) -> list[Entry]:
    """Not every item of a list has become a fact, so the messages that were found follow."""
    listed = sorted((entry for entry in entries if entry.listed), key=lambda entry: entry.listed)
    open_ended = listed and set(enquiries_in(message)) <= {"list", "who"}
    more = [hit for hit in hits if not hit.listed][:_QUOTES] if open_ended else []
    return [*listed[: MOST_LISTED - len(more)], *more]


def _worth_quoting(message: str, hits: list[Entry], now: datetime) -> list[Entry]:
    """A model would pass over the weak hits by itself."""
    told = [hit for hit in hits if hit.source != "user" or hit.kind != "episode" or _tells_something(hit.text)]
    if read_question(Query(text=message), now).browses:
        return told or hits
    best = max((hit.score for hit in told if hit.score is not None), default=0)
    likely = [hit for hit in told if hit.score is None or hit.score >= best - _MARGIN]
    words = set(terms(message))
    in_common = any(words.intersection(terms(hit.text)) for hit in likely)
    return likely if in_common or form_of(message) != Form.STATEMENT or sets_task(message) else []


def _tells_something(text: str) -> bool:
    return form_of(text) < Form.QUESTION and not is_small_talk(text)


def _quote(entry: Entry, message: str) -> str:
    marks = [phrase(mark, message) for mark in entry.marks]
    source = (
        []
        if entry.source == "user"
        else [phrase("assistant", message) if entry.source == "assistant" else entry.source]
    )
    details = ", ".join(filter(None, [entry.date, *source, *marks]))
    return f"- {entry.text} ({details})" if details else f"- {entry.text}"
