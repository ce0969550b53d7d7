"""An incognito run's input, events and output stay in the process that received it: not in Postgres, nor in Redis."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aegra_api.core.orm import Run
from aegra_api.models.run_job import RunJob
from aegra_api.services.broker import RunBroker
from aegra_api.services.executor import executor
from aegra_api.services.local_executor import LocalExecutor
from pydantic import ValidationError
from sqlalchemy import event
from sqlalchemy.orm.attributes import set_committed_value

from gieok.nodes.state import Context


@dataclass
class Held:
    events: RunBroker
    output: Any = None


held: dict[str, Held] = {}


def install() -> None:
    submit_to_any_worker = executor.submit

    async def submit(job: RunJob) -> None:
        if not is_incognito(job.execution.config, job.execution.context):
            return await submit_to_any_worker(job)
        held[job.identity.run_id] = Held(RunBroker(job.identity.run_id))
        return await LocalExecutor().submit(job)

    executor.submit = submit  # type: ignore[method-assign]
    event.listen(Run, "before_insert", _leave_out_input)
    event.listen(Run, "load", _put_in_output)


def _leave_out_input(_mapper: object, _connection: object, run: Run) -> None:
    if is_incognito(run.config or {}, run.context or {}):
        # Running from the start, or another worker would take it for a queued run that was lost.
        run.status, run.input, run.execution_params = "running", None, None
        run.config, run.context = {}, {"remember": False}


def _put_in_output(run: Run, _context: object) -> None:
    if aside := held.get(run.run_id):
        set_committed_value(run, "output", aside.output)


def is_incognito(config: Mapping[str, Any], context: Mapping[str, Any]) -> bool:
    """Read as the graph will read it. A value that it will refuse is no consent to store anything either."""
    try:
        wishes = [
            Context.model_validate({"remember": place.get("remember", True)})
            for place in (context, config.get("configurable", {}))
        ]
    except ValidationError:
        return True
    return not all(wish.remember for wish in wishes)
