"""A small English tagger of people, places and organisations. It is fetched once and then runs on this machine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gieok.memory.downloads import cache_folder, converted
from gieok.memory.errors import SetupError
from gieok.memory.forking import PerProcess
from gieok.memory.language.tokeniser import load_tokens

MODEL = "dslim/distilbert-NER"

_PIECES_PER_WORD = 5  # the first few tell enough, and a long run of letters then costs no more than a word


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


def is_fetched() -> bool:
    return _folder().is_dir()


@PerProcess  # CTranslate2 computes on threads of its own
def tagger() -> Tagger:
    failed = (
        f"Masking needs a one-time download of {MODEL} (260 MB), which failed: "
        "check the network and the free disk space, and try again."
    )
    return Tagger(converted(MODEL, _folder(), converter="gieok.memory.privacy.tagger_model", if_stopped=failed))


def _folder() -> Path:
    return cache_folder() / "taggers" / Path(MODEL).name
