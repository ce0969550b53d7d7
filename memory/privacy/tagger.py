"""A small English tagger of people, places and organisations. It is fetched once and then runs on this machine."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from gieok.memory.cache import cache_folder
from gieok.memory.errors import SetupError
from gieok.memory.language.tokens import load_tokens

MODEL = "dslim/distilbert-NER"

_PIECES_PER_WORD = 5  # the first few tell enough, and a long run of letters then costs no more than a word
_LOADING = threading.Lock()


class Tagger:
    def __init__(self, folder: Path) -> None:
        import ctranslate2

        try:
            self._tokens = load_tokens(folder)
            self._network = ctranslate2.Encoder(str(folder), intra_threads=1)
            with np.load(folder / "head.npz") as head:
                self._weight, self._bias, self._kinds = head["weight"], head["bias"], head["kinds"]
        except (OSError, RuntimeError, ValueError):
            raise SetupError(f"The cached name tagger is damaged: delete {folder} and start again.") from None

    def knows(self, word: str) -> bool:
        """Whether the word, in this very case, is frequent enough to be in the vocabulary whole."""
        return len(self._tokens.ids(word)) == 1

    def person_odds(self, words: Sequence[str]) -> list[float]:
        """How likely each of at most 100 words and punctuation marks is to be part of a person's name."""
        ids, firsts = [self._tokens.opening], []
        for word in words:
            firsts.append(len(ids))
            ids += self._tokens.ids(word)[:_PIECES_PER_WORD]
        output = self._network.forward_batch([[*ids, self._tokens.closing]]).last_hidden_state
        logits = np.einsum("wd,kd->wk", np.asarray(output)[0, firsts], self._weight) + self._bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return [float(row[self._kinds == "PER"].sum() / row.sum()) for row in odds]


def tagger() -> Tagger:
    with _LOADING:
        return _loaded()


@cache
def _loaded() -> Tagger:
    from filelock import FileLock

    folder = cache_folder() / "taggers" / Path(MODEL).name
    if not folder.is_dir():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.is_dir():
                    _fetch(folder)
        except OSError as error:
            raise SetupError(
                f"Cannot write to {folder.parent} ({error.strerror}): set GIEOK_CACHE elsewhere."
            ) from None
    return Tagger(folder)


def _fetch(folder: Path) -> None:
    """The folder appears whole or not at all."""
    draft = Path(f"{folder}.draft")
    draft.mkdir(exist_ok=True)
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "gieok.memory.privacy.tagger_model", MODEL, str(draft)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ},
            check=False,
        )
        if done.returncode:
            raise SetupError(
                f"Masking needs a one-time download of {MODEL} (260 MB), which failed: "
                "check the network and the free disk space, and try again."
            )
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
