"""Real forks, in a process of their own: see `forking_host.py`."""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support import model as scripted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a fork with threads is not safe at all")


def play(scene, database_url=None, ends_with=0):
    path = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    env = {**os.environ, "PYTHONPATH": path, **({"GIEOK_DATABASE_URL": database_url} if database_url else {})}
    command = [sys.executable, "-m", "tests.embedding.forking_host", scene]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == ends_with, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def test_children_work_on_connections_and_threads_of_their_own(model, database_url, monkeypatch):
    callers, answer = defaultdict(set), scripted._Handler.do_POST

    def noting(handler):
        callers[handler].add(handler.headers["X-Process"])
        answer(handler)

    monkeypatch.setattr(scripted._Handler, "do_POST", noting)
    play("everything", database_url)
    assert len(set().union(*callers.values())) == 3
    assert all(len(processes) == 1 for processes in callers.values())


def test_what_other_threads_held_at_the_fork_is_free_in_the_child(database_url):
    play("busy", database_url)


def test_parent_and_child_each_hold_the_embedded_server_for_themselves():
    play("outlived")


def test_a_child_does_not_keep_a_killed_parents_transaction_open(database_url):
    assert play("killed", database_url, ends_with=-signal.SIGKILL) == "written\n"


def test_a_hosts_pool_is_refused_in_the_child_and_left_to_the_parent(database_url):
    assert "open the memory after the fork" in play("hosts_pool", database_url)
