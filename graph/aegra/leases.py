"""Keeping a run that changes hands, as when Postgres restarts, from hanging for ever or answering twice."""

from contextvars import ContextVar
from uuid import uuid4

from aegra_api.services import worker_executor
from aegra_api.services.worker_executor import WorkerExecutor
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from gieok.memory.errors import ModelError


class _Attempt(BaseCallbackHandler):
    """Cancelling a run does not stop the thread that waits for its model, which would go on to store the reply."""

    raise_error = run_inline = True
    over = False

    def on_llm_end(self, *_: object, **__: object) -> None:
        if self.over:
            raise ModelError("The run ended before the model had answered.")


_attempt: ContextVar[_Attempt | None] = ContextVar("gieok_attempt", default=None)


def install() -> None:
    execute, release = WorkerExecutor._execute_with_lease, worker_executor._release_lease

    async def execute_with_lease(self: WorkerExecutor, run_id: str, worker_name: str) -> None:
        _attempt.set(attempt := _Attempt())
        try:
            # A worker that lost a run may take it again, and its first attempt must not pass for the second.
            await execute(self, run_id, f"{worker_name}-{uuid4().hex[:8]}")
        finally:
            attempt.over = True

    async def release_lease(run_id: str, worker_name: str) -> None:
        # The lease of an unfinished run must be left to expire: only then is the run recovered.
        if await worker_executor._is_run_terminal(run_id):
            await release(run_id, worker_name)

    register_configure_hook(_attempt, inheritable=True)
    WorkerExecutor._execute_with_lease = execute_with_lease  # type: ignore[method-assign]
    worker_executor._release_lease = release_lease
