"""Text to the token ids of a converted model."""

from functools import partial
from pathlib import Path
from typing import Any, Protocol

SENTENCEPIECE_FILE = "sentencepiece.bpe.model"
TOKENIZER_FILE = "tokenizer.json"


class Tokens(Protocol):
    opening: int
    closing: int

    def ids(self, text: str) -> list[int]:
        """All of the text, with no special token: "[SEP]" in a message is only text."""


class SentencePieceTokens:
    """XLM-RoBERTa's 250,000 pieces, which take 300 MB in `tokenizers` and a fraction of that in their own library."""

    opening = 0
    closing = 2
    _UNKNOWN = 3

    def __init__(self, file: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._processor = SentencePieceProcessor(model_proto=file.read_bytes())

    def ids(self, text: str) -> list[int]:
        # The model has a padding token before SentencePiece's first piece.
        return [piece + 1 if piece else self._UNKNOWN for piece in self._processor.encode(text)]


class HubTokens:
    def __init__(self, file: Path) -> None:
        from tokenizers import Tokenizer

        tokenizer: Any = Tokenizer.from_file(str(file))
        # Both major versions must work: `transformers`, which a host may well have, holds `tokenizers` below 1.
        if hasattr(tokenizer, "compile"):
            self._encode = partial(
                tokenizer.compile().encode, encode_special_tokens=True, padding=None, truncation=None
            )
        else:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.encode_special_tokens = True
            self._encode = tokenizer.encode
        self.opening, self.closing = self._encode("").ids

    def ids(self, text: str) -> list[int]:
        return list(self._encode(text, add_special_tokens=False).ids)


def load_tokens(folder: Path) -> Tokens:
    if (folder / SENTENCEPIECE_FILE).is_file():
        return SentencePieceTokens(folder / SENTENCEPIECE_FILE)
    return HubTokens(folder / TOKENIZER_FILE)
