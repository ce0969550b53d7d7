"""Reading a user's request to erase memories, and their answer to its preview, with no chat model."""

from gieok.memory.erasure.requests.answers import is_clear_yes, is_plain_no
from gieok.memory.erasure.requests.reading import read_forget_request
from gieok.memory.erasure.requests.referents import referent
from gieok.memory.erasure.requests.request import ForgetRequest

__all__ = ["ForgetRequest", "is_clear_yes", "is_plain_no", "read_forget_request", "referent"]
