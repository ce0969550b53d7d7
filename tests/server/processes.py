"""Real servers on loopback, for the tests and the benchmarks."""

import os
import secrets
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
_FOREIGN = ("GIEOK_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_")
_MACHINE = ("GIEOK_CACHE", "GIEOK_POSTGRES_BIN")


def environment(**settings):
    """A developer's key and home must never reach a server."""
    kept = {name: value for name, value in os.environ.items() if name in _MACHINE or not name.startswith(_FOREIGN)}
    return {**kept, **QUIET, **{name: str(value) for name, value in settings.items()}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=30, every=0.05):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Not so after {seconds} s")
        time.sleep(every)
    return result


class Process:
    """A program that takes `--port`, in a process group of its own."""

    def __init__(self, command, folder, env, port=None):
        self.command, self.folder, self.env, self.port = command, folder, env, port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = folder / f"{self.port}.log"
        self._http = httpx.Client(base_url=self.url, trust_env=False)
        self.start()

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*map(str, self.command), "--port", str(self.port)],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def answers(self, path="/health"):
        if self.process.poll() is not None:
            raise RuntimeError(f"The server ended:\n{self.log[-4000:]}")
        with suppress(httpx.TransportError):
            return self._http.get(path).is_success
        return False

    def ready(self, path="/health"):
        eventually(lambda: self.answers(path), 180)
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def running_redis(folder):
    """Gives its URL. It is set up as in docker-compose.yml: a password, and nothing on disk."""
    from redis import ConnectionError, Redis

    password = secrets.token_hex(16)
    command = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--appendonly", "no", "--requirepass", password]
    with Process(command, folder, environment()) as redis:
        url = f"redis://:{password}@127.0.0.1:{redis.port}/0"

        def answers():
            with suppress(ConnectionError), Redis.from_url(url) as client:
                return client.ping()

        eventually(answers)
        yield url
