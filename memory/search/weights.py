"""The ranking's weights, all from one file."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def weights() -> dict[str, float]:
    tables = tomllib.loads(files("gieok.memory.search").joinpath("weights.toml").read_text(encoding="utf-8"))
    return {name: weight for table in tables.values() for name, weight in table.items()}
