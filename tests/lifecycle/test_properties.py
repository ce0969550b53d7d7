"""Random histories of statements, session ends, clock jumps, sweeps and failing model calls."""

from itertools import chain, count

import pytest
from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st

from tests.support.model import DEFAULTS, Failure, candidate, judging, keeping
from tests.support.world import Chat

SEEDS = 4
EXAMPLES = 18  # for each seed
THREADS = ("a", "b")
# The first word of a statement tells the scripted mind what to make of it.
KINDS = {
    "lasting": {},
    "passing": {"lasting": False},
    "inferred": {"inferred": True},
    "retracting": {"retraction": True},
    "rule": {"kind": "rule"},
    "failure": {"kind": "experience", "outcome": "failure"},
}

threads = st.sampled_from(THREADS)
relations = st.sampled_from(["update", "same", "conflict", "retract", "coexist"])
saying = st.tuples(st.just("say"), threads, st.sampled_from(list(KINDS)), st.sampled_from(["tea", "jam"]), relations)
places = st.integers(0, 3)
by_hand = st.tuples(st.sampled_from(["pin", "confirm", "correct"]), places)
others = st.one_of(
    st.tuples(st.just("end"), threads),
    st.tuples(st.just("wait"), st.sampled_from([2, 31, 200 * 1440, 800 * 1440])),
    st.tuples(st.just("sweep")),
    st.tuples(st.just("fail"), st.sampled_from(["extract", "judge", "summarise"]), st.booleans()),
)
# Each round says something, so that the other steps have a memory to act on. Those cost little beside a turn.
rounds = st.tuples(saying | st.tuples(st.just("repeat"), threads, places, relations), by_hand, others)
histories = st.builds(
    lambda first, rest: [first, *chain(*rest)],
    saying,
    st.lists(rounds.flatmap(st.permutations), min_size=3, max_size=6),
)


def extraction(request):
    said = request.data["message"]
    return keeping(candidate(said, attribute="taste", **KINDS[said.split()[0]]))


class Life:
    """One user's history, whose methods are its steps."""

    def __init__(self, memory, graph, model, clock, user_id):
        self.memory, self.model, self.clock, self.user = memory, model, clock, memory.user(user_id)
        self.chats = {name: Chat(graph, user_id, f"{user_id}-{name}") for name in THREADS}
        self.pinned = set()
        model.always.update(DEFAULTS, extract=extraction)

    def say(self, thread, kind, word, relation):
        self.clock.advance(seconds=1)
        self.model.always["judge"] = judging(relation)
        chat = self.chats[thread]
        elsewhere = {kept.id for kept in self.everything() if kept.passing and kept.session != chat.thread}
        assert elsewhere.isdisjoint(entry["id"] for entry in chat.say(f"{kind} {word}")["recalled"])

    def repeat(self, thread, number, relation):
        for kept in self.current(number):
            if kept.text.split()[0] in KINDS:
                self.say(thread, *kept.text.split(), relation)

    def end(self, thread):
        self.twice(self.chats[thread].end)
        assert not any(kept.passing for kept in self.user.memories(session=self.chats[thread].thread))

    def wait(self, minutes):
        self.clock.advance(minutes=minutes)

    def sweep(self):
        self.twice(self.memory.sweep)

    def fail(self, purpose, nonsense):
        self.model.will(purpose, "" if nonsense else Failure(401))

    def pin(self, number):
        for kept in self.current(number):
            self.user.pin(kept.id)
            self.pinned.add(kept.text)

    def confirm(self, number):
        for kept in self.current(number):
            self.twice(lambda kept=kept: self.user.confirm(kept.id))

    def correct(self, number):
        for kept in self.current(number):
            self.user.correct(kept.id, "corrected by hand")

    def current(self, number):
        found = [kept for kept in self.everything() if kept.status != "superseded" and kept.kind != "digest"]
        return sorted(found, key=lambda kept: (kept.said_at, kept.text))[number % max(len(found), 1) :][:1]

    def everything(self):
        listed = [self.user.memories(session=chat.thread, history=True) for chat in self.chats.values()]
        return {kept for some in (*listed, self.user.memories(kind="digest")) for kept in some}

    def twice(self, step):
        step()
        # Work that a failure left due is rightly done by the next attempt.
        settled, before = not any(due.failed for due in self.user.status().work), self.everything()
        step()
        assert not settled or self.everything() == before

    def check(self):
        everything = {kept.id: kept for kept in self.everything()}
        for chat in self.chats.values():
            assert {kept.session for kept in self.user.memories(session=chat.thread) if kept.passing} <= {chat.thread}
        for kept in everything.values():
            assert self.user.why(kept.id).sources
            line = [kept]
            while successor := everything.get(line[-1].superseded_by):
                assert successor not in line
                assert line[-1].passing or not successor.passing
                line.append(successor)
        # By their words, since twins are merged.
        assert self.pinned <= {kept.text for kept in everything.values() if kept.pinned}


# Each seed has a database of its own, since a sweep visits every user that the examples have left behind.
@pytest.mark.parametrize("number", range(SEEDS))
def test_the_life_of_memories_keeps_its_promises(number, model, memory, graph, clock):
    users, start = count(), clock.now

    @seed(number)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(histories)
    @example(
        [
            ("say", "a", "passing", "tea", "coexist"),
            ("say", "b", "lasting", "tea", "coexist"),
            ("say", "b", "lasting", "jam", "update"),
            ("pin", 1),
        ]
    )
    def holds(history):
        # No example depends on those before it, so one that fails can be pasted above as it is.
        clock.now = start
        model.reset()
        life = Life(memory, graph, model, clock, f"user{next(users)}")
        for name, *arguments in [*history, ("wait", 800 * 1440), ("sweep",), ("wait", 30 * 1440), ("sweep",)]:
            getattr(life, name)(*arguments)
            life.check()
        # Or this user's due work would take the next one's scripted failures.
        life.user.forget(everything=True)

    holds()
