"""How long masking a chat message takes, through the public interface.

python -m bench.masking DATA_FOLDER
"""

from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from bench.histories import empty_store, read_histories, report
from bench.yardstick import yardstick

MESSAGES = 200


def run(data: Path) -> dict[str, float]:
    unit = yardstick(data)
    figures = {"yardstick_ms": unit * 1000}
    with empty_store() as store:
        user = store.memory.user("me")

        def cost(text: str) -> float:
            started = perf_counter()
            user.mask(text)
            return (perf_counter() - started) / unit

        cost("Tell Priya that 김민수가 왔어요")
        for language, name in (("english", "locomo"), ("korean", "korean")):
            texts = [turn.text for turns in read_histories(data, name)[0].sessions.values() for turn in turns][
                :MESSAGES
            ]
            first = [cost(text) for text in texts]
            figures[f"{language}_median_yardsticks"] = median(first)
            figures[f"{language}_p95_yardsticks"] = quantiles(first, n=20)[-1]
            figures[f"{language}_again_yardsticks"] = median(map(cost, texts))
    return figures


if __name__ == "__main__":
    report(run, __doc__)
