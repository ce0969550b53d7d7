"""A script: `launcher.py PROGRAM ARGUMENT...` becomes a Postgres program, under the conditions it should run in."""

import ctypes
import os
import resource
import signal
import sys

_CLONE_NEWUSER = 0x10000000
_PR_SET_PDEATHSIG = 1
_ORDINARY_ID = 1000


def _stop_looking_like_root() -> None:
    """Postgres refuses root. In a user namespace it sees an ordinary user, and its files still belong to root."""
    group = os.getegid()
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(_CLONE_NEWUSER):
        raise PermissionError
    maps = {"setgroups": "deny", "uid_map": f"{_ORDINARY_ID} 0 1", "gid_map": f"{_ORDINARY_ID} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123 - importing pathlib would slow every start
            file.write(text)


def _launch(command: list[str]) -> None:
    if os.geteuid() == 0:
        try:
            _stop_looking_like_root()
        except OSError:
            sys.exit("FATAL: no user namespace")
    if sys.platform == "linux":
        # With its parent killed, nobody would ever stop it.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGINT)
    # A core dump would leave users' text in the data folder, beyond the reach of erasure.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.execv(command[0], command)


if __name__ == "__main__":
    _launch(sys.argv[1:])
