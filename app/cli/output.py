"""All that the commands print. Results go to standard output, and whatever is said about them to standard error."""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any, Literal, TextIO

import typer

Style = Literal["plain", "dim", "bold", "notice", "error"]

_STYLES: dict[Style, dict[str, Any]] = {
    "dim": {"dim": True},
    "bold": {"bold": True},
    "notice": {"fg": "yellow"},
    "error": {"fg": "red"},
}
# Control characters but for tab and newline, those that reorder text on the screen, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def set_up_streams() -> None:
    """A terminal keeps its own encoding, and pipes and files are UTF-8. What does not fit is replaced."""
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            piped = "utf-8-sig" if name == "stdin" else "utf-8"
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else piped, errors="replace", newline=None)


def printable(text: str) -> str:
    """Text that cannot steer a terminal. It goes by single characters, so a stream may be cut anywhere."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r", ""))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def say(text: str = "", style: Style = "plain", *, end: str = "\n") -> None:
    _write(sys.stdout, text, style, end)


def remark(text: str = "", style: Style = "dim") -> None:
    """Something that is no part of the result."""
    _write(sys.stderr, text, style, "\n")


def complain(message: str) -> None:
    remark(f"gieok: {one_line(message)}", "error")


def say_fields(fields: Mapping[str, str | None]) -> None:
    """Labelled values in two columns. Empty ones are left out."""
    width = max(map(len, fields)) + 2
    for label, value in fields.items():
        if value:
            say(label.ljust(width), "dim", end="")
            say(value.replace("\n", "\n" + " " * width))


def say_json(value: object) -> None:
    """Dataclasses become objects, and times ISO 8601 in UTC. It is UTF-8 whatever the locale."""
    text = json.dumps(value, ensure_ascii=False, indent=2, default=_as_json)
    escaped = _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    sys.stdout.buffer.write(f"{escaped}\n".encode())
    sys.stdout.buffer.flush()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives `report(done, total)`. The bar is drawn only on a terminal, and leaves no trace."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    hidden = not is_screen(sys.stderr)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(printable(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def is_screen(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str, style: Style, end: str) -> None:
    text = printable(text)
    if text and style in _STYLES and is_screen(stream) and not os.environ.get("NO_COLOR"):
        text = typer.style(text, **_STYLES[style])
    print(text, end=end, file=stream, flush=True)


def _as_json(value: object) -> object:
    if isinstance(value, date):
        return (value.astimezone(UTC) if isinstance(value, datetime) else value).isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return vars(value)
