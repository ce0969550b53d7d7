"""Erasing a topic among 200,000 turns, in yardsticks: python -m bench.erasure DATA_FOLDER [--size TURNS]

Each of three clients is named in 300 turns, half of them with a sentence that stays. Around them lie facts,
placeholders, a ledger, recalls and checkpoints. The disk scrub is not timed.
"""

import argparse
import json
import random
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest.mock import patch

from bench.histories import Store, empty_store
from bench.scale import LARGE, NoisyEncoder, read_corpus, settle
from bench.yardstick import yardstick
from gieok import Turn, build_graph
from gieok.memory.records import Episode, Kept, Source, new_id
from gieok.memory.search.indexing import index_episodes, index_memories, prepare
from gieok.memory.search.vectors import maintain
from gieok.memory.store import disclosures, episodes, memories, placeholders, recalls, sessions
from gieok.memory.store.disclosures import Disclosure
from gieok.user import UserMemory

CLIENTS = ("Zorblax", "Quenvira", "Haldrix")

_SESSIONS, _MENTIONS = 60, 5  # of each client, and in each of those sessions
_FACTS, _PEOPLE, _CALLS, _THREADS = 2000, 500, 10_000, 100
_ITEMS_PER_CALL = 15
_TURNS_PER_LOAD = 5000
_NEWS = ("paid invoice", "disputed order", "asked about shipment", "signed contract", "postponed meeting")
_CHORES = ("book the room", "renew my passport", "water the plants", "call the garage", "send the agenda")


def run(data: Path, size: int = LARGE) -> dict[str, float]:
    # First, so that a missing peer is known before the long build.
    unit = yardstick(data)
    with empty_store(NoisyEncoder) as store:
        user = furnish(store, data, size)
        seconds = [erase(user, client) for client in CLIENTS]
    return {
        "turns": size,
        "erase_ms": median(seconds) * 1000,
        "yardstick_ms": unit * 1000,
        "erase_yardsticks": median(seconds) / unit,
        "slowest_erase_yardsticks": max(seconds) / unit,
    }


def erase(user: UserMemory, client: str) -> float:
    start = perf_counter()
    receipt = user.forget(about=client)
    seconds = perf_counter() - start
    if not receipt.counts or user.forget(about=client, dry_run=True).counts:
        raise SystemExit("The erasure left something out, so its time means nothing.")
    return seconds


def furnish(store: Store, data: Path, size: int) -> UserMemory:
    user, chance = store.memory.user(str(size)), random.Random(0)
    people = [f"010-{2000 + number}-{7000 + number}" for number in range(_PEOPLE)]
    corpus, store.engine.encoder.like = read_corpus(data)
    # One build at the end gives the same vector index several times sooner than growing it row by row.
    with patch("gieok.memory.search.indexing.make_room"):
        loaded = _load(store, user, corpus, size)
        names = list(dict.fromkeys(turn.session for turn in loaded))
        mentions = [
            episode
            for client in CLIENTS
            for session in chance.sample(names, _SESSIONS)
            for episode in user.record(session, [_mention(client, chance, people) for _ in range(_MENTIONS)])
        ]
        others = chance.sample(loaded, len(loaded) // 10)
        facts = _keep_facts(store, user, [*mentions[::6], *others[:_FACTS]])
    store.engine.encoder.like = None
    maintain(store.owner(user))
    _log_use(store, user, [item.id for item in (*mentions, *others, *facts)], people, chance)
    settle(store)
    _chat(store, user, [turn.text for turn in chance.sample(others, _THREADS)])
    settle(store)
    return user


def _load(store: Store, user: UserMemory, corpus: list[list[Turn]], size: int) -> list[Episode]:
    """The rows that `record` would write, many sessions at a time and with no search for secrets."""
    owner = store.owner(user)
    every = (
        Episode(
            id=new_id(),
            session=f"s{number}",
            position=position,
            role=turn.role,
            text=turn.text,
            said_at=turn.at,
            stored_at=store.now,
            speaker=turn.speaker,
            ref=turn.ref,
        )
        for number, turns in enumerate(corpus)
        for position, turn in enumerate(turns, 1)
    )
    loaded = list(islice(every, size))
    with owner.write() as tx:
        for last in {turn.session: turn for turn in loaded}.values():
            sessions.extend(tx, last.session, last.position, last.said_at, last.said_at)
    for first in range(0, size, _TURNS_PER_LOAD):
        batch = loaded[first : first + _TURNS_PER_LOAD]
        prepared = prepare(owner, [turn.text for turn in batch])
        with owner.write() as tx:
            episodes.insert(tx, batch)
            index_episodes(tx, batch, prepared)
    return loaded


def _mention(client: str, chance: random.Random, people: list[str]) -> Turn:
    news = f"{client} {chance.choice(_NEWS)} {chance.randrange(1000)}, says {chance.choice(people)}."
    chore = f" I still have to {chance.choice(_CHORES)} before day {chance.randrange(30)}."
    return Turn(chance.choice(["user", "assistant"]), news + chance.choice(["", chore]), ref=str(chance.random()))


def _keep_facts(store: Store, user: UserMemory, said: list[Episode]) -> list[Kept]:
    owner = store.owner(user)
    facts = [
        Kept(id=new_id(), kind="fact", text=turn.text, said_at=at, confirmed_at=at, stored_at=at, session=turn.session)
        for turn in said
        for at in [store.now]
    ]
    prepared = prepare(owner, [fact.text for fact in facts])
    with owner.write() as tx:
        for fact, turn in zip(facts, said, strict=True):
            memories.save(tx, fact)
            memories.add_source(tx, replace(Source.whole(turn), memory=fact.id))
        index_memories(tx, facts, prepared)
    return facts


def _log_use(store: Store, user: UserMemory, ids: list[str], people: list[str], chance: random.Random) -> None:
    """What a chat model's calls would have left."""
    with store.owner(user).write() as tx:
        placeholders.add(tx, {("PHONE", value): number for number, value in enumerate(people, 1)})
        for call in range(_CALLS):
            items = chance.sample(ids, _ITEMS_PER_CALL)
            disclosures.add(tx, Disclosure(store.now, "models.example", "chat", "reply", items, {"PHONE": 1}))
            whys = dict.fromkeys(
                items[:3], recalls.Why(words=("invoice", "order"), similarity=0.61, neighbour=items[-1])
            )
            recalls.record(tx, whys, f"s{call // 10}", store.now, erasures=0)


def _chat(store: Store, user: UserMemory, texts: list[str]) -> None:
    """One thread in ten for each client names it."""
    graph = build_graph(store.memory)
    for number, text in enumerate(texts):
        about = [f"What is new with {client}?" for client in CLIENTS[number % 10 :][:1]]
        for message in (text, *about):
            config = {"configurable": {"thread_id": f"thread-{number}"}}
            graph.invoke({"messages": [("user", message)]}, config, context={"user_id": user.id}, durability="exit")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, default=LARGE, help="how many turns, from 2,000 to 200,000")
    figures = run(**vars(parser.parse_args()))
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=2))
