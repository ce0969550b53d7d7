"""When work is due, and what happens to it when a model fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from gieok.memory.errors import ModelError
from gieok.memory.owner import Owner
from gieok.memory.store import work

# How long a job is left to whoever took it up.
LEASE = timedelta(minutes=10)

_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(days=1)


def idle_time(owner: Owner) -> timedelta:
    return timedelta(minutes=owner.settings.idle_minutes)


@contextmanager
def retried_on_failure(owner: Owner, task: work.Task, item: str) -> Iterator[None]:
    """A model's failure is noted on the job, which backs off, and is then raised."""
    try:
        yield
    except ModelError as error:
        note_failure(owner, task, item, str(error))
        raise


def note_failure(owner: Owner, task: work.Task, item: str, reason: str) -> None:
    now = owner.now()
    with owner.write() as tx:
        if job := work.get(tx, task, item):
            wait = min(_FIRST_RETRY * 2 ** min(job.failures, 20), _LONGEST_RETRY)
            work.fail(tx, work.Job(task, item, now + wait, job.failures + 1, reason))
