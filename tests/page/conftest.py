"""The page, mounted under a prefix, and a visitor who follows its links and sends its forms."""

import pytest

from tests.page.visitor import Visitor, served


@pytest.fixture
def tokens():
    return {"mina's token; 1": "mina", "juns-token": "jun"}


@pytest.fixture
def stranger(memory, tokens):
    return Visitor(served(memory, tokens))


@pytest.fixture
def page(stranger):
    """Mina, signed in."""
    return stranger.open("/").press("Sign in", token="mina's token; 1")
