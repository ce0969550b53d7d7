"""How async callers reach the synchronous engine."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

from gieok.memory.cancellation import cancelling_on_error
from gieok.memory.forking import PerProcess

P = ParamSpec("P")
T = TypeVar("T")

# A turn's thread mostly waits for the model, and asyncio's own pool has only a few more threads than cores.
_pool = PerProcess(lambda: ThreadPoolExecutor(256, thread_name_prefix="gieok"))


async def in_thread(function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> T:
    """Cancelling it also stops the function, at its next model call or long computation."""
    with cancelling_on_error():
        call = partial(copy_context().run, partial(function, *arguments, **options))
        return await asyncio.get_running_loop().run_in_executor(_pool(), call)
