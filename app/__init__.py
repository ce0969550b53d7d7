"""Gieok: a LangGraph agent whose long-term memory its owner can read, correct and erase."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gieok.api import Memory as Memory
    from gieok.graph.auth import authenticated_user as authenticated_user
    from gieok.graph.checkpoints.host_threads import ascrub_thread as ascrub_thread
    from gieok.graph.checkpoints.host_threads import scrub_thread as scrub_thread
    from gieok.graph.checkpoints.secretless import ScrubbingCheckpointer as ScrubbingCheckpointer
    from gieok.graph.host.middleware import MemoryMiddleware as MemoryMiddleware
    from gieok.graph.host.retriever import MemoryRetriever as MemoryRetriever
    from gieok.graph.host.tools import memory_tools as memory_tools
    from gieok.graph.host.vector_store import memory_vector_store as memory_vector_store
    from gieok.graph.wiring import build_graph as build_graph
    from gieok.http.server import server_app as server_app
    from gieok.memory.erasure.plan import Receipt as Receipt
    from gieok.memory.errors import ErasedMeanwhileError as ErasedMeanwhileError
    from gieok.memory.errors import GieokError as GieokError
    from gieok.memory.errors import InputError as InputError
    from gieok.memory.errors import ModelError as ModelError
    from gieok.memory.errors import NotFoundError as NotFoundError
    from gieok.memory.errors import OwnershipError as OwnershipError
    from gieok.memory.errors import SetupError as SetupError
    from gieok.memory.errors import StoreError as StoreError
    from gieok.memory.overview import Account as Account
    from gieok.memory.records import Document as Document
    from gieok.memory.records import Episode as Episode
    from gieok.memory.records import Kept as Kept
    from gieok.memory.records import Turn as Turn
    from gieok.memory.search.results import Hit as Hit
    from gieok.memory.search.results import Recall as Recall
    from gieok.page import page_app as page_app
    from gieok.user import UserMemory as UserMemory

# Each name is imported on first use, so that `import gieok` and `gieok --help` cost nothing.
_MODULES = {
    "Memory": "api",
    "UserMemory": "user",
    "Turn": "memory.records",
    "Episode": "memory.records",
    "Kept": "memory.records",
    "Document": "memory.records",
    "Hit": "memory.search.results",
    "Recall": "memory.search.results",
    "Account": "memory.overview",
    "Receipt": "memory.erasure.plan",
    "build_graph": "graph.wiring",
    "ScrubbingCheckpointer": "graph.checkpoints.secretless",
    "scrub_thread": "graph.checkpoints.host_threads",
    "ascrub_thread": "graph.checkpoints.host_threads",
    "MemoryMiddleware": "graph.host.middleware",
    "memory_tools": "graph.host.tools",
    "MemoryRetriever": "graph.host.retriever",
    "memory_vector_store": "graph.host.vector_store",
    "authenticated_user": "graph.auth",
    "server_app": "http.server",
    "page_app": "page",
    "GieokError": "memory.errors",
    "ErasedMeanwhileError": "memory.errors",
    "InputError": "memory.errors",
    "ModelError": "memory.errors",
    "NotFoundError": "memory.errors",
    "OwnershipError": "memory.errors",
    "SetupError": "memory.errors",
    "StoreError": "memory.errors",
}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'gieok' has no attribute {name!r}")
        return getattr(import_module(f"gieok.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
