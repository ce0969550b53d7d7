"""Running the command in this process, on the test's database."""

import io
import json
import sys
from dataclasses import dataclass

import pytest

from gieok.cli import run


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def environment(database_url, monkeypatch):
    """Mina is the default user, for the processes that a test starts too."""
    settings = {"DATABASE_URL": database_url, "USER": "mina", "BACKGROUND": "false", "TIMEZONE": "Asia/Seoul"}
    for name, value in settings.items():
        monkeypatch.setenv(f"GIEOK_{name}", value)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def gieok(environment, monkeypatch, capsys):
    def command(*arguments, stdin=""):
        given = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return command
