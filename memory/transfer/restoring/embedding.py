"""Making restored text searchable without sending what is local-only anywhere."""

from collections.abc import Mapping

from gieok.memory.owner import Owner
from gieok.memory.search.indexing import Prepared, prepare


def prepared_by_id(owner: Owner, texts: Mapping[str, tuple[str, bool]]) -> dict[str, Prepared]:
    """Takes each text with whether it is local-only."""
    prepared: dict[str, Prepared] = {}
    for withheld in (False, True):
        group = {name: text for name, (text, local_only) in texts.items() if local_only == withheld}
        if group:
            embed = not (withheld and owner.engine.embedding.remote)
            prepared.update(zip(group, prepare(owner, list(group.values()), embed=embed), strict=True))
    return prepared
