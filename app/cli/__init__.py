"""The `gieok` command, and how each way of failing ends it."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from gieok import GieokError, InputError

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main() -> NoReturn:
    try:
        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    except BrokenPipeError:
        code = PIPE_CLOSED
    # Python's own exit would flush a broken stream again, and wait for a model call that the user has given up on.
    if code or threading.active_count() > 1:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    import typer

    from gieok.cli.commands import all_commands
    from gieok.cli.output import complain, set_up_streams

    set_up_streams()
    command = all_commands()
    try:
        with command.make_context("gieok", [*arguments] or ["--help"]) as context:
            command.invoke(context)
    except typer.Exit as ending:
        return ending.exit_code
    except typer.Abort:
        return INTERRUPTED
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "gieok")
        complain(f"{error.format_message()} (see `{path} --help`)")
        return error.exit_code
    except GieokError as error:
        complain(str(error))
        return MISUSED if isinstance(error, InputError) else FAILED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        place = error.filename or "a file or the output"
        complain(f"Cannot use {place} ({error.strerror or error}): check the path, its permissions and the free space.")
        return FAILED
    return 0
