import pytest

from gieok import Turn


@pytest.fixture
def said(mina):
    """Records a session in which the user and the assistant take turns."""

    def record(session, *texts, at=None):
        turns = [Turn("assistant" if n % 2 else "user", text, at, ref=f"{session}:{n}") for n, text in enumerate(texts)]
        return mina.record(session, turns)

    return record
