"""A script: `keeper.py USERS_LOCK SERVER_LOCK_DESCRIPTOR COMMAND...` runs the server until its last user has gone.

It lives exactly as long as the server. A user who arrives during the stop waits for the users' lock, which the keeper
holds to its end, and then starts the server anew.
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

# Each with the seconds that it is given. A server that is recovering from a crash can miss the first, a fast shutdown.
# The others leave recovery to the next start, and lose nothing that was committed.
_STOPS = ((signal.SIGINT, 5), (signal.SIGQUIT, 7), (signal.SIGKILL, 0))
_SEALING_SECONDS = 10


def _stop_when_alone(users: int, server: subprocess.Popen[bytes]) -> None:
    fcntl.flock(users, fcntl.LOCK_EX)
    for stop, seconds in _STOPS:
        server.send_signal(stop)
        time.sleep(seconds)


def _keep(users_lock: str, server_lock: int, command: list[str]) -> None:
    users = os.open(users_lock, os.O_RDWR)
    # The caller may have had these ignored or blocked, and a starting server would then miss its stop.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    server = subprocess.Popen(command, pass_fds=[server_lock])
    os.close(server_lock)
    threading.Thread(target=_stop_when_alone, args=(users, server), daemon=True).start()
    server.wait()
    seal = os.path.join(os.path.dirname(__file__), "seal.py")  # noqa: PTH118, PTH120 - pathlib would slow every start
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run([sys.executable, "-I", "-S", seal, os.curdir], timeout=_SEALING_SECONDS)


if __name__ == "__main__":
    if os.fork() == 0:  # The caller is left with no child to reap.
        _keep(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
    os._exit(0)
