"""Loading the graph and the models while the user types."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from gieok import GieokError, Memory
from gieok.cli.chat.wording import Wording
from gieok.cli.output import remark
from gieok.internals import download_models, load_korean

if TYPE_CHECKING:
    from gieok.graph.wiring import Graph


class Loader:
    def __init__(self, memory: Memory, system_prompt: str) -> None:
        self._memory, self._system_prompt = memory, system_prompt
        self._loaded = threading.Event()
        self._korean_begun = False

    def start(self, wording: Wording) -> None:
        """What must still be downloaded is fetched first, since its progress bars would run through the prompt."""
        download_models(self._memory, lambda: remark(wording("first_run")))
        _in_background(self._load)

    def load_korean(self) -> None:
        if not self._korean_begun:
            self._korean_begun = True
            _in_background(load_korean)

    def graph(self) -> "Graph":
        self._loaded.wait()
        return self._graph

    @cached_property
    def _graph(self) -> "Graph":
        from gieok import build_graph

        return build_graph(self._memory, system_prompt=self._system_prompt)

    def _load(self) -> None:
        try:
            _ = self._graph
            self._memory.warm()
        finally:
            self._loaded.set()


def _in_background(load: Callable[[], object]) -> None:
    def quietly() -> None:
        # The turn that needs what failed tries again, and reports it.
        with suppress(GieokError):
            load()

    threading.Thread(target=quietly, name="gieok-load", daemon=True).start()
